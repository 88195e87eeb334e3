#pragma once

#include <cstring>
#include <span>
#include <vector>

#include "crf/compiled/compiled_model.h"
#include "crf/features/view_table.h"

namespace suitei::crf {

/// For each word that a thread has met: the sum of the windows of all the patterns that read it
/// alone, and the keys of the views that other patterns join. So a word's case, shape and affixes
/// are worked out once. It starts again past 32 MB or 65,536 words, and no result depends on what
/// it holds.
template <class Real>
class WordCache {
 public:
  /// At most `positions` are found for each call of make_room().
  WordCache(const CompiledModel& compiled, const Tables<Real>& tables, std::size_t positions);

  /// It may forget all the words found so far.
  void make_room();

  /// Sets each slot's key to that of a word in the column, from position `first` on, which may lie
  /// outside the sequence.
  void prefetch(const ColumnPatterns& column, const Sequence& sequence, std::ptrdiff_t first,
                std::span<WindowSlot> words) const;
  /// Completes those slots.
  void find(const ColumnPatterns& column, const Sequence& sequence, std::ptrdiff_t first,
            std::span<WindowSlot> words);

  /// Valid until the next find().
  [[nodiscard]] const Real* values() const { return table_.values.data(); }
  /// Gives each word's key for ColumnPatterns::joined_views[index].
  void read_keys(std::span<const WindowSlot> words, std::size_t index, TextKey* keys) const {
    const Real* const all = values();
    for (const WindowSlot& word : words)
      std::memcpy(static_cast<void*>(keys++), all + (word.start - key_size * (index + 1)),
                  sizeof(TextKey));
  }

 private:
  /// A word's keys lie just before its window, and each takes the room of so many values.
  static constexpr std::size_t key_size = sizeof(TextKey) / sizeof(Real);

  void sum_windows(const ColumnPatterns& column, const Sequence& sequence, std::ptrdiff_t position);
  void keep(const ColumnPatterns& column, WindowSlot& slot);

  const CompiledModel& compiled_;
  const Tables<Real>& tables_;
  std::size_t positions_;
  WindowTable<Real> table_;
  std::size_t words_ = 0;

  // Scratch for a new word.
  ViewTable views_;
  std::vector<TextKey> view_keys_;
  std::vector<WindowSlot> pattern_slots_;
  AlignedVector<Real> sums_;
};

}  // namespace suitei::crf
