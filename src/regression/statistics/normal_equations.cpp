#include "regression/statistics/normal_equations.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/text.h"
#include "linalg/kernels.h"
#include "suitei/error.h"

namespace suitei::regression::detail {
namespace {

// A column is dependent if what is new in it is below 1e-11 of its spread, or within a few
// roundings of its values. Neither depends on units or on the number of rows.
constexpr double spread_tolerance = 1e-22;
constexpr double size_tolerance = 1e-29;

void check_not_tiny(const Totals& totals, std::size_t column, double size) {
  if (size > 0 && size < 1e-130) {
    throw InputError(
        fmt::format("{} is too small to square", printable(totals.layout.column_name(column))),
        "rescale it to above 1e-130");
  }
}

}  // namespace

NormalEquations::NormalEquations(const Totals& totals, const Selection& selection)
    : intercept(selection.has_intercept()),
      terms(selection.names.size()),
      responses(totals.layout.basis().responses.size()),
      rows(totals.rows),
      observations(totals.observations.high),
      log_precisions(totals.log_precisions.high),
      weight(totals.weight.high),
      gram(terms + responses, terms + responses),
      centres(terms),
      origins(responses, WideVector(terms)),
      tolerances(terms) {
  std::vector<std::size_t> columns = selection.columns;
  for (std::size_t response = 0; response < responses; ++response) {
    columns.push_back(totals.layout.response_start() + response);
  }
  const std::size_t first = intercept ? 1 : 0;
  sites = totals.sites(columns);
  means = totals.centre(sites, gram, first);
  if (intercept) {
    gram[0].set(0, totals.weight);
    sites.insert(sites.begin(), Site{totals.scheme->ones()});
    means.insert(means.begin(), 1);
  }
  const bool absorbs = totals.layout.basis().absorbs;
  for (std::size_t row = first; row < means.size(); ++row) {
    const DoubleDouble mean = means[row];
    const double squares = std::max(gram.high[row][row], 0.0);
    check_not_tiny(totals, columns[row - first], std::abs(mean.high) + std::sqrt(squares / weight));
    const DoubleDouble sum = mean * totals.weight;
    for (std::size_t j = row; !intercept && !absorbs && j < means.size(); ++j)
      gram[row].set(j, gram[row][j] + sum * means[j]);
    const double raw = squares + sum.high * mean.high;
    if (row < terms) {
      if (intercept) centres[row] = mean;
      tolerances[row] = std::max(spread_tolerance * gram.high[row][row], size_tolerance * raw);
    } else {
      if (intercept) origins[row - terms][0] = mean;
      centred_squares.push_back(squares);
      raw_squares.push_back(raw);
    }
  }
  for (std::size_t term = 0; term < terms; ++term)
    whole_squares.push_back(std::max(gram.high[term][term], 0.0));
  if (!absorbs) return;
  absorption = std::make_shared<const Absorption>(totals, sites, means, gram);
  observations -= static_cast<double>(absorption->rank);
  if (observations <= 0) {
    throw InputError(
        fmt::format(
            "the absorbed effects take {} degrees of freedom, and there are only {} observations",
            absorption->rank, all_observations()),
        "absorb fewer, or write them as group terms: (1 | g)");
  }
  rows -= std::min<std::uint64_t>(rows - 1, absorption->rank);
}

WideVector NormalEquations::centred(const std::vector<double>& weights) const {
  WideVector result(weights.begin(), weights.end());
  result.resize(terms);
  for (std::size_t term = 1; term < terms; ++term) result[0] += centres[term] * result[term];
  return result;
}

std::pair<WideMatrix, DoubleDouble> NormalEquations::move(std::size_t response,
                                                          const WideVector& weights) const {
  const std::size_t column = terms + response;
  WideVector steps(terms);
  std::ranges::transform(weights, origins[response], steps.begin(), std::minus<>());
  // Row i of the upper triangle serves as both row and column i of G.
  WideMatrix pull(1, terms);
  DoubleDouble squares = gram[column][column];
  for (std::size_t i = 0; i < terms; ++i) {
    add_scaled(pull[0].from(i), steps[i], gram[i].from(i), terms - i);
    DoubleDouble sum = pull[0][i];
    for (std::size_t j = i + 1; j < terms; ++j) sum += gram[i][j] * steps[j];
    pull[0].set(i, sum);
    squares += steps[i] * (sum - gram[i][column] * 2);
  }
  return {std::move(pull), squares};
}

NormalEquations NormalEquations::about(const std::vector<WideVector>& origin) const {
  NormalEquations result = *this;
  result.origins = origin;
  for (std::size_t response = 0; response < responses; ++response) {
    const std::size_t column = terms + response;
    const auto [pull, squares] = move(response, origin[response]);
    for (std::size_t i = 0; i < terms; ++i)
      result.gram[i].set(column, gram[i][column] - pull[0][i]);
    result.gram[column].set(column, squares);
  }
  return result;
}

double NormalEquations::residual_squares(std::size_t response, const WideVector& weights) const {
  const double squares = move(response, weights).second.high;
  return squares > rounding_floor(response, weights) ? squares : 0;
}

double NormalEquations::rounding_floor(std::size_t response, const WideVector& weights) const {
  constexpr double epsilon = std::numeric_limits<double>::epsilon();
  double terms_size = 0;
  for (std::size_t i = 0; i < terms; ++i) {
    const double step = (weights[i] - origins[response][i]).high;
    terms_size += std::abs(step) * std::sqrt(std::max(gram.high[i][i], 0.0));
  }
  return std::max(
      epsilon * epsilon * raw_squares[response] + size_tolerance * terms_size * terms_size, 1e-280);
}

std::vector<double> NormalEquations::estimability_slack() const {
  std::vector<double> slack;
  for (std::size_t term = 0; term < terms; ++term) {
    const double spread = std::sqrt(whole_squares[term] / weight);
    slack.push_back(1e-7 * spread + 1e-13 * std::abs(centres[term].high));
  }
  return slack;
}

WideVector NormalEquations::solution(const Cholesky& factor, std::size_t response) const {
  WideVector weights = factor.solve(response);
  std::ranges::transform(weights, origins[response], weights.begin(), std::plus<>());
  return weights;
}

}  // namespace suitei::regression::detail
