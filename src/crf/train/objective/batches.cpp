#include "crf/train/objective/batches.h"

#include <algorithm>
#include <cmath>

#include "suitei/error.h"

namespace suitei::crf {
namespace {

class BatchBuilder {
 public:
  BatchBuilder(const CorpusData& corpus, const FeatureSpace& space, std::size_t lanes)
      : corpus_(corpus),
        space_(space),
        rows_(space.rows()),
        lanes_(lanes),
        places_(rows_.attributes()) {
    out_.labels = rows_.labels;
    out_.stride = round_up(out_.labels, lanes);
    out_.gold_transitions.resize(out_.labels * out_.stride);
  }

  Batches build(std::span<const WeightedSequence> sequences) && {
    place_attributes(sequences);
    // Rare attributes are numbered as they appear, so neighbours in the corpus share cache lines.
    constexpr std::size_t window = 256;
    for (std::size_t begin = 0; begin < sequences.size(); begin += window) {
      const auto nearby = sequences.subspan(begin, std::min(window, sequences.size() - begin));
      add_window({nearby.begin(), nearby.end()});
    }
    out_.dense_rows.resize(out_.dense_rows.size() + Batches::lookahead);
    out_.single_weights.resize(out_.single_weights.size() + Batches::lookahead);
    return std::move(out_);
  }

 private:
  /// Where an attribute's weights lie in the local copy; 0 for nowhere.
  using Place = std::uint32_t;

  [[nodiscard]] std::size_t length(const WeightedSequence& item) const {
    return corpus_.tokens_of(item.sequence).size();
  }
  [[nodiscard]] bool is_dense(Place place) const { return place != 0 && place < dense_end_; }

  /// Compares the two layouts' time, in units of one single feature's, counting that of copying a
  /// padded row in and out.
  [[nodiscard]] bool dense_pays(std::size_t occurrences, std::size_t features) const {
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

  void place_attributes(std::span<const WeightedSequence> sequences) {
    AlignedVector<std::uint32_t> counts(places_.size());
    std::size_t tokens = 0;
    for (const WeightedSequence& item : sequences) {
      const Range range = corpus_.tokens_of(item.sequence);
      tokens += range.size();
      const std::size_t end = corpus_.token_starts[range.end];
      for (std::size_t i = corpus_.token_starts[range.begin]; i < end; ++i) {
        ++counts[corpus_.occurrences[i]];
      }
    }
    const std::size_t matrix_size = out_.labels * out_.stride;
    dense_end_ = matrix_size;
    for (std::size_t a = 0; a < counts.size(); ++a) {
      if (space_.leader[a] != a || rows_.row(a).size() == 0) counts[a] = 0;
      if (counts[a] > 0 && dense_pays(counts[a], rows_.row(a).size())) {
        places_[a] = dense_end_;
        dense_end_ += out_.stride;
      }
    }
    out_.local_size = dense_end_;
    std::size_t dense_uses = 0;
    std::size_t single_uses = 0;
    for (std::size_t a = 0; a < counts.size(); ++a) {
      if (counts[a] == 0) continue;
      const bool dense = places_[a] != 0;
      if (!dense) places_[a] = out_.local_size;
      dense_uses += dense ? counts[a] : 0;
      single_uses += dense ? 0 : counts[a] * rows_.row(a).size();
      space_.for_each_feature({a, a + 1}, [&](std::size_t, std::size_t k, std::size_t variable) {
        add_run(variable, dense ? places_[a] + rows_.cells[k] : out_.local_size++);
      });
    }
    const Range plain{counts.size(), counts.size() + 1};
    space_.for_each_feature(plain, [&](std::size_t, std::size_t k, std::size_t variable) {
      const std::uint32_t cell = rows_.cells[k];
      add_run(variable, rows_.previous_label_of(cell) * out_.stride + rows_.label_of(cell));
    });
    if (out_.local_size > UINT32_MAX) {
      throw MemoryError("one thread would hold over 4 billion weights", "use more threads");
    }
    reserve(tokens, dense_uses, single_uses);
  }

  void reserve(std::size_t tokens, std::size_t dense_uses, std::size_t single_uses) {
    out_.gold.reserve(tokens);
    out_.dense_groups.reserve(tokens);
    out_.dense_rows.reserve(dense_uses + Batches::lookahead);
    out_.single_weights.reserve(single_uses + Batches::lookahead);
    out_.single_cells.reserve(single_uses);
    if (corpus_.values.empty()) return;
    out_.dense_values.high.reserve(dense_uses);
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
                         {out_.dense_rows.size(), 0},
                         {out_.pages.size(), 0},
                         out_.weights.size()};
    for (const WeightedSequence& item : sequences) out_.weights.push_back(item.weight);
    std::vector<std::size_t> tokens;
    for (std::size_t step = 0; step < length(sequences.front()); ++step) {
      std::uint32_t width = 0;
      for (; width < sequences.size() && step < length(sequences[width]); ++width) {
        const auto [sequence, weight] = sequences[width];
        const std::size_t token = corpus_.sequence_starts[sequence] + step;
        add_slot(token, tokens.size());
        tokens.push_back(token);
        if (step == 0) continue;
        out_.gold_transitions[corpus_.gold[token - 1] * out_.stride + corpus_.gold[token]] +=
            weight;
      }
      out_.widths.push_back(width);
    }
    const auto groups = std::span(out_.dense_groups).subspan(batch.slots.begin);
    std::ranges::stable_sort(groups, {}, &Batches::DenseGroup::rows);
    for (const Batches::DenseGroup& group : groups) add_dense_rows(tokens[group.slot]);
    batch.steps.end = out_.widths.size();
    batch.slots.end = out_.gold.size();
    batch.dense.end = out_.dense_rows.size();
    batch.pages.end = out_.pages.size();
    out_.batches.push_back(batch);
    out_.most_slots = std::max(out_.most_slots, tokens.size());
    out_.most_width = std::max(out_.most_width, sequences.size());
  }

  void add_slot(std::size_t token, std::uint32_t slot) {
    const std::size_t slot_in_page = slot % (UINT16_MAX / out_.stride);
    if (slot_in_page == 0) out_.pages.push_back({slot, {out_.single_cells.size(), 0}});
    std::uint32_t dense_rows = 0;
    double reach = 0;
    for (auto [i, end] = corpus_.occurrences_of(token); i < end; ++i) {
      const std::uint32_t attribute = corpus_.occurrences[i];
      Place local = places_[attribute];
      if (local == 0) continue;
      const double value = corpus_.values.empty() ? 1 : corpus_.values[i] / space_.unit(attribute);
      reach += std::abs(value);
      if (is_dense(local)) {
        ++dense_rows;
        continue;
      }
      for (auto [k, last] = rows_.row(attribute); k < last; ++k) {
        out_.single_weights.push_back(local++);
        out_.single_cells.push_back(slot_in_page * out_.stride + rows_.cells[k]);
        if (!corpus_.values.empty()) out_.single_values.push_back(value);
      }
    }
    out_.pages.back().singles.end = out_.single_cells.size();
    out_.gold.push_back(corpus_.gold[token]);
    out_.dense_groups.push_back({slot, dense_rows});
    out_.largest_reach = std::max(out_.largest_reach, reach);
  }

  void add_dense_rows(std::size_t token) {
    for (auto [i, end] = corpus_.occurrences_of(token); i < end; ++i) {
      const std::uint32_t attribute = corpus_.occurrences[i];
      if (!is_dense(places_[attribute])) continue;
      out_.dense_rows.push_back(places_[attribute]);
      if (corpus_.values.empty()) continue;
      out_.dense_values.push_back(corpus_.values[i] / space_.unit(attribute));
    }
  }

  const CorpusData& corpus_;
  const FeatureSpace& space_;
  FeatureRows rows_;
  std::size_t lanes_;
  AlignedVector<Place> places_;
  std::size_t dense_end_ = 0;
  Batches out_;
};

}  // namespace

Batches make_batches(const CorpusData& corpus, const FeatureSpace& space,
                     std::span<const WeightedSequence> sequences, std::size_t lanes) {
  return BatchBuilder(corpus, space, lanes).build(sequences);
}

}  // namespace suitei::crf
