#include "base/double_array.h"

#include <algorithm>

namespace suitei {
namespace {

class TrieBuilder {
 public:
  std::vector<TrieUnit> build(std::span<const TrieKey> keys) && {
    std::vector<Node> pending{{keys, 0, 0}};
    while (!pending.empty()) {
      const Node node = pending.back();
      pending.pop_back();
      const std::vector<Child> children = children_of(node);
      const std::uint32_t base = claim_base(children);
      units_[node.unit].base = static_cast<std::int32_t>(base);
      for (const auto& [code, below] : children) {
        units_[base + code].check = base;
        if (code == 0) {
          units_[base].base = -static_cast<std::int32_t>(below.front().value) - 1;
        } else {
          pending.push_back({below, node.depth + 1, base + code});
        }
      }
    }
    return std::move(units_);
  }

 private:
  struct Node {
    std::span<const TrieKey> keys;
    std::size_t depth;
    std::uint32_t unit;
  };
  struct Child {
    std::uint32_t code;
    std::span<const TrieKey> keys;
  };

  static std::vector<Child> children_of(const Node& node) {
    const auto code_of = [&](const TrieKey& key) -> std::uint32_t {
      return key.text.size() == node.depth ? 0
                                           : static_cast<unsigned char>(key.text[node.depth]) + 1;
    };
    std::vector<Child> children;
    for (std::span<const TrieKey> rest = node.keys; !rest.empty();) {
      const std::uint32_t code = code_of(rest.front());
      const auto count = static_cast<std::size_t>(
          std::ranges::upper_bound(rest, code, {}, code_of) - rest.begin());
      children.push_back({code, rest.first(count)});
      rest = rest.subspan(count);
    }
    return children;
  }

  /// The first unused base whose children's units are free. Holes far behind the end are given up,
  /// which keeps the search short.
  std::uint32_t claim_base(const std::vector<Child>& children) {
    constexpr std::size_t window = 1024;
    if (units_.size() > window) first_free_ = std::max(first_free_, units_.size() - window);
    while (first_free_ < units_.size() && units_[first_free_].check != 0) ++first_free_;
    const std::size_t lowest = children.empty() ? 0 : children.front().code;
    for (std::size_t base = std::max(first_free_, lowest + 1) - lowest;; ++base) {
      units_.resize(std::max(units_.size(), base + 257));
      is_base_.resize(units_.size());
      if (!is_base_[base] && std::ranges::all_of(children, [&](const Child& child) {
            return units_[base + child.code].check == 0;
          })) {
        is_base_[base] = true;
        return base;
      }
    }
  }

  std::vector<TrieUnit> units_;
  std::vector<bool> is_base_;
  std::size_t first_free_ = 1;
};

}  // namespace

std::vector<TrieUnit> build_trie(std::span<const TrieKey> keys) {
  return TrieBuilder().build(keys);
}

}  // namespace suitei
