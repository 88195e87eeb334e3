#include "regression/statistics/totals.h"

#include <algorithm>
#include <array>
#include <map>

#include "linalg/kernels.h"
#include "linalg/workers.h"

namespace suitei::regression::detail {
namespace {

CategorySums::Part part_of(const Totals& totals, const Layout& target) {
  CategorySums::Part part{&totals.categories, {}};
  for (const std::vector<std::string>& names : totals.layout.levels()) {
    auto& indices = part.levels.emplace_back();
    for (const std::string& name : names)
      indices.push_back(target.find_level(part.levels.size() - 1, name).value());
  }
  return part;
}

}  // namespace

NumberSums::NumberSums(const Scheme& scheme)
    : means(scheme.ones()),
      products(means.size(), means.size()),
      ranges(scheme.numbers.basis().predictor_inputs) {}

// Chan, Golub and LeVeque: C = Ca + Cb + d d' Wa Wb / W, where d is the gap between the means.
void NumberSums::merge(NumberSums other) {
  rows += other.rows;
  dropped_rows += other.dropped_rows;
  observations += other.observations;
  log_precisions += other.log_precisions;
  for (std::size_t input = 0; input < ranges.size(); ++input)
    ranges[input].cover(other.ranges.at(input));
  if (other.weight == 0) return;
  if (weight == 0) {
    weight = other.weight;
    means = std::move(other.means);
    products = std::move(other.products);
    return;
  }
  const std::size_t width = means.size();
  const DoubleDouble share = other.weight / (weight + other.weight);
  WideMatrix gaps(1, width);
  for (std::size_t i = 0; i < width; ++i) gaps[0].set(i, other.means[i] - means[i]);
  for (std::size_t i = 0; i < width; ++i) {
    add_scaled(products[i].from(i), 1, other.products[i].from(i), width - i);
    add_scaled(products[i].from(i), gaps[0][i] * share * weight, gaps[0].from(i), width - i);
    means[i] += gaps[0][i] * share;
  }
  weight += other.weight;
}

void Totals::merge(const Totals& other) {
  Layout both = layout.with(other.layout.levels());
  categories = CategorySums(*scheme, both, std::array{part_of(*this, both), part_of(other, both)});
  layout = std::move(both);
  NumberSums::merge(static_cast<const NumberSums&>(other));
  reservoir.append(other.reservoir);
  saved_noise.insert(saved_noise.end(), other.saved_noise.begin(), other.saved_noise.end());
  for (const Warning& warning : other.warnings) {
    if (std::ranges::count(warnings, warning.message, &Warning::message) == 0)
      warnings.push_back(warning);
  }
}

std::vector<Site> Totals::sites(std::span<const std::size_t> columns) const {
  std::vector<Site> result;
  for (const std::size_t column : columns) result.push_back(locate(*scheme, layout, column));
  return result;
}

WideVector Totals::centre(std::span<const Site> columns, WideMatrix& target,
                          std::size_t first) const {
  WideVector result;
  std::map<std::pair<std::size_t, std::size_t>, std::vector<std::size_t>> sparse;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const auto& [number, grouping, cell] = columns[i];
    if (grouping) {
      sparse[{*grouping, number}].push_back(i);
      result.push_back(categories.cells[*grouping].sums(
                           cell, scheme->groupings[*grouping].place_of(number))[scheme->ones()] /
                       weight);
      continue;
    }
    result.push_back(means[number]);
    for (std::size_t j = i; j < columns.size(); ++j) {
      if (!columns[j].grouping)
        target[first + i].set(first + j, products.symmetric(number, columns[j].number));
    }
  }
  for (const auto& [key, members] : sparse) {
    const WideMatrix raw = categories.cross(*scheme, key.first, key.second, columns);
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const DoubleDouble sum = result[i] * weight;
      for (const std::size_t j : members) {
        if (j < i && columns[i].grouping) continue;
        target[first + std::min(i, j)].set(first + std::max(i, j),
                                           raw[i][columns[j].cell] - sum * result[j]);
      }
      Workers::poll();
    }
  }
  return result;
}

}  // namespace suitei::regression::detail
