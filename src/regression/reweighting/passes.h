#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "regression/families/likelihood.h"
#include "regression/reweighting/expanded_rows.h"
#include "regression/reweighting/working_model.h"

namespace suitei::regression::detail {

/// The likelihood and the linear predictor at which the rows are to be seen.
struct Query {
  enum class Response : std::uint8_t {
    observed,  ///< y itself, weighted by its precision.
    first,     ///< The working response at a mean near each row's y.
    sampled,   ///< The working residual. For this and `first`, the informing slices stand for all.
    residual,  ///< The working residual.
  };

  const Likelihood* likelihood = nullptr;
  Parameters parameters{};
  /// As Position::weights.
  std::vector<double> weights{};
  Response response = Response::residual;
  /// Without categories, only one slice in so many need give its information. All give their score.
  std::size_t stride = 1;
  bool wants_constant = false;
};

struct WorkingSums {
  /// Null if the likelihood is not finite.
  std::shared_ptr<const Totals> totals;
  /// The two parts of the log likelihood.
  DoubleDouble log_kernel;
  DoubleDouble log_constant;
};

/// Two corrections to the gradient. With v the variance of a row's linear predictor, each is the
/// sum over the rows of x v / 2 times a derivative.
enum class Tilt : std::uint8_t {
  /// Of minus the weight, with v given the flat columns: the gradient of the Laplace
  /// approximation's determinant.
  determinant,
  /// The third of the log likelihood: a step along this moves a mode to the posterior mean, to
  /// first order.
  skewness,
};

/// Each row's terms about their centres, then y, its precision and its offset; and its frequency.
using DistinctRows = std::map<std::vector<double>, double>;

/// All that a fit asks of its rows. Every answer is a sum over them, so they may be on other
/// machines.
class Passes {
 public:
  virtual ~Passes() = default;

  [[nodiscard]] virtual WorkingSums sum(const Query& query) const = 0;
  /// In the design's columns.
  [[nodiscard]] virtual std::vector<double> tilt(const Query& query, const Linearisation& linear,
                                                 const Variances& variances, Tilt kind) const = 0;
  /// Nothing if they are more than `most`.
  [[nodiscard]] virtual std::optional<DistinctRows> list(const Linearisation& linear,
                                                         std::size_t most) const = 0;
};

class LocalPasses final : public Passes {
 public:
  /// `totals` give the levels and cells. They must include these rows.
  LocalPasses(std::unique_ptr<ExpandedRows> rows, std::shared_ptr<const Totals> totals,
              const RunOptions& run);

  [[nodiscard]] WorkingSums sum(const Query& query) const override;
  [[nodiscard]] std::vector<double> tilt(const Query& query, const Linearisation& linear,
                                         const Variances& variances, Tilt kind) const override;
  [[nodiscard]] std::optional<DistinctRows> list(const Linearisation& linear,
                                                 std::size_t most) const override;

 private:
  std::unique_ptr<ExpandedRows> rows_;
  std::shared_ptr<const Totals> totals_;
  std::size_t slots_;
};

}  // namespace suitei::regression::detail
