#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "regression/solvers/blocks/block_design.h"
#include "regression/solvers/sparse/mixed_equations.h"

namespace suitei::regression::detail {

/// Degrees of freedom for tests in an ml fit with group terms, as lmerTest has them (Kuznetsova,
/// Brockhoff and Christensen, 2017). An estimate's variance v is taken as a multiple of a
/// chi-square, so df = 2 / Var(log v) (Satterthwaite, 1946). By the delta method,
///
///   1 / df = 1 / n + g' H^-1 g
///
/// The first term is the noise's, estimated from n rows. H is the Hessian of the deviance, with the
/// noise profiled out, in the Cholesky factors of the groups' covariances; g is the gradient of
/// log v in the same. The scales of smooths are taken as known.
class Satterthwaite {
 public:
  /// `variances` maximise the likelihood, or the restricted one.
  Satterthwaite(const BlockDesign& design, const System& system, const Variances& variances,
                bool is_restricted);

  /// For the test that the forms from `given` on are zero, where the earlier ones are. The forms
  /// are sums over the dense columns. Several are combined as by Fai and Cornelius (1996).
  [[nodiscard]] double test_df(std::span<const SparseVector> forms, std::size_t given) const;

 private:
  /// The dense columns' weights have covariance noise * root * root'.
  struct Errors {
    Matrix root;
    double noise = 0;
  };

  /// `x` has a multiple of each dense column.
  [[nodiscard]] double df_of(const double* x) const;

  std::size_t first_;
  std::size_t size_;
  double count_;
  /// At the optimum, and then a step up and down along each variable.
  std::vector<Errors> errors_;
  Cholesky hessian_;
};

}  // namespace suitei::regression::detail
