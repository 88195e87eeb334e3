#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "suitei/estimate.h"
#include "suitei/regression/data.h"
#include "suitei/regression/errors.h"
#include "suitei/regression/family.h"

namespace suitei::regression {

/// Stands for a figure that does not exist or does not apply. JSON has null in its place.
inline constexpr double not_available = std::numeric_limits<double>::quiet_NaN();

/// An F test that several coefficients, or contrasts, are all zero.
struct TermTest {
  std::string term{};
  std::size_t df = 0;
  double f_statistic = not_available;
  double p_value = not_available;
  double denominator_df = not_available;
};

/// One effect of a group term, such as the slope of t in `(1 + t | g)`.
struct GroupSummary {
  std::string group;
  std::string term;

  /// Of the effect from level to level; for bayes its posterior mean.
  double sd = not_available;
  /// With each earlier effect of the same group term.
  std::vector<double> correlations{};

  /// Each of these has an entry for each level.
  std::vector<std::string> levels{};
  std::vector<double> effects{};
  std::vector<double> standard_errors{};
  std::vector<double> lower{};
  std::vector<double> upper{};
};

/// One curve of a smooth: `s(x)`, or one level's in `s(x, by = f)`.
struct CurveSummary {
  std::string term;
  std::size_t knots = 0;
  /// How many plain terms it is worth: 1 for a straight line.
  double effective_df = not_available;
};

struct AbsorbedFactor {
  std::string group;
  std::size_t levels = 0;
};

/// The fit of one response. Each vector has an entry for each term.
struct ResponseSummary {
  std::string response;

  /// Not available for a dropped term, which counts as zero in predictions.
  std::vector<double> coefficients;

  /// For ml as Summary::errors says, posterior standard deviations for bayes, not available for
  /// map.
  std::vector<double> standard_errors;
  std::vector<double> lower;
  std::vector<double> upper;

  /// Tests against zero, for ml.
  std::vector<double> t_values;
  std::vector<double> p_values;
  /// The degrees of freedom of those tests and of the intervals; with group terms, Satterthwaite's.
  std::vector<double> coefficient_df{};

  /// Only bayes has uneven noise. These name what it then mainly depends on.
  Noise noise = Noise::even;
  std::vector<std::string> noise_covariates;

  /// For ml and map the root mean squared residual. For bayes the known or posterior noise, as a
  /// root mean square over the rows if it is uneven.
  double noise_sd = not_available;

  /// With divisor `residual_df`.
  double residual_sd = not_available;

  /// As in R: centred with an intercept, uncentred without.
  double r_squared = not_available;
  double r_squared_centred = not_available;
  double r_squared_uncentred = not_available;

  /// For ml.
  double adjusted_r_squared = not_available;
  double f_statistic = not_available;
  double f_p_value = not_available;
  double log_likelihood = not_available;

  /// For bayes: the log density of the responses, with everything else integrated out.
  double log_evidence = not_available;

  /// For bayes with unknown noise: the Gamma posterior of its precision, where that is conjugate.
  double noise_shape = not_available;
  double noise_rate = not_available;

  /// Under a prior that learns the slopes' scale: that, as the ratio of signal to noise it expects.
  double prior_scale = not_available;

  /// The terms that ARD set to zero.
  std::vector<std::string> pruned_terms;

  /// For ml, as in R: the noise counts as a parameter.
  double aic = not_available;
  double bic = not_available;

  /// For ml, one for each term of the formula, given all others that do not contain it.
  std::vector<TermTest> term_tests{};

  std::vector<GroupSummary> groups{};
  std::vector<CurveSummary> curves{};

  /// For ml: minus twice the log likelihood, or the REML criterion.
  double deviance = not_available;

  /// With absorbed effects: the share that the terms explain of what those leave.
  double r_squared_within = not_available;
};

struct Summary {
  std::string formula;
  Estimate estimate = Estimate::bayes;

  /// The coverage of `lower` to `upper`.
  double level = 0.95;

  std::vector<std::string> terms;
  bool has_intercept = false;
  /// For each term, whether it is a basis function of a curve. The table leaves those out.
  std::vector<bool> is_in_curve{};

  /// Terms left out of the fit as constant or, for ml, dependent on earlier ones.
  std::vector<std::string> dropped_terms;

  /// Rows used, and rows left out for a missing value. Rows of weight zero count as neither.
  std::uint64_t rows = 0;
  std::uint64_t dropped_rows = 0;

  /// The sum of the frequency weights, or `rows`.
  double observations = 0;
  std::size_t rank = 0;
  /// The observations less the rank, in which a curve counts for its effective degrees of freedom.
  double residual_df = 0;

  std::vector<ResponseSummary> responses;
  std::vector<Warning> warnings;

  /// For ml, or robust errors: the kind of standard errors, in words, and the degrees of freedom of
  /// their tests.
  std::string errors{};
  double test_df = not_available;

  /// The prior that was used: a PriorScale's name, "ridge", "weight_precision" or "known_weights".
  /// Empty for ml.
  std::string prior{};
  /// Whether it is "adaptive" because the rows are too few for "weak".
  bool prior_is_fallback = false;

  bool reml = false;
  std::vector<AbsorbedFactor> absorbed{};

  Family family = Family::gaussian;
  /// The values of a response that is text, or true and false. The second counts as 1.
  std::vector<std::string> outcomes{};
  /// What the exp of a coefficient is, such as "odds ratio"; empty without a link.
  std::string ratio{};
  /// The wider law that bayes took because the counts vary too much for the family's, if it did.
  std::string overdispersed{};
  /// Such as the negative binomial's "theta".
  std::vector<std::pair<std::string, double>> family_parameters{};
  /// Whether the posterior is too skewed for a Normal approximation, and was sampled.
  bool is_sampled = false;
  /// The family to try, if none was named and the response is only 0 and 1, or counts.
  std::optional<Family> suggested_family{};

  /// A coefficient table. The warnings are not in it.
  [[nodiscard]] std::string to_text() const;

  /// The same as a fragment for a notebook, with the warnings.
  [[nodiscard]] std::string to_html() const;

  /// One object. A single response has its keys at the top; several are listed in `responses`.
  [[nodiscard]] std::string to_json() const;
};

}  // namespace suitei::regression
