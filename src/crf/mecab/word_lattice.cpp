#include "crf/mecab/word_lattice.h"

#include <fmt/core.h>

#include <algorithm>
#include <queue>
#include <ranges>
#include <tuple>
#include <utility>

#include "base/memory.h"
#include "suitei/error.h"
#include "suitei/limits.h"

namespace suitei::crf::mecab {
namespace {

/// A dictionary's word costs under 2^16 with its connection, and a text has at most 2^26 bytes, so
/// a cost still fits in 63 bits above these. Texts with larger costs come in shorter pieces.
constexpr int index_bits = 20;
constexpr std::int64_t index_range = std::int64_t{1} << index_bits;
static_assert(limits::line_bytes <= std::uint64_t{1} << 26U);

constexpr std::size_t arrival_stride = 4;
constexpr Entry boundary_entry;

}  // namespace

WordLattice::WordLattice(std::size_t longest_group)
    : longest_group_(std::min<std::size_t>(longest_group, limits::line_bytes)) {}

void WordLattice::load(const Dictionary& dictionary, std::string_view text, const WordCosts* costs,
                       std::span<const AddedWord> added) {
  if (text.size() > limits::line_bytes) {
    throw InputError(fmt::format("the text is longer than {} bytes", limits::line_bytes));
  }
  if (text.size() > 1U << 20U)
    require_memory(4.0 * static_cast<double>(sizeof(Node) * text.size()), "so long a line");
  dictionary_ = &dictionary;
  space_ = dictionary.characters().first_of(" ").kind;
  costs_ = costs;
  added_ = added;
  text_ = text;
  nodes_.assign(1, {.entry = &boundary_entry, .next_ending = none});
  endings_.assign(text.size() + 1, none);
  endings_[0] = 0;
  first_known_.clear();
  std::uint32_t last = 0;
  for (std::uint32_t from = 0; from <= text.size(); ++from) {
    if (endings_[from] == none) continue;
    last = from;
    gather_arrivals(from);
    add_candidates(from);
  }
  // Only spaces follow the last place that a word reaches, and the arrivals are still its own.
  const auto size = static_cast<std::uint32_t>(text.size());
  costs_ = nullptr;
  connect({&boundary_entry, 1});
  add({.from = last, .begin = size, .end = size}, {&boundary_entry, 1});
}

/// Each list has the words in MeCab's order: by table, and then by length.
void WordLattice::look_ahead(std::size_t begin) {
  constexpr std::size_t window = 512;
  window_begin_ = begin;
  first_known_.assign(std::min(window, text_.size() - begin), none);
  known_.clear();
  for (auto index = static_cast<std::uint32_t>(dictionary_->known_words().size()); index-- > 0;) {
    const WordTable& table = dictionary_->known_words()[index];
    matches_.clear();
    table.find_words(text_, begin, begin + first_known_.size(), matches_);
    for (const WordTable::Match& match : std::views::reverse(matches_)) {
      const std::uint32_t next = std::exchange(first_known_[match.begin - begin], known_.size());
      known_.push_back({table.entries_of(match.key), index, match.end, next});
    }
  }
}

// The last is repeated up to a multiple of the stride, so that loops over them end predictably.
void WordLattice::gather_arrivals(std::size_t from) {
  std::size_t count = 0;
  for (std::uint32_t at = endings_[from]; at != none; at = nodes_[at].next_ending, ++count) {
    if (count + arrival_stride > arrivals_.size()) arrivals_.resize(2 * count + arrival_stride);
    const auto index = static_cast<std::int64_t>(count % index_range);
    arrivals_[count] = {nodes_[at].best_cost * index_range + index, nodes_[at].right_id, at};
  }
  std::fill_n(&arrivals_[count], arrival_stride - 1, arrivals_[count - 1]);
  arrival_count_ = count;
}

/// As in MeCab, each character need only be like the one before it.
WordLattice::Run WordLattice::run_like(CharacterClass kind, std::size_t from,
                                       std::size_t most) const {
  Run run{from, 0};
  for (; run.end < text_.size() && run.characters < most; ++run.characters) {
    const CharacterTable::Character next =
        dictionary_->characters().first_of(text_.substr(run.end));
    if (!kind.is_like(next.kind)) break;
    kind = next.kind;
    run.end += next.bytes;
  }
  return run;
}

void WordLattice::add_candidates(std::size_t from) {
  const std::size_t first_node = nodes_.size();
  Node place{.from = static_cast<std::uint32_t>(from), .begin = static_cast<std::uint32_t>(from)};
  const auto first_at = [&](std::size_t at) {
    return at < text_.size() ? dictionary_->characters().first_of(text_.substr(at))
                             : CharacterTable::Character{};
  };
  CharacterTable::Character first = first_at(from);
  if (first.kind.is_like(space_))
    first = first_at(place.begin = run_like(space_, from, text_.size()).end);
  if (place.begin < text_.size()) {
    place.category = first.kind.category;
    add_known(place);
    const bool has_known = nodes_.size() > first_node;
    if (!has_known || first.kind.invoke) add_unknown(place, first, has_known);
  }
  while (!added_.empty() && added_.front().begin < from) added_ = added_.subspan(1);
  for (std::size_t i = 0; i < added_.size() && added_[i].begin <= place.begin; ++i)
    add_given(place, added_[i], first_node);
  // Ties go to the head of a list: the word that starts last, and of those the one found first.
  for (auto at = static_cast<std::uint32_t>(nodes_.size()); at-- > first_node;) {
    nodes_[at].next_ending = std::exchange(endings_[nodes_[at].end], at);
  }
}

void WordLattice::add_known(Node place) {
  if (place.begin - window_begin_ >= first_known_.size()) look_ahead(place.begin);
  place.origin = Origin::known;
  for (auto at = first_known_[place.begin - window_begin_]; at != none; at = known_[at].next) {
    place.table = known_[at].table;
    place.end = known_[at].end;
    connect(known_[at].entries);
    add(place, known_[at].entries);
  }
}

void WordLattice::add_unknown(Node place, CharacterTable::Character first, bool has_known) {
  const std::size_t before = nodes_.size();
  const std::span entries = dictionary_->unknown_entries(place.category);
  connect(entries);
  place.origin = has_known ? Origin::beside_known : Origin::unknown;
  const auto add_up_to = [&](std::size_t end) {
    place.end = end;
    add(place, entries);
  };
  std::size_t end = place.begin + first.bytes;
  std::size_t group_end = 0;
  if (first.kind.group) {
    const Run run = run_like(first.kind, end, longest_group_ + first.kind.length + 1);
    if (run.characters <= longest_group_) add_up_to(run.end);
    group_end = run.end;
  }
  for (unsigned length = 1; length <= first.kind.length && end != group_end; ++length) {
    add_up_to(end);
    const Run next = run_like(first.kind, end, 1);
    if (next.characters == 0) break;
    end = next.end;
  }
  if (!has_known && nodes_.size() == before) add_up_to(end);
}

void WordLattice::add_given(Node place, const AddedWord& word, std::size_t first_node) {
  place.begin = word.begin;
  place.end = word.end;
  place.origin = word.entry == nullptr ? word.origin : Origin::added;
  const auto serves = [&](const Node& node) {
    return node.begin == word.begin && node.end == word.end &&
           (word.entry == nullptr || node.entry == word.entry);
  };
  if (std::ranges::none_of(std::span(nodes_).subspan(first_node), serves)) {
    const std::span<const Entry> entries = word.entry == nullptr
                                               ? dictionary_->unknown_entries(place.category)
                                               : std::span(word.entry, 1);
    connect(entries);
    add(place, entries);
  }
  for (Node& node : std::span(nodes_).subspan(first_node)) {
    if (!serves(node)) continue;
    node.cost -= word.discount;
    node.best_cost -= word.discount;
  }
}

inline void WordLattice::connect(std::span<const Entry> entries) {
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const std::int16_t* const costs = dictionary_->connections().costs_into(entries[i].left_id);
    std::int64_t best = std::numeric_limits<std::int64_t>::max();
    for (std::size_t first = 0; first < arrival_count_; first += arrival_stride) {
#pragma GCC unroll 4
      for (const Arrival& arrival :
           std::span<const Arrival, arrival_stride>(&arrivals_[first], arrival_stride))
        best = std::min(best, arrival.key + costs[arrival.right_id] * index_range);
    }
    ways_in_[i] = best;
  }
}

/// After connect() of the same entries.
inline void WordLattice::add(const Node& place, std::span<const Entry> entries) {
  if (costs_ != nullptr) costs_->price(place, entries, prices_.data());
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const int cost = costs_ == nullptr ? entries[i].cost : prices_[i];
    if (cost == WordCosts::left_out) continue;
    Node& node = nodes_.emplace_back(place);
    node.entry = &entries[i];
    node.right_id = entries[i].right_id;
    node.cost = cost;
    node.best_cost = (ways_in_[i] >> index_bits) + cost;
    node.previous = arrivals_[ways_in_[i] & (index_range - 1)].node;
  }
}

void WordLattice::best_path(WordPath& path) const {
  path.assign(1, nodes_.size() - 1);
  while (path.back() != 0) {
    const Node& node = nodes_[path.back()];
    // Whoever asks for the path reads these next, and they lie all over a large file.
    __builtin_prefetch(fields(node));
    path.push_back(node.previous);
  }
  std::ranges::reverse(path);
}

// A* search from the end. The cost from the start to each node is known exactly, so whole paths
// come out in the order of their costs.
void WordLattice::for_best_paths(std::size_t count,
                                 const std::function<void(const WordPath&)>& visit) const {
  /// The end of a path: a node, the cost of all that follows it, and the tail that follows it.
  struct Tail {
    std::uint32_t node;
    std::int64_t cost_after;
    std::size_t rest;
  };
  std::vector<Tail> tails{{static_cast<std::uint32_t>(nodes_.size() - 1), 0, 0}};
  // The least cost of a whole path with a tail. Of equals the newest come first, which finishes one
  // path before it starts another; and of those the one that Viterbi would take.
  using Candidate = std::tuple<std::int64_t, std::int64_t, std::size_t>;
  std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> queue;
  queue.emplace(0, 0, 0);
  for (WordPath path; count > 0 && !queue.empty();) {
    const std::size_t index = std::get<2>(queue.top());
    queue.pop();
    const Tail tail = tails[index];
    if (tail.node == 0) {
      path.assign(1, 0);
      for (std::size_t at = index; at != 0; path.push_back(tails[at].node)) at = tails[at].rest;
      visit(path);
      --count;
      continue;
    }
    const Node& node = nodes_[tail.node];
    const std::int64_t age = -std::ssize(tails);
    for_each_ending(node.from, [&](std::uint32_t before) {
      const std::int64_t cost = tail.cost_after + node.cost + connection_cost(nodes_[before], node);
      queue.emplace(nodes_[before].best_cost + cost, age, tails.size());
      tails.push_back({before, cost, index});
    });
  }
}

}  // namespace suitei::crf::mecab
