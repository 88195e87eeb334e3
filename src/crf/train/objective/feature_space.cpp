#include "crf/train/objective/feature_space.h"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <cmath>
#include <numeric>

namespace suitei::crf {
namespace {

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

void choose_units(FeatureSpace& space, const Census& census, const TrainOptions& options) {
  // Under a prior, small values need no help: their weights are as easy to find as any.
  const double least = options.estimate == Estimate::ml
                           ? 0
                           : std::min(1.0, options.c1 + std::sqrt(options.c2.value_or(1)));
  for (std::size_t row = 0; row < census.attributes.size(); ++row) {
    const double magnitude = census.attributes[row].magnitude;
    if (magnitude == 1 || magnitude == 0) continue;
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
  choose_units(space, census, options);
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
                                       float root) {
  optimize::Coordinates coordinates(space.variables);
  space.for_each_feature(
      space.all_rows(), [&](std::size_t row, std::size_t k, std::size_t variable) {
        if (space.leader[row] != row) return;
        const double twins = space.twins[row];
        const double unit = space.unit(row);
        // Dividing by the whole curvature would stall the directions in which frequent attributes
        // cancel each other and only the prior acts, so take a root of it.
        const auto curvature = static_cast<float>(1 + twins * space.features.counts[k]);
        const float damping = curvature == 1 ? 1 : std::pow(std::min(curvature, 1e30F), -root);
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
