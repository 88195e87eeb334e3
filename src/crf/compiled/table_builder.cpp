#include "crf/compiled/table_builder.h"

#include <algorithm>
#include <deque>
#include <map>
#include <numeric>
#include <utility>

#include "base/double_array.h"
#include "crf/compiled/whole_key.h"
#include "crf/model/model_data.h"

namespace suitei::crf {
namespace {

/// An attribute that a rule can make.
struct Match {
  /// Its key, and once that is in the table, its slot.
  std::uint64_t key;
  std::uint32_t attribute;
  std::uint32_t rule;
};

/// By pattern.
using Matches = std::vector<std::deque<Match>>;

/// Finds the rules whose prefixes a name starts with.
class PrefixTrie {
 public:
  explicit PrefixTrie(const Patterns& patterns) {
    std::map<std::string_view, std::vector<std::uint32_t>> by_prefix;
    for (std::uint32_t rule = 0; rule < patterns.uses.size(); ++rule)
      by_prefix[patterns.uses[rule].prefix].push_back(rule);
    std::vector<TrieKey> keys;
    for (auto& [prefix, rules] : by_prefix) {
      keys.push_back({prefix, static_cast<std::uint32_t>(rules_.size())});
      rules_.push_back(std::move(rules));
    }
    units_ = build_trie(keys);
  }

  /// Calls `visit(rule, the rest of the name)`.
  void for_each(std::string_view name, const auto& visit) const {
    auto base = static_cast<std::uint32_t>(units_[0].base);
    for (;; name.remove_prefix(1)) {
      if (units_[base].check == base) {
        for (const std::uint32_t rule : rules_[-units_[base].base - 1]) visit(rule, name);
      }
      if (name.empty()) return;
      const TrieUnit next = units_[base + static_cast<unsigned char>(name.front()) + 1];
      if (next.check != base) return;
      base = next.base;
    }
  }

 private:
  std::vector<TrieUnit> units_;
  std::vector<std::vector<std::uint32_t>> rules_;
};

Matches match_attributes(const CompiledModel& compiled, const PrefixTrie& trie, Range attributes) {
  const StringIndex names = compiled.model().attributes;
  const Patterns& patterns = compiled.patterns();
  Matches matches(patterns.all.size());
  for (std::uint32_t attribute = attributes.begin; attribute < attributes.end; ++attribute) {
    if (!compiled.has_template()) {
      matches[0].push_back({whole_key(names[attribute]), attribute, 0});
      continue;
    }
    trie.for_each(names[attribute], [&](std::uint32_t rule, std::string_view rest) {
      const std::size_t pattern = patterns.uses[rule].pattern;
      if (rest.empty() || !patterns.all[pattern].steps.empty())
        matches[pattern].push_back({key_of(TextKey::of(rest).hash), attribute, rule});
    });
  }
  return matches;
}

/// Makes one pattern's table from its matches, which come in parts.
template <class Real>
class TableBuilder {
 public:
  TableBuilder(const CompiledModel& compiled, std::size_t pattern, std::span<Matches> parts)
      : compiled_(compiled),
        rows_(compiled.model().rows),
        window_(compiled.patterns().all[pattern].window),
        stride_(compiled.stride<Real>()),
        cells_(window_.rows() * stride_) {
    for (Matches& part : parts) parts_.push_back(std::move(part[pattern]));
  }

  WindowTable<Real> build() && {
    table_.slots.resize(slot_count());
    count_terms();
    fill_values();
    return std::move(table_);
  }

 private:
  /// How many matches ahead a slot is fetched.
  static constexpr std::ptrdiff_t ahead = 16;

  [[nodiscard]] std::size_t terms_of(const Match& match) const {
    return compiled_.gives_scores() ? rows_.row(match.attribute).size() : 1;
  }

  /// A pattern's rules mostly have the same keys, but there must be room in case they share none.
  [[nodiscard]] std::size_t slot_count() const {
    std::vector<std::size_t> by_rule(compiled_.patterns().uses.size());
    for (const std::deque<Match>& part : parts_) {
      for (const Match& match : part) ++by_rule[match.rule];
    }
    const std::size_t all = std::reduce(by_rule.begin(), by_rule.end());
    return std::max(2 * std::ranges::max(by_rule), all + all / 4) + 1;
  }

  void count_terms() {
    const WindowIndex index = table_.index();
    for (std::deque<Match>& part : parts_) {
      auto later = part.begin() + std::min(ahead, std::ssize(part));
      for (Match& match : part) {
        if (later != part.end()) index.prefetch((later++)->key);
        const std::size_t at = index.probe(match.key);
        table_.slots[at].key = std::exchange(match.key, at);
        table_.slots[at].terms += terms_of(match);
      }
    }
  }

  /// The dense windows come first, so that they are aligned. Attributes are numbered as training
  /// met them, so placing windows in that order keeps the frequent ones together.
  void fill_values() {
    std::size_t dense = 0;
    std::size_t terms = 0;
    for (const WindowSlot& slot : table_.slots) {
      const std::size_t is_dense = slot.terms > WindowTable<Real>::most_sparse(cells_) ? 1 : 0;
      dense += is_dense;
      terms += (1 - is_dense) * slot.terms;
    }
    // Nothing starts at 0, which marks a window that has no place yet.
    next_dense_ = stride_;
    next_term_ = next_dense_ + dense * cells_;
    table_.values.resize(next_term_ + 2 * terms);
    for (const std::deque<Match>& part : parts_) {
      auto later = part.begin() + std::min(ahead, std::ssize(part));
      for (const Match& match : part) {
        if (later != part.end()) __builtin_prefetch(&table_.slots[(later++)->key]);
        add_terms(match);
      }
    }
  }

  /// Terms are written from the last to the first, so a slot's start ends where it should.
  void add_terms(const Match& match) {
    WindowSlot& slot = table_.slots[match.key];
    const bool is_dense = slot.terms > WindowTable<Real>::most_sparse(cells_);
    if (slot.start == 0) {
      slot.start = is_dense ? std::exchange(next_dense_, next_dense_ + cells_)
                            : next_term_ += 2 * std::size_t{slot.terms};
    }
    const std::size_t row = window_.row_of(compiled_.patterns().uses[match.rule].offset) * stride_;
    const auto add = [&](std::size_t cell, Real value) {
      if (is_dense) {
        table_.values[slot.start + row + cell] += value;
      } else {
        WindowTable<Real>::write_term(&table_.values[slot.start -= 2], row + cell, value);
      }
    };
    if (!compiled_.gives_scores()) return add(match.rule, match.attribute + 1.0);
    for (auto [k, end] = rows_.row(match.attribute); k < end; ++k)
      add(rows_.cells[k], compiled_.rounded(compiled_.model().weights[k]));
  }

  const CompiledModel& compiled_;
  FeatureRows rows_;
  Window window_;
  std::size_t stride_;
  std::size_t cells_;
  std::vector<std::deque<Match>> parts_;
  WindowTable<Real> table_;
  std::size_t next_dense_ = 0;
  std::size_t next_term_ = 0;
};

}  // namespace

// An attribute has a match and two slots.
double largest_table_bytes(const CompiledModel& compiled) {
  const auto attributes = static_cast<double>(compiled.model().attributes.size());
  const auto weights = static_cast<double>(compiled.model().weights.size());
  return (sizeof(Match) + 2 * sizeof(WindowSlot)) * attributes +
         WindowTable<double>::bytes_per_term * (compiled.gives_scores() ? weights : attributes);
}

template <class Real>
Tables<Real> build_tables(const CompiledModel& compiled, Team& team) {
  const PrefixTrie trie(compiled.patterns());
  std::vector<Matches> parts(team.size());
  team.run([&](int member) {
    parts[member] = match_attributes(
        compiled, trie, split_range(compiled.model().attributes.size(), team.size(), member));
  });
  // The largest go first, so that the threads finish together.
  std::vector<std::size_t> order(compiled.patterns().all.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater{}, [&](std::size_t p) { return parts.back()[p].size(); });
  Tables<Real> tables(order.size());
  team.for_each(order.size(), [&](std::size_t i, int /*member*/) {
    tables[order[i]] = TableBuilder<Real>(compiled, order[i], parts).build();
  });
  return tables;
}

template Tables<float> build_tables(const CompiledModel&, Team&);
template Tables<double> build_tables(const CompiledModel&, Team&);

}  // namespace suitei::crf
