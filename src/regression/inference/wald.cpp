#include "regression/inference/wald.h"

#include <algorithm>
#include <cmath>

#include "linalg/cholesky.h"
#include "linalg/kernels.h"
#include "regression/inference/sandwich.h"

namespace suitei::regression::detail {
namespace {

double inner(const Estimated& a, const Estimated& b) {
  return dot(a.loadings.data(), b.loadings.data(), a.loadings.size());
}

// Gram-Schmidt, twice over. Returns false if nothing new is left.
bool orthonormalise(Estimated& function, const std::vector<Estimated>& basis) {
  const double before = inner(function, function);
  for (int round = 0; round < 2; ++round) {
    for (const Estimated& earlier : basis) {
      const double overlap = inner(function, earlier);
      function.value -= overlap * earlier.value;
      add_scaled(function.loadings.data(), -overlap, earlier.loadings.data(),
                 earlier.loadings.size());
    }
  }
  const double length = std::sqrt(inner(function, function));
  if (!(length > 1e-13 * std::sqrt(before))) return false;
  function.value /= length;
  for (double& loading : function.loadings) loading /= length;
  return true;
}

Matrix loadings_of(std::span<const Estimated> functions) {
  Matrix rows(functions.size(), functions[0].loadings.size());
  for (std::size_t at = 0; at < functions.size(); ++at)
    std::ranges::copy(functions[at].loadings, rows[at]);
  return rows;
}

// v' C^-1 v. With fewer clusters than functions, C is singular and there is no test.
double robust_squares(std::span<const Estimated> functions, const Matrix& meat) {
  const std::size_t count = functions.size();
  const Matrix covariance = sandwich(loadings_of(functions), meat);
  WideMatrix bordered(count + 1, count + 1);
  std::vector<double> tolerances;
  for (std::size_t i = 0; i < count; ++i) {
    std::copy_n(covariance[i], count, bordered.high[i]);
    bordered.high[i][count] = functions[i].value;
    tolerances.push_back(1e-10 * std::abs(covariance[i][i]));
  }
  const Cholesky factor(bordered, tolerances);
  if (factor.rank() < count) return not_available;
  double squares = 0;
  for (std::size_t i = 0; i < count; ++i) squares += std::pow(factor[i][count].high, 2);
  return squares;
}

}  // namespace

double ErrorLaw::standard_error(const Estimated& function) const {
  return std::sqrt(meat == nullptr ? variance * inner(function, function)
                                   : sandwich(loadings_of({&function, 1}), *meat)[0][0]);
}

TermTest wald_test(std::vector<Estimated> functions, std::size_t given, const ErrorLaw& law) {
  std::vector<Estimated> basis;
  TermTest test;
  for (std::size_t index = 0; index < functions.size(); ++index) {
    const double error = std::sqrt(law.variance * inner(functions[index], functions[index]));
    if (!orthonormalise(functions[index], basis)) {
      // One that follows from the others must agree with them.
      if (std::abs(functions[index].value) > 1e-3 * error) return {};
      continue;
    }
    basis.push_back(std::move(functions[index]));
    test.df += index >= given ? 1 : 0;
  }
  if (test.df == 0 || !(law.df > 0) || !(law.variance > 0)) return test;
  const auto tested = std::span(basis).last(test.df);
  double squares = 0;
  for (const Estimated& function : tested)
    squares += function.value * function.value / law.variance;
  if (law.meat != nullptr) squares = robust_squares(tested, *law.meat);
  if (!std::isfinite(squares)) return test;
  test.f_statistic = squares / static_cast<double>(test.df);
  test.denominator_df = law.df;
  test.p_value = f_test_p_value(test.f_statistic, static_cast<double>(test.df), law.df);
  return test;
}

}  // namespace suitei::regression::detail
