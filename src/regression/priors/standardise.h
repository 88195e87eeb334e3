#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "regression/statistics/normal_equations.h"

namespace suitei::regression::detail {

/// One summand in the binomial expansion of a power or product about its factors' means. `minus`
/// makes the centred column from raw ones, and `plus` the centred weights from raw ones.
struct Summand {
  std::size_t term = 0;
  DoubleDouble plus = 1;
  DoubleDouble minus = 1;
};

/// For each column, its expansion, itself first.
using Centring = std::vector<std::vector<Summand>>;
/// Powers of one thing that reach the third are a curve, and share a scale of their own.
[[nodiscard]] inline bool is_cube(const Monomial& monomial) {
  return monomial.size() == 1 && monomial.begin()->second == 3;
}

using Means = std::map<std::string, DoubleDouble>;

/// Of those columns that are a first power of one thing.
[[nodiscard]] Means means_by_name(std::span<const Monomial> monomials,
                                  std::span<const DoubleDouble> means);

/// Centres each power and product whose lower terms all come before it. Otherwise a prior would
/// depend on the origin of x in `poly(x, 3)` or `x * z`. If the columns `are_centred` already, the
/// constant is left out; if not, it must be among them.
[[nodiscard]] Centring centre_monomials(std::span<const Monomial> monomials, const Means& means,
                                        bool are_centred);

/// The sum of squares of one centred column of a problem; zero if that is only rounding.
[[nodiscard]] DoubleDouble centred_squares(const NormalEquations& problem,
                                           std::span<const Summand> column);

/// The R for which R w has each centred weight times its scale. A scale of zero gives a zero row.
[[nodiscard]] Cholesky scaling_root(const Centring& centring, std::span<const DoubleDouble> scales);

/// The R for which the prior with one shared scale is R w ~ N(0, s^2 v): each of the q slopes,
/// times its centred column's standard deviation, has variance s^2 v / q.
[[nodiscard]] Cholesky standardising_root(const NormalEquations& problem,
                                          std::span<const Monomial> monomials);

}  // namespace suitei::regression::detail
