#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>

#include "base/memory.h"

namespace suitei::crf {

struct WindowSlot {
  /// 0 if the slot is free.
  std::uint64_t key = 0;
  /// In the table's values.
  std::uint32_t start = 0;
  std::uint32_t terms = 0;
};

/// The key that stands for a text with this hash. It is never 0.
[[nodiscard]] constexpr std::uint64_t key_of(std::uint64_t hash) {
  return hash | std::uint64_t{1} << 63U;
}

/// A view of a table's slots, with open addressing and linear probing.
struct WindowIndex {
  std::span<const WindowSlot> slots;

  [[nodiscard]] std::size_t home(std::uint64_t key) const {
    return (key * 0x9e3779b97f4a7c15 >> 32U) * slots.size() >> 32U;
  }

  /// Unless it is inlined first, GCC sees a function without effects and drops the call.
  [[gnu::always_inline]] void prefetch(std::uint64_t key) const {
    __builtin_prefetch(&slots[home(key)]);
  }

  /// The slot that holds `key`, or the free one where it belongs, which has no terms.
  [[nodiscard]] std::size_t probe(std::uint64_t key) const {
    std::size_t at = home(key);
    // The minimum is 0 in either case, which leaves one branch to predict.
    while (std::min(slots[at].key ^ key, slots[at].key) != 0)
      at = at + 1 == slots.size() ? 0 : at + 1;
    return at;
  }
  [[nodiscard]] WindowSlot find(std::uint64_t key) const { return slots[probe(key)]; }
};

/// A hash table from keys to the scores that they add to the cells of a window. A key with few
/// terms keeps each as a cell and a score, and a key with many keeps every cell.
///
/// No text is kept to compare with. Even in a table of ten million keys, a text has another's key
/// by chance about once in 10^12 look-ups. Texts of hundreds of bytes can be made to share a
/// TextKey.
template <class Real>
struct WindowTable {
  /// The most terms that a window of so many cells keeps one by one. Vectors add this many bytes of
  /// cells in about the time that one term takes.
  static constexpr std::size_t bytes_per_term = 40;
  [[nodiscard]] static constexpr std::size_t most_sparse(std::size_t cells) {
    return std::max<std::size_t>(2, cells * sizeof(Real) / bytes_per_term);
  }

  /// A term takes two values, of which the first holds the bits of its cell.
  static void write_term(Real* term, std::uint32_t cell, Real score) {
    std::memcpy(term, &cell, sizeof cell);
    term[1] = score;
  }
  /// Adds the terms of a window that is not dense to its cells.
  static void add_terms(const Real* terms, std::size_t count, Real* cells) {
    for (const Real* term = terms; term < terms + 2 * count; term += 2) {
      std::uint32_t cell = 0;
      std::memcpy(&cell, term, sizeof cell);
      cells[cell] += term[1];
    }
  }

  [[nodiscard]] WindowIndex index() const { return {slots}; }

  AlignedVector<WindowSlot> slots;
  AlignedVector<Real> values;
};

}  // namespace suitei::crf
