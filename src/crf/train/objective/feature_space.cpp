#include "crf/train/objective/feature_space.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <cmath>
#include <map>
#include <numeric>

#include "crf/features/attribute_list.h"
#include "crf/features/resources.h"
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

void find_twins(FeatureSpace& space, const Census& census) {
  const FeatureRows rows = space.rows();
  const auto cells = [&](std::size_t row) {
    return rows.cells.subspan(rows.starts[row], rows.row(row).size());
  };
  space.leader.resize(rows.attributes() + 1);
  std::iota(space.leader.begin(), space.leader.end(), 0);
  boost::unordered_flat_map<std::uint64_t, std::uint32_t> first_with(rows.attributes());
  for (std::uint32_t row = 0; row < rows.attributes(); ++row) {
    const Census::Attribute& attribute = census.attributes[row];
    if (attribute.count == 0 || cells(row).empty()) continue;
    const std::uint32_t first = first_with.try_emplace(attribute.fingerprint, row).first->second;
    if (census.attributes[first].count == attribute.count && space.unit(first) == space.unit(row) &&
        std::ranges::equal(cells(first), cells(row))) {
      space.leader[row] = first;
    }
  }
}

/// The first `dense` rows get no unit. They are many and act together, so at a size of 1 each they
/// would force short steps on every other feature.
void choose_units(FeatureSpace& space, const Census& census, std::size_t dense,
                  const TrainOptions& options) {
  // Under a prior, small values need no help: their weights are as easy to find as any.
  const double least = options.estimate == Estimate::ml
                           ? 0
                           : std::min(1.0, options.c1 + std::sqrt(options.c2.value_or(1)));
  for (std::size_t row = 0; row < census.attributes.size(); ++row) {
    const double magnitude = census.attributes[row].magnitude;
    for (auto [k, end] = space.rows().row(row); row < dense && k < end; ++k)
      space.features.counts[k] *= static_cast<float>(magnitude * magnitude);
    if (magnitude == 1 || magnitude == 0 || row < dense) continue;
    space.units.resize(census.attributes.size() + 1, 1);
    space.units[row] = std::ldexp(1.0, std::max(std::ilogb(std::max(magnitude, least)), -900));
  }
}

/// Looks for an attribute whose values have one sign and whose tokens have one label.
bool has_perfect_predictor(const FeatureRows& rows, const Census& census) {
  return rows.labels > 1 && std::ranges::any_of(census.pairings, [&](const Census::Pairing& seen) {
           if (seen.attribute >= rows.attributes() || rows.row(seen.attribute).size() == 0)
             return false;
           const Census::Attribute& attribute = census.attributes[seen.attribute];
           return seen.count == attribute.count && seen.value_sum != 0 &&
                  std::abs(seen.value_sum) >= 0.999999 * attribute.magnitude * attribute.count;
         });
}

}  // namespace

std::vector<double> FeatureSpace::to_variables(std::span<const double> weights) const {
  std::vector<double> x(variables);
  for_each_feature(all_rows(), [&](std::size_t row, std::size_t k, std::size_t variable) {
    x[variable] += unit(row) * weights[k];
  });
  return x;
}

FeatureSpace make_feature_space(const Vocabulary& vocabulary, const Census& census,
                                const TrainOptions& options) {
  FeatureSpace space;
  space.features = select_features(vocabulary, census, options);
  space.corpus_size = census.size;
  space.has_perfect_predictor = has_perfect_predictor(space.rows(), census);
  choose_units(space, census, vocabulary.features.resources().dense_width(), options);
  find_twins(space, census);
  space.twins.resize(space.leader.size());
  space.first_variable.resize(space.leader.size());
  for (std::size_t row = 0; row < space.leader.size(); ++row) {
    const std::uint32_t leader = space.leader[row];
    ++space.twins[leader];
    space.first_variable[row] = leader == row ? space.variables : space.first_variable[leader];
    if (leader == row) space.variables += space.rows().row(row).size();
  }
  return space;
}

optimize::Coordinates make_coordinates(const FeatureSpace& space, double c1, double c2,
                                       float exponent) {
  optimize::Coordinates coordinates(space.variables);
  space.for_each_feature(
      space.all_rows(), [&](std::size_t row, std::size_t k, std::size_t variable) {
        if (space.leader[row] != row) return;
        const double twins = space.twins[row];
        const double unit = space.unit(row);
        // Dividing by the whole curvature would stall the directions in which frequent attributes
        // cancel each other and only the prior acts, so take a small power of it.
        const auto curvature = static_cast<float>(1 + twins * space.features.counts[k]);
        const float damping = curvature == 1 ? 1 : std::pow(std::min(curvature, 1e30F), -exponent);
        coordinates[variable] = {c1 / unit, c2 / twins / unit / unit, std::sqrt(twins) * damping};
      });
  return coordinates;
}

double penalty(std::span<const double> weights, double c1, double c2) {
  double sum = 0;
  for (const double weight : weights) sum += (c1 + c2 * std::abs(weight)) * std::abs(weight);
  return sum;
}

}  // namespace suitei::crf
