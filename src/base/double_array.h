#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace suitei {

/// A unit of a byte trie in the layout of Darts. From the node with base b, byte c leads to the
/// unit b + c + 1, whose check is b. A key ends there if unit b has check b, and its value is then
/// -base - 1. The root's base is that of unit 0.
struct TrieUnit {
  std::int32_t base = 0;
  std::uint32_t check = 0;
};

struct TrieKey {
  std::string_view text;
  std::uint32_t value;
};

/// The keys must be distinct and in byte order. At least 257 units follow the largest base.
[[nodiscard]] std::vector<TrieUnit> build_trie(std::span<const TrieKey> keys);

}  // namespace suitei
