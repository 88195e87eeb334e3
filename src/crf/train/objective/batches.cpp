#include "crf/train/objective/batches.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "crf/scores/potentials.h"
#include "suitei/error.h"

namespace suitei::crf {
namespace {

class BatchBuilder {
 public:
  BatchBuilder(const EncodedTokens& corpus, const FeatureSpace& space, std::size_t lanes)
      : corpus_(corpus),
        space_(space),
        rows_(space.rows()),
        lanes_(lanes),
        places_(rows_.attributes()) {
    out_.labels = rows_.labels;
    out_.stride = round_up(out_.labels, lanes);
    out_.dense.width = corpus.dense.width;
    if (has_edge_attributes(rows_)) edges_.resize(rows_.attributes());
  }

  Batches build(std::span<const WeightedSequence> sequences) && {
    place_attributes(sequences);
    // Rare attributes are numbered as they appear, so neighbours in the corpus share cache lines.
    constexpr std::size_t window = 256;
    for (std::size_t begin = 0; begin < sequences.size(); begin += window) {
      const auto nearby = sequences.subspan(begin, std::min(window, sequences.size() - begin));
      std::vector<WeightedSequence> labelled;
      std::vector<WeightedSequence> partial;
      for (const WeightedSequence& item : nearby)
        (is_partial(item) ? partial : labelled).push_back(item);
      add_window(std::move(labelled));
      add_window(std::move(partial));
    }
    out_.padded_rows.resize(out_.padded_rows.size() + Batches::lookahead);
    out_.single_weights.resize(out_.single_weights.size() + Batches::lookahead);
    return std::move(out_);
  }

 private:
  /// Where an attribute's weights lie in the local copy; 0 for nowhere.
  using Place = std::uint32_t;

  [[nodiscard]] std::size_t length(const WeightedSequence& item) const {
    return corpus_.tokens_of(item.sequence).size();
  }
  [[nodiscard]] bool is_partial(const WeightedSequence& item) const {
    const auto gold =
        std::span(corpus_.gold).subspan(corpus_.sequence_starts[item.sequence], length(item));
    return std::ranges::find(gold, EncodedTokens::unknown_label) != gold.end();
  }
  [[nodiscard]] Range states_of(std::size_t attribute) const {
    return edges_.empty() ? rows_.row(attribute) : state_features(rows_, attribute);
  }
  [[nodiscard]] double value_at(std::size_t occurrence) const {
    if (corpus_.values.empty()) return 1;
    return corpus_.values[occurrence] / space_.unit(corpus_.occurrences[occurrence]);
  }
  [[nodiscard]] std::size_t matrix_cell(std::uint32_t cell) const {
    return rows_.previous_label_of(cell) * out_.stride + rows_.label_of(cell);
  }
  [[nodiscard]] bool is_padded(Place place) const { return place != 0 && place < padded_end_; }

  /// Compares the two layouts' time, in units of one single feature's, counting that of copying a
  /// padded row in and out.
  [[nodiscard]] bool padding_pays(std::size_t occurrences, std::size_t features) const {
    const double row_time =
        0.6 + 0.6 * static_cast<double>(out_.stride) / static_cast<double>(lanes_);
    const std::size_t scattered = features < out_.labels ? features : 0;
    const std::size_t copy_time = (out_.stride - features) / 2 + 4 * scattered;
    return static_cast<double>(occurrences) * (static_cast<double>(features) - row_time) >
           static_cast<double>(copy_time);
  }

  void add_run(std::size_t variable, std::size_t local) {
    if (!out_.runs.empty()) {
      Batches::Run& last = out_.runs.back();
      if (last.variable + last.size == variable && last.local + last.size == local) {
        ++last.size;
        return;
      }
    }
    out_.runs.push_back({static_cast<std::uint32_t>(variable), static_cast<Place>(local), 1});
  }

  void place_edge(Batches::EdgeRun& run, std::uint32_t cell) {
    if (run.size++ == 0) {
      run.local = out_.local_size;
      run.first_cell = out_.edge_cells.size();
    }
    out_.edge_cells.push_back(matrix_cell(cell));
  }

  void place_attributes(std::span<const WeightedSequence> sequences) {
    // An attribute's entry holds its count until it gets its place.
    const std::span<std::uint32_t> counts = places_;
    std::size_t tokens = 0;
    for (const WeightedSequence& item : sequences) {
      const Range range = corpus_.tokens_of(item.sequence);
      tokens += range.size();
      const std::size_t end = corpus_.token_starts[range.end];
      for (std::size_t i = corpus_.token_starts[range.begin]; i < end; ++i) {
        ++counts[corpus_.occurrences[i]];
      }
    }
    const auto has_variables = [&](std::size_t a) {
      return space_.leader[a] == a && rows_.row(a).size() > 0;
    };
    const auto gets_row = [&](std::size_t a) {
      return a < out_.dense.width ||
             (counts[a] > 0 && has_variables(a) && padding_pays(counts[a], states_of(a).size()));
    };
    std::size_t next_row = padded_end_ = out_.labels * out_.stride;
    for (std::size_t a = 0; a < counts.size(); ++a) padded_end_ += gets_row(a) ? out_.stride : 0;
    out_.local_size = padded_end_;
    std::size_t padded_uses = 0;
    std::size_t single_uses = 0;
    for (std::size_t a = 0; a < counts.size(); ++a) {
      const bool padded = gets_row(a);
      const std::size_t count = std::exchange(counts[a], 0);
      next_row += padded ? out_.stride : 0;
      if ((count == 0 && !padded) || !has_variables(a)) continue;
      places_[a] = padded ? next_row - out_.stride : out_.local_size;
      padded_uses += padded ? count : 0;
      single_uses += padded ? 0 : count * states_of(a).size();
      space_.for_each_feature({a, a + 1}, [&](std::size_t, std::size_t k, std::size_t variable) {
        const std::uint32_t cell = rows_.cells[k];
        if (rows_.is_edge(cell)) place_edge(edges_[a], cell);
        add_run(variable, padded && !rows_.is_edge(cell) ? places_[a] + cell : out_.local_size++);
      });
    }
    const Range plain{counts.size(), counts.size() + 1};
    space_.for_each_feature(plain, [&](std::size_t, std::size_t k, std::size_t variable) {
      add_run(variable, matrix_cell(rows_.cells[k]));
    });
    if (out_.local_size > UINT32_MAX) {
      throw MemoryError("one thread would hold over 4 billion weights", "use more threads");
    }
    reserve(tokens, padded_uses, single_uses);
  }

  void reserve(std::size_t tokens, std::size_t padded_uses, std::size_t single_uses) {
    out_.gold.reserve(tokens);
    out_.padded_groups.reserve(tokens);
    out_.dense.reserve(corpus_.dense, tokens);
    out_.padded_rows.reserve(padded_uses + Batches::lookahead);
    out_.single_weights.reserve(single_uses + Batches::lookahead);
    out_.single_cells.reserve(single_uses);
    if (corpus_.values.empty()) return;
    out_.padded_values.high.reserve(padded_uses);
    out_.single_values.high.reserve(single_uses);
  }

  void add_window(std::vector<WeightedSequence> sequences) {
    std::ranges::stable_sort(sequences, std::greater{}, [&](auto& item) { return length(item); });
    // Short sequences go more to a batch, while its slots stay in cache.
    constexpr std::size_t tile_rows = 4;
    constexpr std::size_t cached_numbers = 4096;
    for (std::span<const WeightedSequence> rest = sequences; !rest.empty();) {
      const std::size_t fitting = cached_numbers / (length(rest.front()) * out_.stride);
      const std::size_t width = std::clamp<std::size_t>(round_up(fitting, tile_rows), 8, 64);
      add_batch(rest.first(std::min(width, rest.size())));
      rest = rest.subspan(std::min(width, rest.size()));
    }
  }

  void add_batch(std::span<const WeightedSequence> sequences) {
    Batches::Batch batch{{out_.widths.size(), 0},
                         {out_.gold.size(), 0},
                         {out_.padded_rows.size(), 0},
                         {out_.pages.size(), 0},
                         out_.weights.size()};
    batch.candidates.begin = out_.candidates.size();
    for (const WeightedSequence& item : sequences) out_.weights.push_back(item.weight);
    std::vector<std::size_t> tokens;
    for (std::size_t step = 0; step < length(sequences.front()); ++step) {
      std::uint32_t width = 0;
      for (; width < sequences.size() && step < length(sequences[width]); ++width) {
        const std::size_t token = corpus_.sequence_starts[sequences[width].sequence] + step;
        add_slot(token, tokens.size());
        tokens.push_back(token);
      }
      out_.widths.push_back(width);
    }
    const auto groups = std::span(out_.padded_groups).subspan(batch.slots.begin);
    std::ranges::stable_sort(groups, {}, &Batches::PaddedGroup::rows);
    for (const Batches::PaddedGroup& group : groups) add_padded_rows(tokens[group.slot]);
    batch.steps.end = out_.widths.size();
    batch.slots.end = out_.gold.size();
    batch.padded.end = out_.padded_rows.size();
    batch.pages.end = out_.pages.size();
    batch.candidates.end = out_.candidates.size();
    if (!edges_.empty()) add_matrices(batch, tokens);
    if (batch.candidates.size() + batch.matrices.size() == 0) count_gold_pairs(sequences);
    out_.batches.push_back(batch);
    out_.most_slots = std::max(out_.most_slots, tokens.size());
    out_.most_width = std::max(out_.most_width, sequences.size());
  }

  void count_gold_pairs(std::span<const WeightedSequence> sequences) {
    out_.gold_pairs.resize(out_.labels * out_.stride);
    for (const auto [sequence, weight] : sequences) {
      for (auto [t, end] = corpus_.tokens_of(sequence); t + 1 < end; ++t)
        out_.gold_pairs[corpus_.gold[t] * out_.stride + corpus_.gold[t + 1]] += weight;
    }
  }

  void add_matrices(Batches::Batch& batch, std::span<const std::size_t> tokens) {
    using Key = std::vector<std::pair<std::uint32_t, double>>;
    const std::size_t starts = out_.widths[batch.steps.begin];
    std::map<Key, std::uint32_t> ids;
    std::vector<std::uint32_t> matrix_of(starts);
    Key key;
    for (const std::size_t token : tokens.subspan(starts)) {
      key.clear();
      for (auto [i, end] = corpus_.occurrences_of(token); i < end; ++i) {
        if (edges_[corpus_.occurrences[i]].size > 0)
          key.emplace_back(corpus_.occurrences[i], value_at(i));
      }
      matrix_of.push_back(ids.try_emplace(key, ids.size()).first->second);
    }
    if (ids.empty() || ids.rbegin()->first.empty()) return;
    batch.first_matrix_of = out_.matrix_of.size();
    out_.matrix_of.insert(out_.matrix_of.end(), matrix_of.begin(), matrix_of.end());
    batch.matrices = {out_.matrices.size(), out_.matrices.size() + ids.size()};
    out_.matrices.resize(batch.matrices.end);
    for (const auto& [attributes, id] : ids) {
      out_.matrices[batch.matrices.begin + id] = {out_.edge_runs.size(),
                                                  out_.edge_runs.size() + attributes.size()};
      for (const auto& [attribute, value] : attributes)
        out_.edge_runs.emplace_back(edges_[attribute]).value = value;
    }
  }

  void add_labels(std::size_t token, std::uint32_t slot) {
    const Labels labels = corpus_.labels_of(token);
    out_.gold.push_back(labels.empty() ? 0 : labels.front());
    if (corpus_.gold[token] != EncodedTokens::unknown_label) return;
    if (labels.empty()) out_.candidates.push_back({slot, Batches::Candidate::any});
    for (const std::uint32_t label : labels) out_.candidates.push_back({slot, label});
  }

  void add_slot(std::size_t token, std::uint32_t slot) {
    const std::size_t slot_in_page = slot % (UINT16_MAX / out_.stride);
    if (slot_in_page == 0) out_.pages.push_back({slot, {out_.single_cells.size(), 0}});
    std::uint32_t padded_rows = 0;
    double value_sum = 0;
    for (auto [i, end] = corpus_.occurrences_of(token); i < end; ++i) {
      const std::uint32_t attribute = corpus_.occurrences[i];
      Place local = places_[attribute];
      if (local == 0) continue;
      const double value = value_at(i);
      value_sum += std::abs(value);
      if (is_padded(local)) {
        ++padded_rows;
        continue;
      }
      for (auto [k, last] = states_of(attribute); k < last; ++k) {
        out_.single_weights.push_back(local++);
        out_.single_cells.push_back(slot_in_page * out_.stride + rows_.cells[k]);
        if (!corpus_.values.empty()) out_.single_values.push_back(value);
      }
    }
    if (corpus_.dense.width > 0) out_.dense.append(corpus_.dense, token, 1);
    for (const float value : corpus_.dense[token]) value_sum += std::abs(value);
    out_.pages.back().singles.end = out_.single_cells.size();
    add_labels(token, slot);
    out_.padded_groups.push_back({slot, padded_rows});
    out_.largest_value_sum = std::max(out_.largest_value_sum, value_sum);
  }

  void add_padded_rows(std::size_t token) {
    for (auto [i, end] = corpus_.occurrences_of(token); i < end; ++i) {
      const std::uint32_t attribute = corpus_.occurrences[i];
      if (!is_padded(places_[attribute])) continue;
      out_.padded_rows.push_back(places_[attribute]);
      if (corpus_.values.empty()) continue;
      out_.padded_values.push_back(value_at(i));
    }
  }

  const EncodedTokens& corpus_;
  const FeatureSpace& space_;
  FeatureRows rows_;
  std::size_t lanes_;
  AlignedVector<Place> places_;
  /// By attribute; empty if none has a transition feature.
  std::vector<Batches::EdgeRun> edges_;
  std::size_t padded_end_ = 0;
  Batches out_;
};

}  // namespace

Batches make_batches(const EncodedTokens& corpus, const FeatureSpace& space,
                     std::span<const WeightedSequence> sequences, std::size_t lanes) {
  return BatchBuilder(corpus, space, lanes).build(sequences);
}

}  // namespace suitei::crf
