#pragma once

#include <cstdint>
#include <cstring>
#include <span>

#include "base/string_table.h"

namespace suitei::crf {

/// A number as the name of an entry in a StringTable, and back.
[[nodiscard]] inline std::string_view name_of_key(const std::uint64_t& key) {
  return {reinterpret_cast<const char*>(&key), sizeof key};
}
[[nodiscard]] inline std::uint64_t key_of_name(std::string_view name) {
  std::uint64_t key = 0;
  std::memcpy(&key, name.data(), sizeof key);
  return key;
}

/// Strings of character codes. Nodes are numbered from the root, 0, and after their parents.
class GrowingTrie {
 public:
  std::uint32_t add(std::uint32_t parent, std::uint32_t code) {
    return edges_.intern(name_of_key(edge(parent, code))) + 1;
  }
  std::uint32_t add(std::span<const std::uint32_t> codes) {
    std::uint32_t node = 0;
    for (const std::uint32_t code : codes) node = add(node, code);
    return node;
  }

  /// 0 if there is none.
  [[nodiscard]] std::uint32_t child(std::uint32_t parent, std::uint32_t code) const {
    return edges_.find(name_of_key(edge(parent, code))) + 1;
  }

  /// Calls `visit(length, node)` for each prefix of `codes` that has a node.
  template <class Visit>
  void for_prefixes(std::span<const std::uint32_t> codes, Visit visit) const {
    std::uint32_t node = 0;
    for (std::size_t length = 0; length < codes.size() && (node = child(node, codes[length])) != 0;)
      visit(++length, node);
  }

  [[nodiscard]] std::size_t size() const { return edges_.size() + 1; }
  [[nodiscard]] std::uint32_t parent(std::uint32_t node) const {
    return key_of_name(edges_[node - 1]) >> 32U;
  }
  [[nodiscard]] std::uint32_t code(std::uint32_t node) const {
    return key_of_name(edges_[node - 1]);
  }

 private:
  [[nodiscard]] static std::uint64_t edge(std::uint64_t parent, std::uint32_t code) {
    return parent << 32U | code;
  }

  StringTable edges_;
};

}  // namespace suitei::crf
