#include "crf/train/objective/census.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#include "base/random.h"
#include "crf/features/attribute_list.h"
#include "crf/model/model_data.h"

namespace suitei::crf {
namespace {

using Pairing = Census::Pairing;

/// A token with one of its possible labels, or pairs of labels.
struct TokenLabelling {
  std::size_t token;
  double weight;
  std::uint16_t previous;
  std::uint16_t label;
};

/// Single labels come before pairs, as in a row of cells.
template <class Labelled>
std::uint32_t cell_order(const Labelled& item) {
  return static_cast<std::uint32_t>(static_cast<std::uint16_t>(item.previous + 1)) << 16U |
         item.label;
}

std::uint64_t feature_order(const Pairing& pairing) {
  return std::uint64_t{pairing.attribute} << 32U | cell_order(pairing);
}

/// A stable counting sort by a key below `keys`.
template <class T, class Key>
void sort_by_small_key(AlignedVector<T>& items, std::size_t keys, Key key) {
  AlignedVector<std::size_t> starts(keys + 1);
  for (const T& item : items) ++starts[key(item) + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  AlignedVector<T> sorted(items.size());
  for (const T& item : items) sorted[starts[key(item)]++] = item;
  items.swap(sorted);
}

AlignedVector<TokenLabelling> labellings_by_cell(const EncodedTokens& corpus, std::size_t labels) {
  AlignedVector<TokenLabelling> labellings;
  labellings.reserve(2 * corpus.gold.size());
  for (std::size_t s = 0; s < corpus.sequences(); ++s) {
    const Range tokens = corpus.tokens_of(s);
    const double weight = corpus.sequence_weights[s];
    for (std::size_t t = tokens.begin; t < tokens.end; ++t) {
      for (const std::uint16_t label : corpus.labels_of(t)) {
        labellings.push_back({t, weight, Pairing::no_previous, label});
        if (t == tokens.begin) continue;
        for (const std::uint16_t previous : corpus.labels_of(t - 1)) {
          labellings.push_back({t, weight, previous, label});
        }
      }
    }
  }
  const std::size_t keys = labels + 1;
  sort_by_small_key(labellings, keys, [](const TokenLabelling& item) { return item.label; });
  sort_by_small_key(labellings, keys,
                    [](const TokenLabelling& item) { return cell_order(item) >> 16U; });
  return labellings;
}

// Visiting tokens cell by cell, an attribute's latest pairing is the only one that can match.
AlignedVector<Pairing> count_pairings(const Vocabulary& names, const EncodedTokens& corpus) {
  const std::size_t plain_row = names.attributes.size();
  const bool any_edges = std::ranges::any_of(
      names.pairings, [](std::uint8_t bits) { return (bits & pairs_with_transition) != 0; });
  AlignedVector<Pairing> pairings;
  // One more than the index of each row's latest pairing.
  AlignedVector<std::size_t> latest(plain_row + 1);
  std::size_t cell_start = 0;
  for (const TokenLabelling& seen : labellings_by_cell(corpus, names.labels.size())) {
    if (!pairings.empty() && cell_order(pairings.back()) != cell_order(seen)) {
      cell_start = pairings.size();
    }
    const auto count = [&](std::size_t row, double value) {
      if (latest[row] <= cell_start) {
        const std::uint32_t attribute = row == plain_row ? Pairing::plain_transitions : row;
        pairings.push_back({attribute, seen.previous, seen.label, 0, 0});
        latest[row] = pairings.size();
      }
      pairings[latest[row] - 1].count += seen.weight;
      pairings[latest[row] - 1].value_sum += seen.weight * value;
    };
    const bool is_edge = seen.previous != Pairing::no_previous;
    if (is_edge && names.features.has_transitions()) count(plain_row, 1);
    if (is_edge && !any_edges) continue;
    const std::uint8_t wanted = is_edge ? pairs_with_transition : pairs_with_label;
    corpus.for_each_attribute(seen.token, [&](std::uint32_t attribute, double value) {
      if ((names.pairings[attribute] & wanted) != 0) count(attribute, value);
    });
  }
  latest = AlignedVector<std::size_t>();
  sort_by_small_key(pairings, plain_row + 1, [&](const Pairing& pairing) {
    return std::min<std::size_t>(pairing.attribute, plain_row);
  });
  return pairings;
}

void count_tokens(const EncodedTokens& corpus, CorpusSize& size) {
  size.tokens += corpus.gold.size();
  for (std::size_t t = 0; t < corpus.gold.size(); ++t) {
    size.certain_tokens += corpus.labels_of(t).size() == 1 ? 1 : 0;
    size.labelled_tokens += corpus.labels_of(t).empty() ? 0 : 1;
  }
  for (const double weight : corpus.sequence_weights) {
    if (weight > 0) size.lightest_sequence = std::min(size.lightest_sequence, weight);
  }
}

/// Adds a shard to the census. `squares` is empty while every value is 1; long double has the range
/// to square any.
void count_attributes(const EncodedTokens& corpus, Census& census,
                      std::vector<long double>& squares) {
  if ((!corpus.values.empty() || corpus.dense.width > 0) && squares.empty()) {
    for (const Census::Attribute& attribute : census.attributes) squares.push_back(attribute.count);
  }
  for (std::size_t s = 0; s < corpus.sequences(); ++s) {
    const double weight = corpus.sequence_weights[s];
    for (auto [token, last] = corpus.tokens_of(s); token < last; ++token) {
      const std::uint64_t place = mix_bits(census.size.tokens + token + 1);
      corpus.for_each_attribute(token, [&](std::uint32_t id, double value) {
        Census::Attribute& attribute = census.attributes[id];
        attribute.count += weight;
        if (squares.empty()) {
          attribute.fingerprint += place;
        } else {
          attribute.fingerprint += mix_bits(place ^ std::bit_cast<std::uint64_t>(value));
          squares[id] += static_cast<long double>(weight) * value * value;
        }
      });
    }
  }
  count_tokens(corpus, census.size);
}

void set_magnitudes(std::span<Census::Attribute> attributes, std::span<const long double> squares) {
  for (std::size_t a = 0; a < squares.size(); ++a) {
    const double count = attributes[a].count;
    attributes[a].magnitude = count > 0 ? static_cast<double>(std::sqrt(squares[a] / count)) : 1;
  }
}

void add_attribute_counts(Census::Attribute& sum, const Census::Attribute& part) {
  const double count = sum.count + part.count;
  if (count > 0 && sum.magnitude != part.magnitude) {
    sum.magnitude = std::hypot(sum.magnitude * std::sqrt(sum.count / count),
                               part.magnitude * std::sqrt(part.count / count));
  }
  sum.count = count;
  sum.fingerprint += part.fingerprint;
}

/// Restores the order, after pairings were appended from `first_new` on, and joins equal ones.
void merge_pairings(AlignedVector<Pairing>& pairings, std::size_t first_new) {
  const auto middle = pairings.begin() + static_cast<std::ptrdiff_t>(first_new);
  std::ranges::sort(middle, pairings.end(), {}, feature_order);
  std::ranges::inplace_merge(pairings, middle, {}, feature_order);
  std::size_t kept = 0;
  for (const Pairing& pairing : pairings) {
    if (kept > 0 && feature_order(pairings[kept - 1]) == feature_order(pairing)) {
      pairings[kept - 1].count += pairing.count;
      pairings[kept - 1].value_sum += pairing.value_sum;
    } else {
      pairings[kept++] = pairing;
    }
  }
  pairings.resize(kept);
}

std::vector<std::uint16_t> add_labels(Vocabulary& vocabulary, const StringTable& labels) {
  std::vector<std::uint16_t> ids(labels.size());
  for (std::size_t y = 0; y < ids.size(); ++y) ids[y] = vocabulary.labels.intern(labels[y]);
  if (!ids.empty()) check_label_count(vocabulary.labels.size(), "training data");
  return ids;
}

}  // namespace

Census take_census(const CorpusData& corpus, int threads) {
  Census census;
  census.attributes.resize(corpus.attributes.size(), {.magnitude = 1});
  std::vector<long double> squares;
  Team team(corpus.occurrences.size() > 100'000 ? std::min(resolve_threads(threads), 2) : 1);
  corpus.for_each_shard([&](const EncodedTokens& shard) {
    team.for_each(2, [&](std::size_t job, int /*member*/) {
      if (job == 1) return count_attributes(shard, census, squares);
      AlignedVector<Pairing> pairings = count_pairings(corpus, shard);
      const std::size_t earlier = census.pairings.size();
      if (earlier == 0) return census.pairings.swap(pairings);
      census.pairings.reserve(earlier + pairings.size());
      census.pairings.insert(census.pairings.end(), pairings.begin(), pairings.end());
      merge_pairings(census.pairings, earlier);
    });
  });
  set_magnitudes(census.attributes, squares);
  return census;
}

void merge_census(Vocabulary& vocabulary, Census& census, const Vocabulary& other_vocabulary,
                  const Census& other) {
  const std::vector<std::uint16_t> labels = add_labels(vocabulary, other_vocabulary.labels);
  vocabulary.columns = std::max(vocabulary.columns, other_vocabulary.columns);

  // Both sides number their tokens from 0; scrambling one keeps them apart.
  for (Census::Attribute& attribute : census.attributes) {
    attribute.fingerprint = mix_bits(attribute.fingerprint);
  }
  std::vector<std::uint32_t> ids(other.attributes.size());
  for (std::size_t a = 0; a < ids.size(); ++a) {
    ids[a] = vocabulary.add_attribute(other_vocabulary, a);
    census.attributes.resize(vocabulary.attributes.size(), {.magnitude = 1});
    add_attribute_counts(census.attributes[ids[a]], other.attributes[a]);
  }

  const std::size_t first_new = census.pairings.size();
  for (Pairing pairing : other.pairings) {
    if (pairing.attribute != Pairing::plain_transitions) pairing.attribute = ids[pairing.attribute];
    if (pairing.previous != Pairing::no_previous) pairing.previous = labels[pairing.previous];
    pairing.label = labels[pairing.label];
    census.pairings.push_back(pairing);
  }
  merge_pairings(census.pairings, first_new);

  census.size.tokens += other.size.tokens;
  census.size.certain_tokens += other.size.certain_tokens;
  census.size.labelled_tokens += other.size.labelled_tokens;
  census.size.lightest_sequence =
      std::min(census.size.lightest_sequence, other.size.lightest_sequence);
}

void include_model(Vocabulary& vocabulary, Census& census, const Model& model) {
  constexpr double always = std::numeric_limits<double>::quiet_NaN();
  const ModelData& data = model.data();
  const std::vector<std::uint16_t> labels = add_labels(vocabulary, data.label_ids);
  const std::size_t first_new = census.pairings.size();
  for (std::size_t row = 0; row <= data.attributes.size(); ++row) {
    std::uint32_t attribute = Pairing::plain_transitions;
    if (row < data.attributes.size()) {
      const std::string_view name = data.attributes[row];
      attribute = vocabulary.add_attribute(name, hash_string(name), 0, no_rule);
    }
    for (auto [k, end] = data.rows.row(row); k < end; ++k) {
      const std::uint32_t cell = data.rows.cells[k];
      const std::uint16_t previous = data.rows.is_edge(cell)
                                         ? labels[data.rows.previous_label_of(cell)]
                                         : Pairing::no_previous;
      census.pairings.push_back({attribute, previous, labels[data.rows.label_of(cell)], 0, always});
    }
  }
  census.attributes.resize(vocabulary.attributes.size(), {.magnitude = 1});
  merge_pairings(census.pairings, first_new);
}

}  // namespace suitei::crf
