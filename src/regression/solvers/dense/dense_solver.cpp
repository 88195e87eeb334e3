#include "regression/solvers/dense/dense_solver.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/text.h"
#include "regression/priors/slope_prior.h"
#include "regression/priors/standardise.h"
#include "regression/solvers/dense/ard.h"
#include "regression/solvers/dense/spectrum.h"
#include "suitei/error.h"
#include "suitei/regression/warning.h"

namespace suitei::regression::detail {
namespace {

// Scales range over this many powers of e on either side of their natural size.
constexpr double quadrature_radius = 80;

NoisePrior known_noise(double sd) { return NoisePrior(Prior{.noise_sd = sd}); }

class DenseSolver {
 public:
  DenseSolver(const LeastSquares& fit, const Selection& selection, const FitOptions& options)
      : fit_(fit),
        problem_(fit.problem),
        terms_(selection.names),
        monomials_(selection.monomials),
        prior_(options.prior),
        estimate_(options.estimate),
        noise_(options.prior) {}

  DenseEstimates run(std::optional<Cholesky> root) && {
    if (estimate_ == Estimate::ml) {
      result_.posteriors = fit_.posteriors();
    } else if (!prior_.known_weights.empty()) {
      fit_known_weights();
    } else if (prior_.ridge || !prior_.weight_precision.empty()) {
      fit_given_prior();
    } else {
      fit_default_prior(std::move(root));
    }
    return std::move(result_);
  }

 private:
  void warn(WarningCode code, std::string message) {
    result_.warnings.push_back(code(std::move(message)));
  }

  template <class Fit>
  void for_each_response(Fit fit) {
    for (std::size_t response = 0; response < problem_.responses; ++response) {
      result_.posteriors.push_back(fit(response));
    }
  }

  [[noreturn]] void refuse_length(std::string_view field, std::size_t length) const {
    std::string names;
    for (const std::string& term : terms_.first(std::min<std::size_t>(terms_.size(), 12))) {
      names += (names.empty() ? "" : ", ") + printable(term);
    }
    throw InvalidArgument(
        fmt::format("{} has {} numbers, but the model has {} terms", field, length, terms_.size()),
        fmt::format("the terms are {}{}", names, terms_.size() > 12 ? ", ..." : ""));
  }

  void fit_known_weights() {
    const std::vector<double>& weights = prior_.known_weights;
    if (weights.size() != problem_.terms) refuse_length("known_weights", weights.size());
    const NormalEquations shifted = problem_.about({problem_.responses, problem_.centred(weights)});
    const ConjugateFit fit(shifted, Cholesky::diagonal(WideVector(problem_.terms)), 1,
                           std::vector<bool>(problem_.terms, true));
    for_each_response([&](std::size_t response) { return fit.posterior(response, noise_); });
  }

  [[nodiscard]] Cholesky factor_precision_matrix() const {
    const std::size_t size = problem_.terms;
    const std::vector<double>& entries = prior_.weight_precision;
    WideMatrix matrix(size, size);
    WideMatrix raised(size, size);
    std::vector<double> tolerances;
    for (std::size_t i = 0; i < size; ++i) {
      for (std::size_t j = i; j < size; ++j) {
        const double entry = entries[i * size + j];
        if (std::abs(entry - entries[j * size + i]) >
            1e-8 * std::sqrt(entries[i * size + i] * entries[j * size + j])) {
          throw InvalidArgument("weight_precision is not symmetric");
        }
        raised.high[i][j] = matrix.high[i][j] = entry;
      }
      tolerances.push_back(1e-13 * std::abs(matrix.high[i][i]));
      raised.high[i][i] += 1e-9 * matrix.high[i][i] + 1e-200;
    }
    if (Cholesky(raised, std::vector<double>(size)).rank() < size) {
      throw InvalidArgument("weight_precision is not positive semi-definite");
    }
    return {matrix, tolerances};
  }

  [[nodiscard]] Cholesky given_root() const {
    const std::size_t size = problem_.terms;
    const std::vector<double>& entries = prior_.weight_precision;
    if (size > 1 && entries.size() == size * size) return factor_precision_matrix();
    if (entries.size() > 1 && entries.size() != size)
      refuse_length("weight_precision", entries.size());
    WideVector diagonal(entries.begin(), entries.end());
    if (entries.size() <= 1) diagonal.assign(size, prior_.ridge ? *prior_.ridge : entries[0]);
    if (prior_.ridge && problem_.intercept) diagonal[0] = 0;
    if (std::ranges::min(diagonal) < 0)
      throw InvalidArgument("weight_precision must not be negative");
    return Cholesky::diagonal(diagonal);
  }

  void fit_given_prior() {
    if (!prior_.weight_mean.empty() && prior_.weight_mean.size() != problem_.terms) {
      refuse_length("weight_mean", prior_.weight_mean.size());
    }
    Cholesky root = given_root();
    if (problem_.intercept) root.centre(problem_.centres);
    const bool flat_intercept = problem_.intercept && !root.is_kept(0);
    std::vector<WideVector> origins(problem_.responses, problem_.centred(prior_.weight_mean));
    for (std::size_t response = 0; flat_intercept && response < origins.size(); ++response) {
      origins[response][0] = problem_.origins[response][0];
    }
    for (std::size_t term = 0; term < problem_.terms; ++term) {
      if (!root.is_kept(term)) result_.flat_terms.push_back(terms_[term]);
    }
    const NormalEquations shifted = problem_.about(origins);

    const bool is_scaled = prior_.ridge || prior_.scaled_by_noise || root.rank() == 0;
    if (is_scaled || noise_.sd) {
      const ConjugateFit fit(shifted, root, is_scaled ? 1 : two_product(*noise_.sd, *noise_.sd));
      for_each_response([&](std::size_t response) { return fit.posterior(response, noise_); });
      return;
    }
    if (result_.flat_terms.size() > (flat_intercept ? 1 : 0)) {
      throw InvalidArgument(
          "with unknown noise, only the intercept may have zero weight_precision",
          "give noise_sd, set scaled_by_noise, or use a small positive precision");
    }
    const LeastSquares shifted_fit(shifted);
    const Spectrum spectrum(shifted_fit, root);
    for_each_response([&](std::size_t response) {
      return estimate_ == Estimate::map ? joint_map(shifted, root, spectrum, response)
                                        : integrate_noise(spectrum, response);
    });
  }

  // The log of a typical size of the noise.
  [[nodiscard]] double log_response_size(std::size_t response) const {
    const double centred = problem_.centred_squares[response];
    const double squares =
        centred > fit_.floors[response] ? centred : problem_.raw_squares[response];
    return squares > 0 ? std::log(squares / problem_.observations) / 2 : 0;
  }

  // The weights' prior does not involve the noise, so no conjugate prior exists. For a noise
  // variance v the posterior is that of k = v, and v is integrated out numerically.
  [[nodiscard]] DensePosterior integrate_noise(const Spectrum& spectrum,
                                               std::size_t response) const {
    const double centre = log_response_size(response);
    const auto log_prior = [&](double log_sd) {
      if (noise_.shape == 0) return log_half_cauchy(log_sd - centre);
      const double log_product = std::log(noise_.rate) - 2 * log_sd;
      return std::numbers::ln2 + noise_.shape * log_product - std::exp(log_product) -
             log_gamma(noise_.shape);
    };
    const auto log_density = [&](double log_sd) {
      return log_prior(log_sd) +
             spectrum.log_evidence(response, std::exp(2 * log_sd), known_noise(std::exp(log_sd)));
    };
    const Quadrature grid =
        integrate(log_density, centre - quadrature_radius, centre + quadrature_radius);
    std::vector<Spectrum::Component> components;
    for (std::size_t index = 0; index < grid.points.size(); ++index) {
      const double sd = std::exp(grid.points[index]);
      components.push_back({grid.shares[index], sd * sd, known_noise(sd)});
    }
    DensePosterior result = spectrum.mixture(response, components);
    result.report.log_evidence = grid.log_integral;
    return result;
  }

  // Maximises over the weights and the noise together. Stationary points have
  // (RSS(v) + 2 rate) / v = N + 2 (shape - 1); the spectrum finds them all, and secant steps in
  // double-double polish the best.
  DensePosterior joint_map(const NormalEquations& shifted, const Cholesky& root,
                           const Spectrum& spectrum, std::size_t response) {
    const double count = problem_.observations + (noise_.shape > 0 ? 2 * (noise_.shape - 1) : 0);
    const double least = fit_.squares[response] + 2 * noise_.rate;
    const auto imbalance = [&](double log_variance) {
      const double variance = std::exp(log_variance);
      return (least + spectrum.extra_residuals(response, variance)) / variance - count;
    };
    const auto objective = [&](double log_variance) {
      const double variance = std::exp(log_variance);
      return -count * log_variance -
             (least + spectrum.extra_squares(response, variance)) / variance;
    };
    const auto exact_imbalance = [&](double log_variance) {
      const WideVector weights =
          ConjugateFit(shifted, root, std::exp(log_variance)).weights(response);
      return (problem_.residual_squares(response, weights) + 2 * noise_.rate) /
                 std::exp(log_variance) -
             count;
    };
    const double centre = 2 * log_response_size(response);
    const std::vector<double> peaks =
        falling_roots(imbalance, centre - quadrature_radius, centre + quadrature_radius);
    if (least == 0 || peaks.empty()) {
      warn(warning::no_global_maximum,
           fmt::format("the posterior has no global maximum, as it grows without bound towards an "
                       "extreme noise; this is {}. Give the noise, or a Gamma prior for it",
                       peaks.empty() ? "the limit of zero noise" : "its highest local maximum"));
    }
    if (peaks.empty()) return spectrum.mixture(response, {{{1, 1e-200, known_noise(1)}}});
    double point = std::ranges::max(peaks, {}, objective);
    const double slope = (imbalance(point + 1e-5) - imbalance(point - 1e-5)) / 2e-5;
    for (int step = 0; step < 2; ++step) {
      const double change = exact_imbalance(point) / slope;
      if (std::abs(change) < 1e-3) point -= change;
    }
    return ConjugateFit(shifted, root, std::exp(point))
        .posterior(response, known_noise(std::exp(point / 2)));
  }

  void fit_default_prior(std::optional<Cholesky> given) {
    const double count = problem_.observations - (problem_.intercept ? 1 : 0);
    noise_.check_enough(count, problem_.observations);
    if (problem_.intercept) result_.flat_terms.push_back(terms_[0]);
    if (prior_.scale == PriorScale::ard) {
      if (!noise_.is_proper() && static_cast<double>(problem_.terms) >= problem_.observations) {
        warn(warning::overconfident,
             "with so few rows for the terms, ARD overfits and its intervals are too short");
      }
      for_each_response(
          [&](std::size_t response) { return fit_ard(problem_, response, noise_, terms_); });
      return;
    }
    Cholesky root = given ? std::move(*given) : standardising_root(problem_, monomials_);
    const std::size_t slopes = root.rank();
    const Spectrum spectrum(fit_, std::move(root));
    for_each_response([&](std::size_t response) {
      DensePosterior posterior = settle_scale(spectrum, response);
      if (!fit_.is_exact(response) || noise_.is_proper() || spectrum.values().size() < slopes) {
        return posterior;
      }
      // All the mass is at zero noise, and least squares has every digit of that limit.
      DensePosterior limit = std::move(fit_.posteriors()[response]);
      limit.report.log_evidence = posterior.report.log_evidence;
      return limit;
    });
  }

  DensePosterior settle_scale(const Spectrum& spectrum, std::size_t response) {
    const bool by_evidence = prior_.scale == PriorScale::evidence;
    const auto log_evidence = [&](double log_scale) {
      return spectrum.log_evidence(response, std::exp(-2 * log_scale), noise_);
    };
    const Curve log_density = [&](double log_scale) {
      return log_evidence(log_scale) + (by_evidence ? 0 : log_half_cauchy(log_scale));
    };
    Quadrature grid{{0}, {1}, log_evidence(0)};
    if (spectrum.values().empty()) {
      // There are no slopes to scale.
    } else if (by_evidence || estimate_ == Estimate::map) {
      grid.points = {maximize(log_density, -quadrature_radius / 2, quadrature_radius)};
      grid.log_integral = log_evidence(grid.points[0]);
      if (by_evidence) check_evidence_peak(spectrum, response, grid.points[0]);
    } else {
      grid = integrate(log_density, -quadrature_radius / 2, quadrature_radius);
    }
    std::vector<Spectrum::Component> components;
    double mean_log_scale = 0;
    for (std::size_t index = 0; index < grid.points.size(); ++index) {
      components.push_back({grid.shares[index], std::exp(-2 * grid.points[index]), noise_});
      mean_log_scale += grid.shares[index] * grid.points[index];
    }
    DensePosterior result = spectrum.mixture(response, components);
    result.report.log_evidence = grid.log_integral;
    if (!spectrum.values().empty()) result.report.prior_scale = std::exp(mean_log_scale);
    return result;
  }

  void check_evidence_peak(const Spectrum& spectrum, std::size_t response, double log_scale) {
    if (fit_.is_exact(response)) return;
    const double left =
        fit_.squares[response] + spectrum.extra_squares(response, std::exp(-2 * log_scale));
    if (spectrum.count() * std::exp(2 * log_scale) < 1e-8) {
      warn(warning::no_signal, "the evidence is highest with every slope at zero");
    } else if (fit_.squares[response] == 0 && !noise_.is_proper() &&
               left < 1e-8 * spectrum.extra_squares(response, 1e100)) {
      warn(warning::overconfident,
           "the evidence is highest with no noise at all; the default, which "
           "integrates the scale out, gives honest intervals");
    }
  }

  const LeastSquares& fit_;
  const NormalEquations& problem_;
  std::span<const std::string> terms_;
  std::span<const Monomial> monomials_;
  const Prior& prior_;
  Estimate estimate_;
  NoisePrior noise_;
  DenseEstimates result_;
};

}  // namespace

DenseEstimates solve_dense(const LeastSquares& fit, const Selection& selection,
                           const FitOptions& options, std::optional<Cholesky> root) {
  return DenseSolver(fit, selection, options).run(std::move(root));
}

}  // namespace suitei::regression::detail
