#include "crf/train/objective/feature_selection.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/team.h"
#include "crf/features/attribute_list.h"
#include "suitei/error.h"
#include "suitei/limits.h"

namespace suitei::crf {
namespace {

/// Walks the rows, deciding for each the cells that it gets unseen and the seen ones that it keeps.
class RowChooser {
 public:
  RowChooser(const Vocabulary& vocabulary, const Census& census, const TrainOptions& options)
      : vocabulary_(vocabulary), census_(census), options_(options) {
    shape_.labels = vocabulary.labels.size();
  }

  /// Calls `visit(row, unseen_too, seen)` for each row in order.
  template <class Visit>
  void for_each_row(Visit visit) const {
    std::span<const Census::Pairing> rest = census_.pairings;
    for (std::size_t row = 0; row <= plain_row(); ++row) {
      std::size_t seen = 0;
      while (seen < rest.size() && (row == plain_row() || rest[seen].attribute == row)) ++seen;
      visit(row, unconditional_cells(row), rest.first(seen));
      rest = rest.subspan(seen);
    }
  }

  [[nodiscard]] bool keeps(std::size_t row, const Census::Pairing& pairing) const {
    return std::isnan(pairing.value_sum) || passes(row, pairing.count, pairing.value_sum);
  }

  [[nodiscard]] std::uint32_t cell(const Census::Pairing& pairing) const {
    return pairing.previous == Census::Pairing::no_previous
               ? pairing.label
               : shape_.edge_cell(pairing.previous, pairing.label);
  }

  [[nodiscard]] std::size_t plain_row() const { return census_.attributes.size(); }

 private:
  [[nodiscard]] bool passes(std::size_t row, double count, double value_sum) const {
    return (row == plain_row() || census_.attributes[row].count >= options_.min_attribute_count) &&
           count >= options_.min_feature_count &&
           (!options_.min_value_sum || value_sum >= *options_.min_value_sum);
  }

  [[nodiscard]] Range unconditional_cells(std::size_t row) const {
    std::uint8_t bits = 0;
    if (row < plain_row()) {
      if (options_.features == FeatureSet::all) bits = vocabulary_.pairings[row];
    } else if (vocabulary_.features.has_transitions()) {
      // Unknown labels hide transitions that do occur.
      const bool partial = census_.size.is_partly_labelled();
      const FeatureSet usual = partial ? FeatureSet::all : options_.features;
      if (options_.transitions.value_or(usual) == FeatureSet::all) bits = pairs_with_transition;
    }
    if (bits == 0 || !passes(row, 0, 0)) return {};
    const std::size_t labels = shape_.labels;
    return {(bits & pairs_with_label) != 0 ? 0 : labels,
            (bits & pairs_with_transition) != 0 ? labels + labels * labels : labels};
  }

  const Vocabulary& vocabulary_;
  const Census& census_;
  const TrainOptions& options_;
  FeatureRows shape_;
};

/// An upper bound on the number of features, by template rule.
std::map<std::uint16_t, std::uint64_t> features_by_rule(const Vocabulary& vocabulary,
                                                        const RowChooser& chooser) {
  std::map<std::uint16_t, std::uint64_t> sizes;
  chooser.for_each_row([&](std::size_t row, Range every, std::span<const Census::Pairing> seen) {
    std::uint64_t size = every.size();
    for (const Census::Pairing& pairing : seen) {
      const std::uint32_t cell = chooser.cell(pairing);
      if ((cell < every.begin || cell >= every.end) && chooser.keeps(row, pairing)) ++size;
    }
    sizes[row < chooser.plain_row() ? vocabulary.rules[row] : no_rule] += size;
  });
  return sizes;
}

std::uint64_t check_size(const Vocabulary& vocabulary, const RowChooser& chooser,
                         const TrainOptions& options) {
  const std::map<std::uint16_t, std::uint64_t> sizes = features_by_rule(vocabulary, chooser);
  std::uint64_t total = 0;
  for (const auto& [rule, size] : sizes) total += size;
  const auto [rule, most] = *std::ranges::max_element(sizes, {}, [](auto& s) { return s.second; });
  const std::string hint = fmt::format(
      "{} of them come from {}; remove that, train the observed features only, or drop "
      "rare attributes",
      most, rule == no_rule ? "ready-made attributes" : describe_rule(vocabulary.features, rule));
  // The layout, the weights, the optimiser's vectors and history, and the kernel's copies.
  const double bytes_per_feature = 72 + 4 * std::max(options.memories, 10) +
                                   (options.estimate == Estimate::bayes ? 5 * options.draws : 0);
  // Each thread has transition matrices of its own.
  const auto labels = static_cast<double>(vocabulary.labels.size());
  const double matrices = 48 * labels * labels * resolve_threads(options.threads);
  require_memory(static_cast<double>(total) * bytes_per_feature + matrices,
                 fmt::format("training {} features for {} labels", total, labels), hint);
  if (total > limits::crf_features) {
    throw MemoryError(
        fmt::format("{} features are more than the limit of {}", total, limits::crf_features),
        hint);
  }
  return total;
}

}  // namespace

SelectedFeatures select_features(const Vocabulary& vocabulary, const Census& census,
                                 const TrainOptions& options) {
  const RowChooser chooser(vocabulary, census, options);
  const std::uint64_t most = check_size(vocabulary, chooser, options);
  SelectedFeatures selected;
  selected.labels = vocabulary.labels.size();
  selected.cells.reserve(most);
  selected.counts.reserve(most);
  selected.starts.reserve(chooser.plain_row() + 2);
  selected.starts.push_back(0);
  const auto add = [&](std::size_t cell, double count) {
    selected.cells.push_back(cell);
    selected.counts.push_back(static_cast<float>(count));
  };
  chooser.for_each_row([&](std::size_t row, Range unseen, std::span<const Census::Pairing> seen) {
    for (const Census::Pairing& pairing : seen) {
      const std::uint32_t cell = chooser.cell(pairing);
      while (unseen.begin < std::min<std::size_t>(cell, unseen.end)) add(unseen.begin++, 0);
      if (unseen.begin == cell) ++unseen.begin;
      if (chooser.keeps(row, pairing)) {
        add(cell, pairing.count);
      } else if (options.min_value_sum &&
                 pairing.value_sum < std::min(0.0, *options.min_value_sum)) {
        ++selected.dropped_as_negative;
      }
    }
    while (unseen.begin < unseen.end) add(unseen.begin++, 0);
    selected.starts.push_back(selected.cells.size());
  });
  return selected;
}

}  // namespace suitei::crf
