#pragma once

#include <cstddef>
#include <limits>
#include <memory>
#include <span>
#include <vector>

#include "regression/solvers/sparse/sparse_posterior.h"
#include "regression/statistics/normal_equations.h"
#include "suitei/regression/summary.h"

namespace suitei::regression::detail {

struct Addend {
  std::uint32_t index;
  DoubleDouble factor;
};
/// A sum of multiples of some columns or weights.
using Combination = std::vector<Addend>;

/// Axes along which the errors of the weights are uncorrelated.
class Frame {
 public:
  struct Coordinates {
    /// Axes by vectors.
    Matrix values;
    /// False where a vector leans on a dropped term.
    std::vector<bool> estimable;
  };

  /// The axes of R^-T x. `slack` is how far a vector may stray from each dropped column's rule.
  Frame(Cholesky root, std::vector<double> slack);

  /// After R^-T, turns to the rows of `directions` and what they leave. A flat intercept has an
  /// axis of its own, the first, scaled by `intercept_scale`.
  Frame(Cholesky root, std::vector<double> slack, Matrix directions, double intercept_scale);

  /// With no axes, for a posterior that has its own.
  explicit Frame(std::vector<bool> dropped) : dropped_(std::move(dropped)) {}

  [[nodiscard]] std::size_t axes() const;
  [[nodiscard]] bool is_dropped(std::size_t term) const { return dropped_[term]; }

  /// `vectors` is terms by vectors.
  [[nodiscard]] Coordinates locate(WideMatrix vectors) const;

 private:
  [[nodiscard]] bool has_null_space() const { return directions_.rows() < root_.rank(); }

  Cholesky root_;
  std::vector<double> slack_;
  std::vector<bool> dropped_;
  bool is_turned_ = false;
  Matrix directions_;
  Matrix transposed_;
  double intercept_scale_ = 0;
};

/// The usual slack for Frame.
[[nodiscard]] std::vector<double> estimability_slack(const Problem& problem);

/// What is known about the weights of one response. Every estimate has this one form, a mixture of
/// t laws. In part g, a linear function x . w with coordinates z has
///
///   centre = x . mean + sum_j offsets[g][j] z_j
///   scale^2 = noise_variances[g] * sum_j spreads[g][j] z_j^2
///
/// A conjugate posterior, or the sampling law of least squares, has one part, with unit spreads.
///
/// With several scales no axes suit every part, so a ScaleMixture gives the offsets and spreads.
struct Posterior {
  /// With one part.
  Posterior(WideVector weights, std::shared_ptr<const Frame> axes, double noise_variance,
            double degrees_of_freedom);

  /// `origin` is added to the weights. The noise variances are left to fill in.
  Posterior(std::shared_ptr<const ScaleMixture> parts,
            std::shared_ptr<const std::vector<Combination>> terms, WideVector origin,
            double degrees_of_freedom);

  /// Of a posterior with one part: axes for some vectors, along which their errors are white.
  [[nodiscard]] Frame::Coordinates locate(WideMatrix vectors) const;

  WideVector mean;
  std::shared_ptr<const Frame> frame;
  double df;
  std::vector<double> shares;
  std::vector<double> noise_variances;
  Matrix offsets;
  Matrix spreads;
  /// Set if there are several parts.
  MixtureQuantiles quantiles;

  std::shared_ptr<const ScaleMixture> mixture;
  /// Each term's weight, from those of the mixture.
  std::shared_ptr<const std::vector<Combination>> readout;

  /// Figures that only the estimator knows; the rest of the summary is filled in afterwards.
  ResponseSummary report;
};

/// The laws of several linear functions of the weights.
class Projection {
 public:
  struct Spread {
    double sd = not_available;
    /// The same, were the t laws Normal.
    double scale = not_available;
    /// Relative to the mean.
    double lower = not_available;
    double upper = not_available;
  };

  /// The coverage of an interval, and its half-width for one standard t law.
  struct Coverage {
    double level;
    double half_width;
  };

  /// `vectors` is terms by vectors.
  Projection(const Posterior& posterior, WideMatrix vectors);
  /// Of a mixture's own weights.
  Projection(const Posterior& posterior, std::span<const Functional> functions,
             std::vector<bool> estimable = {});

  /// The variance of a function over that of the noise, averaged over the parts.
  [[nodiscard]] double leverage(std::size_t index) const;
  /// Adds to it what an independent error would.
  void add_leverage(std::size_t index, double amount);

  [[nodiscard]] bool is_estimable(std::size_t index) const { return estimable_[index]; }

  /// Adds `noise` times the noise variance: 0 for the function itself, 1 for a new observation.
  [[nodiscard]] Spread spread(std::size_t index, double noise, const Coverage* coverage);

  /// The error that an observation would have had if the fit had not seen it.
  [[nodiscard]] double held_out_error(std::size_t index, double residual, double precision);

 private:
  const Posterior& posterior_;
  std::vector<bool> estimable_;
  /// Vectors by parts.
  Matrix offsets_;
  Matrix leverages_;
  std::vector<double> first_scratch_;
  std::vector<double> second_scratch_;
};

/// Throws InvalidArgument unless 0 < level < 1.
void check_level(double level);

}  // namespace suitei::regression::detail
