#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "suitei/regression/family.h"

/// The law of a response, given its linear predictor eta. Each is a file in this folder, and
/// nothing here knows a formula or a solver.
namespace suitei::regression::detail {

enum class Link : std::uint8_t { identity, log, logit };

[[nodiscard]] double apply_link(Link link, double mean);
[[nodiscard]] double inverse_link(Link link, double eta);

/// A response that is the mean of `precision` observations: a proportion of so many trials, say.
struct Outcome {
  double y = 0;
  double precision = 1;
};

/// What one row gives a step of reweighted least squares. Its working residual is score / weight.
struct Working {
  /// The part of the log density that depends on eta, and its derivative.
  double log_kernel;
  double score;
  /// The Fisher information about eta.
  double weight;

  /// The floor keeps the working residual of a row that is far off from swamping the sums.
  [[nodiscard]] double floored_weight() const {
    return std::max({weight, 1e-14 * score * score, 1e-200});
  }
};

/// The values of a likelihood's own parameters, in the order of Likelihood::parameters.
using Parameters = std::array<double, 2>;

/// One of those, as a function of an unconstrained variable. A limit at which the likelihood may be
/// highest, such as a theta of infinity, is an ordinary value of the variable.
struct Parameter {
  std::string_view name;
  double start;
  /// `unit` is the response's spread under the identity link, and otherwise 1.
  double (*value)(double variable, double unit);
  /// The variable's log density, for map and bayes.
  double (*log_prior)(double variable);
};

/// 1 / s^2, for a half-Cauchy s that measures what varies beyond the plain law.
[[nodiscard]] Parameter concentration(std::string_view name);

/// Whether the width of the law is free, and so where the classical errors get it from.
enum class Width : std::uint8_t { fixed, by_likelihood, by_pearson };

struct Likelihood {
  std::string_view name;
  Link link;
  std::vector<Parameter> parameters{};
  Width width = Width::fixed;
  /// Whether y times the precision is a count.
  bool is_discrete = false;
  /// Whether the weight is the second derivative itself, so that steps converge quadratically.
  bool is_canonical = false;
  /// The law that bayes takes in its place if the rows vary too much for it.
  const Likelihood* overdispersed = nullptr;

  /// What y must be, if it is not; otherwise empty.
  std::string_view (*requirement)(double y);
  /// A mean near y, at which the link is finite.
  double (*start)(Outcome);

  Working (*work)(Outcome, double eta, const Parameters&);
  /// The rest of the log density.
  double (*log_constant)(Outcome, const Parameters&);

  /// Of one observation. It is a squared scale if the tails are those of a t law on `tail_df`.
  double (*variance)(double mean, double precision, const Parameters&);
  double (*tail_df)(const Parameters&) = nullptr;
  /// The probability of y or less.
  double (*cdf)(Outcome, double mean, const Parameters&);
};

[[nodiscard]] const Likelihood& student();
[[nodiscard]] const Likelihood& binomial();
[[nodiscard]] const Likelihood& poisson();
[[nodiscard]] const Likelihood& negative_binomial();
[[nodiscard]] const Likelihood& gamma();

/// Null for the Normal law, which has exact solvers of its own.
[[nodiscard]] const Likelihood* likelihood_of(Family family);

}  // namespace suitei::regression::detail
