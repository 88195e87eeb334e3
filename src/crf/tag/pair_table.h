#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "base/memory.h"

namespace suitei::crf {

/// Numbers pairs of small numbers in order of first appearance. A pair and its number share one
/// word, so a look-up is one cache miss, and that can be started early.
class PairTable {
 public:
  /// A pair's halves, and the count of pairs, must stay below 2^bits.
  static constexpr unsigned bits = 21;

  [[nodiscard]] std::size_t size() const { return size_; }

  void clear() {
    std::ranges::fill(slots_, 0);
    size_ = 0;
  }

  /// Must come before `count` calls of the two functions below.
  void make_room(std::size_t count) {
    if (2 * (size_ + count) < slots_.size()) return;
    AlignedVector<std::uint64_t> old_slots(std::bit_ceil(2 * (size_ + count) + 1));
    old_slots.swap(slots_);
    for (const std::uint64_t slot : old_slots) {
      if (slot != 0) probe(slot >> bits) = slot;
    }
  }

  void prefetch(std::uint32_t left, std::uint32_t right) const {
    __builtin_prefetch(&slots_[home(key_of(left, right))]);
  }

  std::uint32_t intern(std::uint32_t left, std::uint32_t right) {
    const std::uint64_t key = key_of(left, right);
    std::uint64_t& slot = probe(key);
    if (slot == 0) slot = key << bits | size_++;
    return slot % (1U << bits);
  }

 private:
  /// Never 0, which marks a free slot.
  static std::uint64_t key_of(std::uint64_t left, std::uint64_t right) {
    return (left << bits | right) + 1;
  }

  [[nodiscard]] std::size_t home(std::uint64_t key) const {
    return (key * 0x9e3779b97f4a7c15 >> 32U) * slots_.size() >> 32U;
  }

  std::uint64_t& probe(std::uint64_t key) {
    std::size_t at = home(key);
    while (slots_[at] >> bits != key && slots_[at] != 0) at = (at + 1) & (slots_.size() - 1);
    return slots_[at];
  }

  AlignedVector<std::uint64_t> slots_;
  std::size_t size_ = 0;
};

}  // namespace suitei::crf
