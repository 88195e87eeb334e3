#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "linalg/sparse_cholesky.h"
#include "regression/numerics.h"
#include "suitei/regression/model.h"

namespace suitei::regression::detail {

using SparseVector = std::vector<Entry>;

/// Several linear functions of a fit's weights: coefficients, contrasts or the means of rows.
struct LinearForms {
  /// The multiple of each dense term's weight, as terms by forms. The terms are those of the
  /// NormalEquations, about their centres. A matrix with no rows stands for zeros.
  WideMatrix terms;
  /// For each form, multiples of a BlockDesign's columns by level. Empty if no form has any.
  std::vector<SparseVector> effects{};

  [[nodiscard]] std::size_t size() const { return terms.columns(); }
};

class Projection;

/// What is known about the weights of one response, whichever solver found it: a mixture of t laws
/// with `df` degrees of freedom. Each component is the posterior for one value of the unknown
/// scales. A conjugate posterior, or the sampling law of least squares, has one component.
class Posterior {
 public:
  /// The errors of some forms as combinations of uncorrelated errors, each with the variance of
  /// the noise.
  struct Loadings {
    /// Axes by forms.
    Matrix values;
    /// False where a form depends on the weight of a dropped term.
    std::vector<bool> estimable;
  };

  /// The covariance of some forms has two parts, by the law of total covariance.
  struct Covariance {
    /// The mean of the components' covariances, were they Normal and not t laws.
    Matrix within;
    /// The covariance of the components' means.
    Matrix between;
  };

  virtual ~Posterior() = default;

  /// One row, with a column for each form.
  [[nodiscard]] virtual WideMatrix means(const LinearForms& forms) const;
  /// The law of each form by itself.
  [[nodiscard]] Projection project(const LinearForms& forms) const;
  /// Each form's variance over the noise's, to within what is needed to correct a residual.
  [[nodiscard]] virtual std::vector<double> rough_leverages(const LinearForms& forms) const;
  [[nodiscard]] Covariance covariance(const LinearForms& forms) const;
  /// Of the forms, and of the noise.
  [[nodiscard]] Draws draw(const LinearForms& forms, std::size_t count, Random& random) const;
  /// Of the mean of the components' covariances. The dense solver's axes are the same for any
  /// forms.
  [[nodiscard]] virtual Loadings loadings(const LinearForms& forms) const = 0;
  /// The degrees of freedom of the test that the forms from `given` on are zero, in the model where
  /// the earlier ones are. It depends on the forms only for ml with groups, where `df` is infinite.
  [[nodiscard]] virtual double test_df(const LinearForms& /*forms*/, std::size_t /*given*/) const {
    return df;
  }

  /// Gives that covariance, over the noise variance, as `fixed` by any other forms. The posterior
  /// must outlive it.
  using CovarianceWith = std::function<Matrix(const LinearForms&)>;
  [[nodiscard]] virtual CovarianceWith covariance_with(const LinearForms& fixed) const = 0;

  /// The posterior mean of each dense term's weight, and whether the term was left out of the fit.
  WideVector weights;
  std::vector<bool> dropped;

  double df = 0;
  /// One for each component. The shares sum to one.
  std::vector<double> shares;
  std::vector<double> noise_variances;

  /// Figures that only the solver knows; the rest of the summary is filled in afterwards.
  ResponseSummary report;

 protected:
  /// The matrices are forms by components.
  struct Marginals {
    /// The mean in a component, less the overall mean.
    Matrix offsets;
    /// The variance in a component, over that of the noise.
    Matrix leverages;
    std::vector<bool> estimable;
  };

  /// Adds to each form's value a draw of its error in one component.
  using Sampler =
      std::function<void(std::size_t component, double noise_sd, Random& random, double* values)>;

  Posterior() = default;
  Posterior(const Posterior&) = default;
  Posterior(Posterior&&) = default;
  Posterior& operator=(const Posterior&) = default;
  Posterior& operator=(Posterior&&) = default;

  [[nodiscard]] virtual Marginals marginals(const LinearForms& forms) const = 0;
  [[nodiscard]] virtual Matrix within_covariance(const LinearForms& forms) const = 0;
  [[nodiscard]] virtual Sampler sampler(const LinearForms& forms) const = 0;

  /// Needed if there are several components.
  MixtureQuantiles quantiles_;

 private:
  friend class Projection;
};

/// The marginal laws of some forms. The posterior must outlive it.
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

  Projection(const Posterior& posterior, const LinearForms& forms);

  /// The variance of a form over that of the noise, averaged over the components.
  [[nodiscard]] double leverage(std::size_t index) const;
  /// Adds to it what an independent error would.
  void add_leverage(std::size_t index, double amount);

  /// A form's mean in each component, less its overall mean.
  [[nodiscard]] std::span<const double> offsets(std::size_t index) const {
    return {marginals_.offsets[index], marginals_.offsets.columns()};
  }

  [[nodiscard]] bool is_estimable(std::size_t index) const { return marginals_.estimable[index]; }

  /// Adds `noise` times the noise variance: 0 for the form itself, 1 for a new observation.
  [[nodiscard]] Spread spread(std::size_t index, double noise, const Coverage* coverage);

  /// The error that an observation would have had if the fit had not seen it.
  [[nodiscard]] double held_out_error(std::size_t index, double residual, double precision);

 private:
  const Posterior& posterior_;
  Posterior::Marginals marginals_;
  std::vector<double> first_scratch_;
  std::vector<double> second_scratch_;
};

/// Throws InvalidArgument unless 0 < level < 1.
void check_level(double level);

}  // namespace suitei::regression::detail
