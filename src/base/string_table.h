#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/memory.h"

namespace suitei {

/// The upper half of XXH3. It is part of the model format.
[[nodiscard]] std::uint32_t hash_string(std::string_view text);

/// A read-only dictionary of byte strings in three flat arrays, so it can be memory-mapped.
struct StringIndex {
  static constexpr std::uint32_t absent = UINT32_MAX;

  std::span<const char> bytes;
  /// String i is bytes[starts[i], starts[i + 1]).
  std::span<const std::uint64_t> starts;
  /// Open addressing with linear probing. A slot is hash << 32 | id + 1, or 0 if free.
  std::span<const std::uint64_t> slots;

  [[nodiscard]] std::size_t size() const { return starts.size() - 1; }
  [[nodiscard]] std::string_view operator[](std::size_t id) const {
    return {bytes.data() + starts[id], starts[id + 1] - starts[id]};
  }

  [[nodiscard]] std::size_t home(std::uint32_t hash) const { return hash * slots.size() >> 32U; }
  void prefetch(std::uint32_t hash) const { __builtin_prefetch(&slots[home(hash)]); }
  /// A look-up misses the cache three times in turn. Taking each turn for many lets them overlap.
  template <class Items, class Item>
  [[gnu::always_inline]] void prefetch_all(const Items& items, std::uint32_t Item::* hash) const {
    const auto likely_id = [&](const Item& item) {
      return std::min<std::size_t>(id_in(slots[home(item.*hash)]), size());
    };
    for (const Item& item : items) prefetch(item.*hash);
    for (const Item& item : items) __builtin_prefetch(&starts[likely_id(item)]);
    for (const Item& item : items) __builtin_prefetch(bytes.data() + starts[likely_id(item)]);
  }

  /// The slot that holds `text`, or the free one where it belongs.
  [[nodiscard]] std::size_t probe(std::string_view text, std::uint32_t hash) const {
    std::size_t at = home(hash);
    while (slots[at] != 0 && (slots[at] >> 32U != hash || (*this)[id_in(slots[at])] != text)) {
      if (++at == slots.size()) at = 0;
    }
    return at;
  }

  [[nodiscard]] std::uint32_t find(std::string_view text, std::uint32_t hash) const {
    return id_in(slots[probe(text, hash)]);
  }
  [[nodiscard]] std::uint32_t find(std::string_view text) const {
    return find(text, hash_string(text));
  }

  /// Whether arrays read from a file are safe to use.
  [[nodiscard]] bool is_valid() const;

  /// `absent` for a free slot.
  [[nodiscard]] static std::uint32_t id_in(std::uint64_t slot) {
    return static_cast<std::uint32_t>(slot) - 1;
  }
};

/// Numbers strings in order of first appearance.
class StringTable {
 public:
  StringTable() = default;
  explicit StringTable(const StringIndex& index);

  std::uint32_t intern(std::string_view text, std::uint32_t hash);
  std::uint32_t intern(std::string_view text) { return intern(text, hash_string(text)); }

  /// Valid until the next intern().
  [[nodiscard]] StringIndex index() const { return {bytes_, starts_, slots_}; }
  [[nodiscard]] std::size_t size() const { return starts_.size() - 1; }
  [[nodiscard]] std::string_view operator[](std::size_t id) const { return index()[id]; }
  [[nodiscard]] std::uint32_t find(std::string_view text) const { return index().find(text); }
  [[nodiscard]] std::vector<std::string> to_strings() const;

 private:
  void grow();

  AlignedVector<char> bytes_;
  AlignedVector<std::uint64_t> starts_ = {0};
  AlignedVector<std::uint64_t> slots_ = AlignedVector<std::uint64_t>(4);
};

}  // namespace suitei
