#pragma once

#include <optional>
#include <span>
#include <vector>

#include "crf/compiled/row_sums.h"
#include "crf/compiled/word_cache.h"

namespace suitei::crf {

/// The most tokens that a TokenScorer takes at once.
inline constexpr std::size_t scored_tokens = 128;

/// Gives tokens their rows from a CompiledModel's tables. It serves one thread at a time.
///
/// Each step is a sweep over all the tokens that starts fetching what the next one reads: hash the
/// words, find them, hash the patterns that join them, find those, and add up the windows.
template <class Real>
class TokenScorer {
 public:
  /// Both must outlive this.
  TokenScorer(const CompiledModel& compiled, const Tables<Real>& tables);

  /// A row for each of the tokens, which `compiled` must serve. Valid until the next call.
  [[nodiscard]] std::span<const Real> rows(const Sequence& sequence, Range tokens);

 private:
  /// The terms of a window that is not dense, and the cell of `sums_` at which it starts.
  struct Terms {
    const Real* terms;
    std::uint32_t count;
    std::uint32_t at;
  };

  void list_sources();
  void find_words(const Sequence& sequence, Range tokens);
  void hash_patterns(std::size_t tokens);
  void place_windows(std::size_t tokens);
  void place_ready_made(const Sequence& sequence, Range tokens);

  const CompiledModel& compiled_;
  const Patterns& patterns_;
  const Tables<Real>& tables_;
  std::size_t stride_;
  /// The rows before and after those of the tokens, where windows overhang them.
  std::size_t margin_;
  /// The room for each column, view or pattern in the lists below.
  std::size_t positions_;

  std::optional<WordCache<Real>> cache_;
  /// Position 0 of these two is Patterns::reach before the first token.
  std::vector<WindowSlot> words_;
  std::vector<TextKey> view_keys_;
  /// Position 0 of these two is the first whose window meets the tokens.
  std::vector<std::uint64_t> keys_;
  /// For each column and then each joined pattern: the window if it is dense, or else `zeros_`.
  std::vector<const Real*> windows_;
  std::vector<RowSource<Real>> sources_;
  /// For ready-made attributes: how many windows of each source the last call set.
  std::size_t used_tokens_ = 0;
  AlignedVector<Real> zeros_;
  std::vector<Terms> sparse_;
  std::size_t sparse_count_ = 0;
  AlignedVector<Real> sums_;
};

}  // namespace suitei::crf
