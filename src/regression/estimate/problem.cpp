#include "regression/estimate/problem.h"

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

void check_not_tiny(const Totals& totals, std::size_t column) {
  const double size =
      std::abs(totals.means[column].high) +
      std::sqrt(std::abs(totals.products.high[column][column] / totals.weight.high));
  if (size > 0 && size < 1e-130) {
    throw InputError(
        fmt::format("{} is too small to square", printable(totals.layout.column_name(column))),
        "rescale it to above 1e-130");
  }
}

}  // namespace

Problem::Problem(const Totals& totals, const Selection& selection)
    : intercept(totals.layout.basis().intercept),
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
  if (intercept) gram[0].set(0, totals.weight);
  for (std::size_t i = 0; i < columns.size(); ++i) {
    check_not_tiny(totals, columns[i]);
    const DoubleDouble mean = totals.means[columns[i]];
    const DoubleDouble sum = mean * totals.weight;
    const std::size_t row = first + i;
    for (std::size_t j = i; j < columns.size(); ++j) {
      const DoubleDouble product = totals.products[columns[i]][columns[j]];
      gram[row].set(first + j, intercept ? product : product + sum * totals.means[columns[j]]);
    }
    const double squares = std::max(totals.products.high[columns[i]][columns[i]], 0.0);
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
}

WideVector Problem::centred(const std::vector<double>& weights) const {
  WideVector result(weights.begin(), weights.end());
  result.resize(terms);
  for (std::size_t term = 1; term < terms; ++term) result[0] += centres[term] * result[term];
  return result;
}

std::pair<WideMatrix, DoubleDouble> Problem::move(std::size_t response,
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

Problem Problem::about(const std::vector<WideVector>& origin) const {
  Problem result = *this;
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

double Problem::residual_squares(std::size_t response, const WideVector& weights) const {
  const double squares = move(response, weights).second.high;
  return squares > rounding_floor(response, weights) ? squares : 0;
}

double Problem::rounding_floor(std::size_t response, const WideVector& weights) const {
  constexpr double epsilon = std::numeric_limits<double>::epsilon();
  double terms_size = 0;
  for (std::size_t i = 0; i < terms; ++i) {
    const double step = (weights[i] - origins[response][i]).high;
    terms_size += std::abs(step) * std::sqrt(std::max(gram.high[i][i], 0.0));
  }
  return std::max(
      epsilon * epsilon * raw_squares[response] + size_tolerance * terms_size * terms_size, 1e-280);
}

WideVector Problem::solution(const Cholesky& factor, std::size_t response) const {
  WideVector weights = factor.solve(response);
  std::ranges::transform(weights, origins[response], weights.begin(), std::plus<>());
  return weights;
}

}  // namespace suitei::regression::detail
