#include "crf/tag/attribute_cache.h"

#include <cstring>
#include <map>
#include <numeric>
#include <set>

#include "crf/features/builtin.h"
#include "crf/model/model_data.h"
#include "crf/scores/state_kernels.h"
#include "crf/tag/pair_table.h"
#include "lattice/exact/kernels.h"
#include "suitei/error.h"
#include "suitei/limits.h"

namespace suitei::crf {
namespace {

constexpr int farthest_cached_offset = 16;
constexpr std::size_t cache_bytes = std::size_t{30} << 20U;
constexpr std::size_t row_bytes = std::size_t{16} << 20U;
constexpr std::size_t entry_bytes = 32;
static_assert(2 * cache_bytes / entry_bytes < 1U << PairTable::bits);
constexpr std::size_t no_node = SIZE_MAX;
constexpr std::uint32_t not_looked_up = StringIndex::absent - 1;

}  // namespace

/// Numbers the words of column `right`, or, given `left`, the pairs of an entry of node `left` and
/// one of node `right` that starts `distance` tokens later.
struct AttributeCache::Node {
  std::size_t left = no_node;
  std::size_t right = 0;
  int distance = 0;
  std::size_t level = 0;
  /// The numbers kept for each entry: an id for each rule, and a place in `texts` for each view.
  std::size_t rules = 0;

  StringTable words = {};
  PairTable pairs = {};
  /// Each is a size of four bytes, and then what a view makes of a word.
  std::string texts = {};
  /// By entry and then by rule or view.
  std::vector<std::uint32_t> ids = {};
  /// The entry at each position, from `reach_` before the tokens in hand.
  std::vector<std::uint32_t> entries = {};
  bool was_emptied = false;

  void make_room_for_ids(std::size_t entry_count) {
    ids.resize(entry_count * rules, not_looked_up);
    for (const std::uint32_t entry : entries) __builtin_prefetch(ids.data() + entry * rules);
  }
};

AttributeCache::AttributeCache(const ModelData& model, bool by_characters,
                               const Potentials* potentials)
    : model_(&model), potentials_(potentials), rules_(&model.features.rules()) {
  views_.use(model.features.resources());
  if (rules_->syntax == FeatureTemplate::Syntax::builtin) {
    if (model.columns > limits::crf_columns) return;
    builtin_ = std::make_shared<const TemplateRules>(builtin_rules(
        model.features, builtin_variant(model.features, model.columns, by_characters)));
    rules_ = builtin_.get();
  }
  if (rules_->columns == 0 || !place_rules()) places_.clear();
  single_rules_.resize(places_.size());
  std::iota(single_rules_.begin(), single_rules_.end(), 0);
  if (potentials != nullptr) choose_sums();
}

AttributeCache::~AttributeCache() = default;

std::size_t AttributeCache::node_for(std::size_t left, std::size_t right, int distance) {
  for (std::size_t n = 0; n < nodes_.size(); ++n) {
    const Node& node = nodes_[n];
    if (node.left == left && node.right == right && node.distance == distance) return n;
  }
  const std::size_t level = left == no_node ? 0 : nodes_[left].level + 1;
  if (level == levels_.size()) levels_.emplace_back();
  levels_[level].push_back(nodes_.size());
  nodes_.push_back({left, right, distance, level});
  return nodes_.size() - 1;
}

bool AttributeCache::place_rules() {
  constexpr std::size_t most_nodes = 1000;
  for (const Rule& rule : rules_->rules) {
    std::set<std::pair<int, std::size_t>> words;
    for (std::size_t p = rule.first_piece; p < rule.last_piece; ++p) {
      const Piece& piece = rules_->pieces[p];
      if (piece.view == Piece::no_view) continue;
      const View& view = rules_->views[piece.view];
      if (view.position || std::abs(piece.offset) > farthest_cached_offset) return false;
      words.emplace(piece.offset, view.column);
      reach_ = std::max(reach_, std::abs(piece.offset));
    }
    if (words.empty()) words.emplace(0, 0);
    const int first = words.begin()->first;
    std::size_t node = no_node;
    for (const auto& [offset, column] : words) {
      const std::size_t word = node_for(no_node, column, 0);
      node = node == no_node ? word : node_for(node, word, offset - first);
      if (nodes_.size() > most_nodes) return false;
    }
    places_.push_back({node, first, nodes_[node].rules++});
  }
  for (const View& view : rules_->views) {
    const std::size_t node = node_for(no_node, view.column, 0);
    view_places_.push_back({node, 0, nodes_[node].rules++});
  }
  return true;
}

void AttributeCache::choose_sums() {
  constexpr std::size_t fewest_rules = 3;
  std::map<std::pair<std::size_t, int>, std::vector<std::size_t>> alike;
  for (const std::size_t rule : single_rules_)
    alike[{places_[rule].node, places_[rule].offset}].push_back(rule);
  for (const auto& [where, rules] : alike) {
    const auto [node, offset] = where;
    if (nodes_[node].level > 0 || rules.size() < fewest_rules) continue;
    sums_.push_back({{node, offset, nodes_[node].rules++}, rules});
    for (const std::size_t rule : rules) std::erase(single_rules_, rule);
  }
  if (sums_.empty()) return;
  const std::size_t scratch = sums_.size() * lattice::padded(potentials_->labels());
  rows_.reserve(scratch + row_bytes / sizeof(double));
  rows_.resize(scratch);
}

bool AttributeCache::serves(const Sequence& sequence, Range tokens) const {
  if (places_.empty()) return false;
  const std::size_t most = builtin_ ? rules_->columns : limits::crf_columns;
  const auto reach = static_cast<std::size_t>(reach_);
  const std::size_t end = std::min(tokens.end + reach, sequence.size());
  for (std::size_t t = std::max(tokens.begin, reach) - reach; t < end; ++t) {
    const std::size_t count = sequence.columns().count(t);
    if (count < rules_->columns || count > most) return false;
  }
  return true;
}

void AttributeCache::forget_if_full() {
  for (Node& node : nodes_) {
    const std::size_t bytes = (node.words.size() + node.pairs.size()) * entry_bytes +
                              node.words.index().bytes.size() + node.texts.size() +
                              node.ids.size() * sizeof(node.ids[0]);
    node.was_emptied =
        bytes > cache_bytes / nodes_.size() ||
        (node.left != no_node && (nodes_[node.left].was_emptied || nodes_[node.right].was_emptied));
    if (!node.was_emptied) continue;
    node.words = {};
    node.texts.clear();
    node.pairs.clear();
    node.ids.clear();
  }
  if (std::ranges::none_of(sums_, [&](const Sum& sum) { return nodes_[sum.node].was_emptied; }))
    return;
  rows_.resize(sums_.size() * lattice::padded(potentials_->labels()));
  for (const Sum& sum : sums_) {
    Node& node = nodes_[sum.node];
    for (std::size_t i = sum.index; i < node.ids.size(); i += node.rules)
      node.ids[i] = not_looked_up;
  }
}

std::uint32_t& AttributeCache::kept(const Place& place, std::size_t t) {
  Node& node = nodes_[place.node];
  return node.ids[node.entries[t + reach_ + place.offset] * node.rules + place.index];
}

// `entries` holds the words' hashes until number_words().
void AttributeCache::prefetch_words(Node& node, const Sequence& sequence, Range tokens) const {
  const auto reach = static_cast<std::size_t>(reach_);
  node.entries.resize(tokens.size() + 2 * reach);
  const std::size_t end = std::min(tokens.end + reach, sequence.size());
  for (std::size_t t = std::max(tokens.begin, reach) - reach; t < end; ++t) {
    const std::uint32_t hash = hash_string(sequence.columns().at(t, node.right));
    node.entries[t + reach - tokens.begin] = hash;
    node.words.index().prefetch(hash);
  }
}

// The first entries stand for the positions outside the sequence, by their distance from it.
void AttributeCache::number_words(Node& node, const Sequence& sequence, Range tokens) const {
  const std::ptrdiff_t size = std::ssize(sequence);
  const std::size_t outside = 2 * static_cast<std::size_t>(reach_);
  std::ptrdiff_t t = static_cast<std::ptrdiff_t>(tokens.begin) - reach_;
  for (std::uint32_t& entry : node.entries) {
    if (t < 0 || t >= size) {
      entry = reach_ + (t < 0 ? t : t - size);
    } else {
      entry = outside + node.words.intern(sequence.columns().at(t, node.right), entry);
    }
    ++t;
  }
  node.make_room_for_ids(outside + node.words.size());
}

void AttributeCache::prefetch_pairs(Node& node) {
  const std::span left(nodes_[node.left].entries);
  const std::span right = std::span(nodes_[node.right].entries).subspan(node.distance);
  node.entries.resize(right.size());
  node.pairs.make_room(right.size());
  for (std::size_t i = 0; i < right.size(); ++i) node.pairs.prefetch(left[i], right[i]);
}

void AttributeCache::number_pairs(Node& node) {
  const std::span left(nodes_[node.left].entries);
  const std::span right = std::span(nodes_[node.right].entries).subspan(node.distance);
  for (std::size_t i = 0; i < right.size(); ++i) {
    node.entries[i] = node.pairs.intern(left[i], right[i]);
  }
  node.make_room_for_ids(node.pairs.size());
}

// All of a level's cache misses are started before any is waited for.
void AttributeCache::number_entries(const Sequence& sequence, Range tokens) {
  for (const std::size_t n : levels_[0]) prefetch_words(nodes_[n], sequence, tokens);
  for (const std::size_t n : levels_[0]) number_words(nodes_[n], sequence, tokens);
  for (const std::vector<std::size_t>& level : std::span(levels_).subspan(1)) {
    for (const std::size_t n : level) prefetch_pairs(nodes_[n]);
    for (const std::size_t n : level) number_pairs(nodes_[n]);
  }
}

std::string_view AttributeCache::view_text(const Piece& piece, const Sequence& sequence,
                                           Range tokens, std::size_t t) {
  const View& view = rules_->views[piece.view];
  const std::size_t token = tokens.begin + t + piece.offset;
  if (!builtin_ && view == View{.column = view.column} && token < sequence.size())
    return sequence.columns().at(token, view.column);
  Node& node = nodes_[view_places_[piece.view].node];
  std::uint32_t& place = node.ids[node.entries[t + reach_ + piece.offset] * node.rules +
                                  view_places_[piece.view].index];
  std::uint32_t size = 0;
  if (place != not_looked_up) {
    std::memcpy(&size, &node.texts[place], sizeof size);
    return {&node.texts[place + sizeof size], size};
  }
  const std::string_view text = views_.text(
      *rules_, piece.view, sequence, static_cast<std::ptrdiff_t>(tokens.begin + t) + piece.offset);
  if (node.texts.size() + text.size() > cache_bytes) return text;
  place = node.texts.size();
  size = text.size();
  node.texts.append(reinterpret_cast<const char*>(&size), sizeof size).append(text);
  return text;
}

void AttributeCache::spell(std::size_t rule, const Sequence& sequence, Range tokens,
                           std::size_t t) {
  std::string& bytes = missed_.bytes;
  const std::size_t begin = bytes.size();
  for (std::size_t p = rules_->rules[rule].first_piece; p < rules_->rules[rule].last_piece; ++p) {
    const Piece& piece = rules_->pieces[p];
    bytes.append(&rules_->literals[piece.literal_begin], piece.literal_size);
    if (piece.view != Piece::no_view) bytes += view_text(piece, sequence, tokens, t);
  }
  const std::string_view name = std::string_view(bytes).substr(begin);
  if (name.size() > UINT32_MAX) throw InputError("an attribute's name is longer than 4 GiB");
  AttributeList::Item& item = missed_.items.emplace_back();
  item.begin = begin;
  item.size = name.size();
  item.hash = hash_string(name);
  model_->attributes.prefetch(item.hash);
}

std::span<const std::uint32_t> AttributeCache::find(const Sequence& sequence, Range tokens) {
  forget_if_full();
  number_entries(sequence, tokens);
  const std::size_t rules = single_rules_.size();
  // The last takes the ids that belong to sums.
  ids_.resize(tokens.size() * rules + 1);
  misses_.clear();
  missed_.items.clear();
  missed_.bytes.clear();
  for (std::size_t r = 0; r < rules; ++r) {
    const std::size_t rule = single_rules_[r];
    Node& node = nodes_[places_[rule].node];
    const std::uint32_t* entries = node.entries.data() + (reach_ + places_[rule].offset);
    std::uint32_t* known = node.ids.data() + places_[rule].index;
    std::uint32_t* out = ids_.data() + r;
    const std::size_t stride = node.rules;
    for (std::size_t t = 0; t < tokens.size(); ++t) {
      std::uint32_t& id = known[entries[t] * stride];
      out[t * rules] = id;
      if (id != not_looked_up) [[likely]] {
        continue;
      }
      spell(rule, sequence, tokens, t);
      misses_.emplace_back(t * rules + r, &id);
    }
  }
  for (const Sum& sum : sums_) {
    for (std::size_t t = 0; t < tokens.size(); ++t) {
      if (const std::uint32_t row = kept(sum, t); row != not_looked_up) {
        for (std::size_t i = 0; i < potentials_->labels(); i += 8)
          __builtin_prefetch(&rows_[row + i]);
      } else if (kept(places_[sum.rules[0]], t) == not_looked_up) {
        for (const std::size_t rule : sum.rules) {
          spell(rule, sequence, tokens, t);
          misses_.emplace_back(ids_.size() - 1, &kept(places_[rule], t));
        }
      }
    }
  }
  const std::span<const std::uint32_t> found = finder_.find(*model_, missed_);
  for (std::size_t i = 0; i < found.size(); ++i) {
    ids_[misses_[i].first] = *misses_[i].second = found[i];
  }
  return std::span(ids_).first(ids_.size() - 1);
}

// Kept or not, a row is summed in one order, so no score depends on what came before.
const double* AttributeCache::add_up(const Sum& sum, std::size_t t, double* scratch) {
  const std::size_t stride = lattice::padded(potentials_->labels());
  double* row = scratch;
  if (rows_.size() + stride <= rows_.capacity()) {
    kept(sum, t) = rows_.size();
    rows_.resize(rows_.size() + stride);
    row = &rows_[kept(sum, t)];
  }
  std::fill_n(row, stride, 0);
  summed_ids_.clear();
  for (const std::size_t rule : sum.rules) {
    if (const std::uint32_t id = kept(places_[rule], t); id != StringIndex::absent)
      summed_ids_.push_back(id);
  }
  const std::array starts{std::size_t{0}, summed_ids_.size()};
  state_kernels().add_state_scores(*potentials_, {starts, summed_ids_, {}}, 0, row);
  return row;
}

void AttributeCache::add_sums(std::span<double> scores) {
  const StateKernels& kernels = state_kernels();
  const std::size_t stride = lattice::padded(potentials_->labels());
  addends_.resize(sums_.size());
  for (std::size_t t = 0; t * stride < scores.size(); ++t) {
    for (std::size_t s = 0; s < sums_.size(); ++s) {
      const std::uint32_t row = kept(sums_[s], t);
      addends_[s] = row != not_looked_up ? &rows_[row] : add_up(sums_[s], t, &rows_[s * stride]);
    }
    kernels.sum_rows(addends_, stride, &scores[t * stride]);
  }
}

}  // namespace suitei::crf
