#include "regression/noise/noise_model.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "linalg/kernels.h"
#include "regression/noise/symmetric.h"

namespace suitei::regression::detail {

// A sample gives B only roughly, and A with much the same error. So both are rescaled, until B is
// the identity wherever the sample has even half of that. Nowhere can B exceed the identity.
SandwichCovariance::SandwichCovariance(CoefficientAxes axes, const SandwichSums& sums)
    : axes_(std::move(axes)) {
  auto [meat, gram, inverse_df] = axes_.restore(sums);
  inverse_df_ = std::move(inverse_df);
  const double least = sums.is_sampled ? 0.5 : 1;
  const Matrix rescale = map_eigenvalues(gram, [&](double seen) {
    has_gaps_ = has_gaps_ || seen < 0.5;
    return 1 / std::sqrt(std::max(seen, least));
  });
  add_matrix(meat, -1, gram);
  added_ = multiply(multiply(rescale, meat), rescale);
}

// A form takes the coefficients' degrees of freedom in the proportions in which it takes their
// variances.
std::vector<ErrorChange> SandwichCovariance::changes(const LinearForms& forms) const {
  const Matrix coordinates = axes_.locate(axes_.covariances(forms));
  const Matrix added = multiply(added_, coordinates);
  const Matrix multiples = axes_.multiples(coordinates);
  std::vector<ErrorChange> result(forms.size());
  std::vector<double> variances(forms.size());
  for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
    for (std::size_t form = 0; form < result.size(); ++form) {
      const double variance = multiples[axis][form] * multiples[axis][form] * axes_.variance(axis);
      result[form].covered += coordinates[axis][form] * coordinates[axis][form];
      result[form].added += coordinates[axis][form] * added[axis][form];
      result[form].inverse_df += variance * inverse_df_[axis];
      variances[form] += variance;
    }
  }
  for (std::size_t form = 0; form < result.size(); ++form) {
    if (variances[form] > 0) result[form].inverse_df /= variances[form];
  }
  return result;
}

Matrix SandwichCovariance::added_covariance(const LinearForms& forms) const {
  const Matrix coordinates = axes_.locate(axes_.covariances(forms));
  return multiply(coordinates.transposed(), multiply(added_, coordinates));
}

// A draw's error has coordinates u, which become (I + A - B)^(1/2) u.
void SandwichCovariance::adjust(const LinearForms& forms, const std::vector<double>& means,
                                Draws& draws) const {
  const Matrix stretch =
      map_eigenvalues(added_, [](double added) { return std::sqrt(std::max(1 + added, 0.0)) - 1; });
  const Matrix moves = multiply(axes_.locate(axes_.covariances(forms)).transposed(), stretch);
  constexpr std::size_t batch = 64;
  for (std::size_t first = 0; first < draws.noise_sd.size(); first += batch) {
    Matrix errors(means.size(), std::min(batch, draws.noise_sd.size() - first));
    double* const values = &draws.coefficients[first * means.size()];
    for (std::size_t draw = 0; draw < errors.columns(); ++draw) {
      for (std::size_t term = 0; term < means.size(); ++term)
        errors[term][draw] = values[draw * means.size() + term] - means[term];
    }
    const Matrix steps = multiply(moves, axes_.locate_errors(errors)).transposed();
    for (std::size_t draw = 0; draw < steps.rows(); ++draw)
      add_scaled(values + draw * means.size(), 1, steps[draw], means.size());
  }
}

IntervalAdjuster::IntervalAdjuster(const Posterior& posterior, const Projection::Coverage* coverage)
    : df_(posterior.df), noise_variance_(mean_noise_variance(posterior)), coverage_(coverage) {}

void IntervalAdjuster::adjust(Projection::Spread& spread, double added, double inverse_df) {
  const double before = spread.scale * spread.scale;
  if (!(before > 0)) return;
  const double after = std::max(before + added * noise_variance_, 0.0);
  if (std::isfinite(spread.sd))
    spread.sd =
        std::sqrt(std::max(spread.sd * spread.sd + (after - before) * t_variance(df_), 0.0));
  spread.scale = std::sqrt(after);
  if (coverage_ == nullptr) return;
  const double stretch = inverse_df > 1 / df_ ? half_width(inverse_df) / coverage_->half_width : 1;
  spread.lower *= stretch * std::sqrt(after / before);
  spread.upper *= stretch * std::sqrt(after / before);
}

// A quantile costs far more than a prediction. Interpolating its log is good to six digits.
double IntervalAdjuster::half_width(double inverse_df) {
  constexpr double steps = 256;
  const double place = std::min(inverse_df, 1.0) * steps;
  const auto node = static_cast<std::size_t>(place);
  log_quantiles_.resize(std::max(log_quantiles_.size(), node + 2), not_available);
  for (const std::size_t at : {node, node + 1}) {
    if (!std::isnan(log_quantiles_[at])) continue;
    const double df = at == 0 ? HUGE_VAL : steps / static_cast<double>(at);
    log_quantiles_[at] = std::log(two_sided_quantile(coverage_->level, df));
  }
  return std::exp(
      std::lerp(log_quantiles_[node], log_quantiles_[node + 1], place - static_cast<double>(node)));
}

double mean_noise_variance(const Posterior& posterior) {
  return std::inner_product(posterior.shares.begin(), posterior.shares.end(),
                            posterior.noise_variances.begin(), 0.0);
}

std::vector<Projection::Spread> spreads_of(const Posterior& posterior, const NoiseModel* noise,
                                           const LinearForms& forms,
                                           const Projection::Coverage& coverage) {
  Projection projection = posterior.project(forms);
  std::vector<Projection::Spread> spreads;
  for (std::size_t form = 0; form < forms.size(); ++form)
    spreads.push_back(projection.spread(form, 0, &coverage));
  if (noise == nullptr || !noise->covariance) return spreads;
  IntervalAdjuster adjuster(posterior, &coverage);
  for (std::size_t form = 0; const ErrorChange& change : noise->covariance->changes(forms)) {
    const double leverage = projection.leverage(form);
    const double share = leverage > 0 ? std::min(change.covered / leverage, 1.0) : 0;
    adjuster.adjust(spreads[form++], change.added, share * share * change.inverse_df);
  }
  return spreads;
}

}  // namespace suitei::regression::detail
