#include "regression/diagnostics/noise_fit.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.h"
#include "regression/diagnostics/residuals.h"
#include "regression/diagnostics/sandwich_pass.h"
#include "regression/noise/variance_regression.h"
#include "suitei/regression/warning.h"

namespace suitei::regression::detail {
namespace {

// Enough rows where only a rough answer is needed.
constexpr std::size_t few_rows = 2048;
// A category with more levels is not a covariate of the noise, except through the fitted value.
constexpr std::size_t most_levels = 64;
// With fewer residual degrees of freedom, no evidence of uneven noise is believed.
constexpr double least_residual_df = 8;
// With more terms, a test of each has little power, and costs as much as the fit.
constexpr std::size_t most_tested_terms = 32;

std::vector<Covariate> noise_covariates(const Layout& layout) {
  const Basis& basis = layout.basis();
  std::vector<Covariate> covariates(1);
  for (std::size_t input = 0; input < basis.predictor_inputs; ++input) {
    if (basis.inputs[input].numeric || basis.inputs[input].is_derived())
      covariates.push_back({Covariate::Kind::number, input});
  }
  for (std::size_t variable = 0; variable < basis.variables.size(); ++variable) {
    const std::vector<std::string>& levels = layout.levels()[variable];
    if (!levels.empty() && levels.size() <= most_levels)
      covariates.push_back({Covariate::Kind::category, variable, {}, levels});
  }
  return covariates;
}

// The sums over pairs of neighbouring rows that give the correlation of their residuals.
class SerialCorrelation {
 public:
  void add(std::uint64_t position, double residual) {
    if (next_ == position) {
      products_ += last_ * residual;
      squared_products_ += std::pow(last_ * residual, 2);
      squares_ += (last_ * last_ + residual * residual) / 2;
    }
    next_ = position + 1;
    last_ = residual;
  }

  // It must be large enough to matter, and beyond chance by a test that allows for uneven noise.
  // Group effects make a negative one by themselves.
  [[nodiscard]] std::optional<Warning> warning(const std::string& response) const {
    if (!(products_ > 0.2 * squares_ && products_ > 3.5 * std::sqrt(squared_products_)))
      return std::nullopt;
    return warning::correlated_rows(fmt::format(
        "the residuals of {} have a correlation of {:.2f} from one row to the next, so the "
        "coefficients' intervals may be too narrow; use --newey-west for a series in time, or "
        "--cluster for rows that belong together, unless a term is missing",
        printable(response), products_ / squares_));
  }

 private:
  std::optional<std::uint64_t> next_;
  double last_ = 0;
  double products_ = 0;
  double squared_products_ = 0;
  double squares_ = 0;
};

// A response that piles up at its least or its greatest value, as 0 or 1 and small counts do, has a
// variance that must follow its mean. A test would miss that just where the events are few.
class BoundCounter {
 public:
  void add(double value, double frequency) {
    total_ += frequency;
    least_.add(-value, frequency);
    greatest_.add(value, frequency);
  }

  [[nodiscard]] bool piles_up() const {
    return total_ >= 30 && std::max(least_.count, greatest_.count) > total_ / 3;
  }

 private:
  struct Maximum {
    void add(double next, double frequency) {
      if (next > value) *this = {next, 0};
      if (next == value) count += frequency;
    }

    double value = -HUGE_VAL;
    double count = 0;
  };

  double total_ = 0;
  Maximum least_;
  Maximum greatest_;
};

// The residuals of one response on a sample of the rows.
class SampleResiduals {
 public:
  SampleResiduals(const Fitted& fitted, std::size_t response, const SampledRows& sample,
                  bool wants_squares)
      : has_leverages_(wants_squares && has_many_weights(fitted)),
        mean_leverage_(mean_leverage(fitted)),
        noise_sd_(std::sqrt(mean_noise_variance(fitted.posterior(response)))) {
    for (const Scheme::Place& group : fitted.statistics.totals().scheme->groups) {
      if (group.grouping && !fitted.absorption) groupings_.push_back(*group.grouping);
    }
    squares.expansion = sample.expansion;
    if (wants_squares) squares.covariates = noise_covariates(fitted.layout());
    squares.values.resize(squares.covariates.size());
    for (std::vector<double>& values : squares.values) values.reserve(sample.positions.size());
    for_each_residuals(fitted, sample.chunk(), [&](const Residuals& part) {
      if (part.response != response) return;
      for (std::size_t at = 0; noise_sd_ > 0 && at < part.rows.size(); ++at) {
        const std::size_t row = part.rows[at];
        correlation.add(sample.positions[part.slice.rows().chunk_row(row)],
                        part.values[at] * std::sqrt(part.slice.precision(row)) / noise_sd_);
      }
      if (wants_squares) add_squares(part);
    });
  }

  SquaredResiduals squares;
  SerialCorrelation correlation;
  BoundCounter bounds;

 private:
  // A shrunk effect is correlated with its rows' residuals, but not once the row is left out. That
  // is for small levels only: knots would fall among a large one's rows, and read their residuals.
  [[nodiscard]] bool is_left_out(const Predictor& slice, std::size_t row) const {
    return std::ranges::any_of(
        groupings_, [&](std::size_t grouping) { return slice.cell_share(grouping, row) < 0.02; });
  }

  void add_squares(const Residuals& part) {
    const Predictor& slice = part.slice;
    const std::vector<double> leverages =
        has_leverages_ ? slice.rough_leverages(part.response) : std::vector<double>();
    const ConstWideRun observed = part.slice.observed(part.response);
    std::vector<std::size_t> kept;
    for (std::size_t at = 0; at < part.rows.size(); ++at) {
      const std::size_t row = part.rows[at];
      bounds.add(observed.high[row], slice.frequency(row));
      const double leverage =
          has_leverages_ ? slice.precision(row) * leverages[row] : mean_leverage_;
      if (!(leverage < 0.999)) continue;
      const double residual = part.values[at];
      kept.push_back(row);
      squares.weights.push_back(squares.expansion * slice.frequency(row) * (1 - leverage));
      squares.squares.push_back(slice.precision(row) * residual * residual / (1 - leverage));
      squares.values[0].push_back(
          part.fitted[at] - (is_left_out(slice, row) ? residual * leverage / (1 - leverage) : 0));
    }
    for (std::size_t place = 1; place < squares.covariates.size(); ++place) {
      for (const std::size_t row : kept)
        squares.values[place].push_back(slice.covariate(squares.covariates[place], row));
    }
  }

  bool has_leverages_;
  double mean_leverage_;
  double noise_sd_;
  // Of the group terms.
  std::vector<std::size_t> groupings_;
};

VarianceRegression regress_variance(const Fitted& fitted, std::size_t response,
                                    SquaredResiduals squares) {
  std::vector<const VarianceSums*> earlier;
  for (const auto& sums : fitted.statistics.totals().saved_noise)
    earlier.push_back(&(*sums)[response].variance);
  return {std::move(squares), std::move(earlier)};
}

// Each sandwich costs time in proportion to the square of its terms for every row.
CoefficientAxes usual_axes(const Fitted& fitted, std::size_t response) {
  return {fitted, response, sandwich_terms(fitted, 300)};
}

SandwichSums sum_sample(const Fitted& fitted, std::size_t response, const SampledRows& sample,
                        const CoefficientAxes& axes, const VarianceFunction& function) {
  SandwichTally tally(fitted, response, axes, function);
  tally.add(sample.chunk(), std::vector(sample.positions.size(), sample.expansion));
  std::vector<const SandwichSums*> earlier;
  for (const auto& sums : fitted.statistics.totals().saved_noise)
    earlier.push_back(&(*sums)[response].sandwich);
  return tally.finish(earlier);
}

// No one covariate shows noise that follows a mixture of them, such as the gap between two. So, as
// in White (1980), each coefficient's sandwich variance is set against the one of even noise. If
// the noise is even, their ratio is about a chi-square over its degrees of freedom.
bool has_larger_errors(const Fitted& fitted, std::size_t response, double dispersion) {
  const std::size_t terms = fitted.summary.terms.size();
  if (terms < 2 || terms > most_tested_terms || fitted.estimates.design) return false;
  CoefficientAxes axes = usual_axes(fitted, response);
  const VarianceFunction even{.level = std::log(mean_noise_variance(fitted.posterior(response)))};
  const SandwichSums sums =
      sum_sample(fitted, response, fitted.statistics.totals().reservoir.rows(few_rows), axes, even);
  const auto is_larger = [&](const ErrorChange& change) {
    const double df = 2 / dispersion / change.inverse_df;
    return f_test_p_value(1 + change.added / change.covered, df, HUGE_VAL) <
           0.02 / static_cast<double>(terms);
  };
  return std::ranges::any_of(
      SandwichCovariance(std::move(axes), sums).changes(fitted.estimates.coefficients.all_forms()),
      is_larger);
}

NoiseModel fit_noise(const Fitted& fitted, std::size_t response, const SampledRows& sample,
                     const VarianceRegression& regression, bool is_uneven) {
  auto [function, variance_sums] = regression.fit();
  const auto& saved = fitted.statistics.totals().saved_noise;
  if (!saved.empty() && variance_sums.weight > 0) {
    function.misfit = std::max(0.0, mean_noise_variance(fitted.posterior(response)) -
                                        variance_sums.squares / variance_sums.weight);
  }
  CoefficientAxes axes = usual_axes(fitted, response);
  NoiseSums sums{std::move(variance_sums), sum_sample(fitted, response, sample, axes, function)};
  if (!is_uneven) return {.sums = std::move(sums)};
  SandwichCovariance covariance(std::move(axes), sums.sandwich);
  return {std::move(function), std::move(covariance), std::move(sums)};
}

}  // namespace

// A prior that fixes or shapes the noise, or the weights, is a whole model that the user has
// stated.
bool noise_may_vary(const FitOptions& options) {
  if (options.estimate != Estimate::bayes) return false;
  if (options.noise) return options.noise == Noise::uneven;
  const Prior& prior = options.prior;
  const bool has_one_scale = prior.scale == PriorScale::integrate ||
                             prior.scale == PriorScale::evidence || prior.scale == PriorScale::ard;
  return !replaces_default(prior) && !has_one_scale && !prior.noise_sd && prior.noise_shape == 0;
}

NoiseFindings study_noise(const Fitted& fitted) {
  const Totals& totals = fitted.statistics.totals();
  const bool may_vary = !fitted.family && noise_may_vary(fitted.options);
  const SampledRows sample = totals.reservoir.rows(may_vary ? SIZE_MAX : few_rows);
  NoiseFindings found;
  if (fitted.options.estimate == Estimate::bayes) found.models.resize(fitted.responses.size());
  for (std::size_t response = 0; response < fitted.responses.size(); ++response) {
    // An exact fit leaves only rounding.
    if (fitted.summary.responses[response].residual_sd == 0) continue;
    SampleResiduals residuals(fitted, response, sample, may_vary);
    if (const auto warning = residuals.correlation.warning(fitted.responses[response]))
      found.warnings.push_back(*warning);
    if (!may_vary) continue;
    const auto regression = regress_variance(fitted, response, std::move(residuals.squares));
    const bool is_uneven =
        fitted.options.noise ||
        (regression.free_weight() >= least_residual_df &&
         (regression.finds_uneven() || (residuals.bounds.piles_up() && fitted.summary.rank > 1) ||
          has_larger_errors(fitted, response, regression.dispersion())));
    if (is_uneven && regression.free_weight() > 0)
      found.models[response] = fit_noise(fitted, response, sample, regression, true);
  }
  return found;
}

NoiseSums sum_even_noise(const Fitted& fitted, std::size_t response) {
  const SampledRows sample = fitted.statistics.totals().reservoir.rows(2 * few_rows);
  const VarianceRegression regression =
      regress_variance(fitted, response, SampleResiduals(fitted, response, sample, true).squares);
  return fit_noise(fitted, response, sample, regression, false).sums.value_or(NoiseSums());
}

void refine_sandwich(const Fitted& fitted, std::size_t response, const Data& data,
                     const RunOptions& run, NoiseModel& noise) {
  if (!noise.variance || !noise.covariance || !noise.sums || !is_repeatable(data)) return;
  SandwichSums& sums = noise.sums->sandwich;
  // With a thousand degrees of freedom, a standard error is good to 2%.
  const auto is_uncertain = [](double inverse_df) { return inverse_df > 1e-3; };
  if (!sums.is_sampled) return;
  if (std::ranges::none_of(sums.inverse_df, is_uncertain) && !noise.covariance->has_gaps()) return;
  CoefficientAxes axes = usual_axes(fitted, response);
  sums = sum_sandwich(fitted, response, axes, *noise.variance, data, run);
  noise.covariance.emplace(std::move(axes), sums);
}

}  // namespace suitei::regression::detail
