#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "suitei/estimate.h"
#include "suitei/regression/data.h"
#include "suitei/regression/errors.h"
#include "suitei/regression/prior.h"
#include "suitei/regression/statistics.h"
#include "suitei/regression/summary.h"

namespace suitei::regression {

namespace detail {
struct Fitted;
struct Review;
}  // namespace detail

struct FitOptions {
  Estimate estimate = Estimate::bayes;
  Prior prior{};
  ErrorOptions errors{};

  /// With ml: maximises the restricted likelihood, which allows for the fixed weights.
  bool reml = false;

  /// With bayes. By default the rows decide, unless the prior states the noise, replaces the prior
  /// on the weights, or has the scale integrate, evidence or ard; the noise is then even. Under
  /// poisson and binomial, `even` forbids the wider law that overdispersed counts would get.
  std::optional<Noise> noise{};
};

struct PredictOptions {
  /// The coverage of the intervals.
  double level = 0.95;

  /// Leaving either out saves time, and leaves its vectors empty.
  bool sd = true;
  bool intervals = true;

  /// For a response such as log(y): predicts y itself. Its mean is that of Normal noise on the
  /// formula's scale. Throws InvalidArgument if there is no way back to y.
  bool original_scale = false;
};

enum class RowFlag : std::uint8_t {
  none,
  missing,          ///< A predictor is missing; nothing is predicted.
  not_finite,       ///< A term is infinite or undefined, like log(0); nothing is predicted.
  unseen_category,  ///< Nothing is predicted.
  not_estimable,    ///< The mean depends on a dropped term; it has no sd or intervals.
  new_level,        ///< A group term has a level that the fit never saw, and that has no effect.
};

/// Empty for `none`.
[[nodiscard]] std::string_view to_string(RowFlag flag);

/// Predictions of one response, with an entry for each input row.
struct Prediction {
  std::string response;
  /// On the response's own scale: under binomial, a probability.
  std::vector<double> mean;

  /// Of a new observation. For ml and map `sd` is the constant noise_sd, corrected for the degrees
  /// of freedom of any absorbed effects; map has no intervals.
  std::vector<double> sd;
  std::vector<double> lower;
  std::vector<double> upper;

  /// Of the mean itself, without the noise.
  std::vector<double> mean_sd;
  std::vector<double> mean_lower;
  std::vector<double> mean_upper;
};

struct Predictions {
  std::vector<Prediction> responses;
  std::vector<RowFlag> flags;
  std::vector<Warning> warnings;

  /// Whether a predictor is beyond the range of the fitted rows or, where intervals are asked for,
  /// the row lies in a gap among them. Such a row is still predicted.
  std::vector<bool> extrapolated{};
};

/// Independent draws from the posterior of one response.
struct Draws {
  std::vector<double> coefficients;  ///< Draws by terms, row by row.
  /// Not available unless the family is gaussian.
  std::vector<double> noise_sd;
};

/// A fitted regression. It is immutable, cheap to copy and safe to share between threads.
class Model {
 public:
  /// Throws InvalidArgument for a prior that does not suit the terms, or too few rows. Like
  /// update() and merge(), it is only for the family gaussian; the others need fit().
  explicit Model(Statistics statistics, FitOptions options = {}, const RunOptions& run = {});

  [[nodiscard]] Summary summary(double level = 0.95) const;
  [[nodiscard]] const std::vector<Warning>& warnings() const;
  [[nodiscard]] const std::vector<std::string>& terms() const;
  [[nodiscard]] const std::vector<std::string>& responses() const;

  /// One for each term; here a dropped term has zero.
  [[nodiscard]] std::vector<double> coefficients(std::size_t response = 0) const;

  /// Terms by terms, row by row: the square of Summary's standard errors is its diagonal.
  [[nodiscard]] std::vector<double> covariance(std::size_t response = 0) const;

  /// Every row keeps its place. A new row's precision weight is read from the column that was
  /// used in fitting; without that column it is 1, with a warning.
  [[nodiscard]] Predictions predict(const Data& data, const PredictOptions& options = {},
                                    const RunOptions& run = {}) const;

  /// The left-hand side of the formula, such as log(y), for each response and row; NaN if missing.
  [[nodiscard]] std::vector<std::vector<double>> observed(const Data& data,
                                                          const RunOptions& run = {}) const;

  /// Streams CSV to `write`, in constant memory: the input columns, then the predictions.
  std::vector<Warning> predict_csv(const CsvFile& file,
                                   const std::function<void(std::string_view)>& write,
                                   double level = 0.95, const RunOptions& run = {},
                                   bool original_scale = false) const;

  /// Needs a bayes model. The same seed gives the same draws.
  [[nodiscard]] Draws draw(std::size_t count, std::uint64_t seed = 0,
                           std::size_t response = 0) const;

  /// This model fitted again to its rows, `data`, for as long as some `s(x)` needs more knots.
  /// fit() does this itself. A model that was opened from a file keeps its knots.
  [[nodiscard]] Model refined(const Data& data, const RunOptions& run = {}) const;

  /// This model after a second look at the rows that it was fitted on, which gives it `errors`
  /// or, if the rows are many and their noise uneven, more exact ones. fit() does this itself.
  [[nodiscard]] Model reviewed(const Data& data, const ErrorOptions& errors = {},
                               const RunOptions& run = {}) const;

  /// The fit on this model's rows and the new ones together.
  [[nodiscard]] Model update(const Data& data, const RunOptions& run = {}) const;

  /// The fit on the rows of both. Throws InvalidArgument unless designs and options agree.
  [[nodiscard]] Model merge(const Model& other) const;

  [[nodiscard]] const Statistics& statistics() const;
  [[nodiscard]] const FitOptions& options() const;

  /// The bytes are those of the file.
  void save(const std::filesystem::path& path) const;
  [[nodiscard]] std::string to_bytes() const;
  [[nodiscard]] static Model load(const std::filesystem::path& path);
  [[nodiscard]] static Model from_bytes(std::string_view bytes);

  /// For the library's own use.
  Model(std::shared_ptr<const detail::Fitted> fitted, std::shared_ptr<const detail::Review> review)
      : fitted_(std::move(fitted)), review_(std::move(review)) {}
  [[nodiscard]] const detail::Fitted& fitted() const { return *fitted_; }
  [[nodiscard]] const detail::Review& review() const { return *review_; }

 private:
  std::shared_ptr<const detail::Fitted> fitted_;
  std::shared_ptr<const detail::Review> review_;
};

/// Reads the rows once and fits them. Rows with a missing value are dropped and counted.
[[nodiscard]] Model fit(const Data& data, const Formula& formula, const FitOptions& options = {},
                        const RunOptions& run = {});

}  // namespace suitei::regression
