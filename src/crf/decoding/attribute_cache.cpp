#include "crf/decoding/attribute_cache.h"

#include <boost/unordered/unordered_flat_map.hpp>
#include <set>

#include "crf/model_data.h"
#include "suitei/error.h"
#include "suitei/limits.h"

namespace suitei::crf {
namespace {

constexpr int farthest_cached_offset = 16;
constexpr std::size_t cache_bytes = std::size_t{16} << 20U;
constexpr std::size_t no_node = SIZE_MAX;
constexpr std::uint32_t not_looked_up = StringIndex::absent - 1;

}  // namespace

/// Numbers the words of column `right`, or, given `left`, the pairs of an entry of node `left` and
/// one of node `right` that starts `distance` tokens later.
struct AttributeCache::Node {
  std::size_t left = no_node;
  std::size_t right = 0;
  int distance = 0;
  std::size_t rules = 0;

  StringTable words = {};
  boost::unordered_flat_map<std::uint64_t, std::uint32_t> pairs = {};
  /// By entry and then by rule.
  std::vector<std::uint32_t> ids = {};
  /// The entry at each position, from `reach_` before the tokens in hand.
  std::vector<std::uint32_t> entries = {};
  bool was_emptied = false;
};

AttributeCache::AttributeCache(const ModelData& model)
    : model_(&model), rules_(&model.features.rules()) {
  if (rules_->syntax == FeatureTemplate::Syntax::builtin) {
    if (model.columns > limits::crf_columns) return;
    builtin_ = std::make_shared<const TemplateRules>(builtin_rules(model.columns));
    rules_ = builtin_.get();
  }
  if (rules_->columns == 0 || !place_rules()) places_.clear();
}

AttributeCache::~AttributeCache() = default;

std::size_t AttributeCache::node_for(std::size_t left, std::size_t right, int distance) {
  for (std::size_t n = 0; n < nodes_.size(); ++n) {
    const Node& node = nodes_[n];
    if (node.left == left && node.right == right && node.distance == distance) return n;
  }
  nodes_.push_back({left, right, distance});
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
  return true;
}

bool AttributeCache::serves(const Sequence& sequence) const {
  if (places_.empty() || !sequence.attributes().empty()) return false;
  const std::size_t most = builtin_ ? rules_->columns : limits::crf_columns;
  for (std::size_t t = 0; t < sequence.size(); ++t) {
    const std::size_t count = sequence.columns().count(t);
    if (count < rules_->columns || count > most) return false;
  }
  return true;
}

void AttributeCache::forget_if_full() {
  constexpr std::size_t entry_bytes = 32;
  for (Node& node : nodes_) {
    const std::size_t bytes = (node.words.size() + node.pairs.size()) * entry_bytes +
                              node.words.index().bytes.size() +
                              node.ids.size() * sizeof(node.ids[0]);
    node.was_emptied =
        bytes > cache_bytes / nodes_.size() ||
        (node.left != no_node && (nodes_[node.left].was_emptied || nodes_[node.right].was_emptied));
    if (!node.was_emptied) continue;
    node.words = {};
    node.pairs.clear();
    node.ids.clear();
  }
}

// The first entries stand for the positions outside the sequence, by their distance from it.
void AttributeCache::number_words(Node& node, const Sequence& sequence, Range tokens) const {
  const std::ptrdiff_t size = std::ssize(sequence);
  const std::size_t outside = 2 * static_cast<std::size_t>(reach_);
  node.entries.resize(tokens.size() + outside);
  std::ptrdiff_t t = static_cast<std::ptrdiff_t>(tokens.begin) - reach_;
  for (std::uint32_t& entry : node.entries) {
    if (t < 0 || t >= size) {
      entry = reach_ + (t < 0 ? t : t - size);
    } else {
      entry = outside + node.words.intern(sequence.columns().at(t, node.right));
    }
    ++t;
  }
  node.ids.resize((outside + node.words.size()) * node.rules, not_looked_up);
}

void AttributeCache::number_pairs(Node& node) {
  const std::vector<std::uint32_t>& left = nodes_[node.left].entries;
  const std::vector<std::uint32_t>& right = nodes_[node.right].entries;
  node.entries.resize(right.size() - node.distance);
  for (std::size_t i = 0; i < node.entries.size(); ++i) {
    const std::uint64_t key = std::uint64_t{left[i]} << 32U | right[i + node.distance];
    node.entries[i] = node.pairs.try_emplace(key, node.pairs.size()).first->second;
  }
  node.ids.resize(node.pairs.size() * node.rules, not_looked_up);
}

void AttributeCache::spell(std::size_t rule, const Sequence& sequence, std::size_t token) {
  const std::string_view name = views_.spell(*rules_, rule, sequence, token);
  if (name.size() > UINT32_MAX) throw InputError("an attribute's name is longer than 4 GiB");
  AttributeList::Item& item = missed_.items.emplace_back();
  item.begin = missed_.bytes.size();
  item.size = name.size();
  item.hash = hash_string(name);
  missed_.bytes += name;
}

std::span<const std::uint32_t> AttributeCache::find(const Sequence& sequence, Range tokens) {
  forget_if_full();
  for (Node& node : nodes_) {
    node.left == no_node ? number_words(node, sequence, tokens) : number_pairs(node);
  }
  const std::size_t rules = places_.size();
  ids_.resize(tokens.size() * rules);
  misses_.clear();
  missed_.items.clear();
  missed_.bytes.clear();
  for (std::size_t rule = 0; rule < rules; ++rule) {
    Node& node = nodes_[places_[rule].node];
    const std::uint32_t* entries = node.entries.data() + (reach_ + places_[rule].offset);
    std::uint32_t* kept = node.ids.data() + places_[rule].index;
    std::uint32_t* out = ids_.data() + rule;
    const std::size_t stride = node.rules;
    for (std::size_t t = 0; t < tokens.size(); ++t) {
      std::uint32_t& id = kept[entries[t] * stride];
      out[t * rules] = id;
      if (id != not_looked_up) [[likely]] {
        continue;
      }
      spell(rule, sequence, tokens.begin + t);
      misses_.emplace_back(t * rules + rule, &id);
    }
  }
  const std::span<const std::uint32_t> found = finder_.find(*model_, missed_);
  for (std::size_t i = 0; i < found.size(); ++i) {
    ids_[misses_[i].first] = *misses_[i].second = found[i];
  }
  return ids_;
}

}  // namespace suitei::crf
