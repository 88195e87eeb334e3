#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "suitei/regression/model.h"

/// Questions to put to a fitted model: about its coefficients, and about its rows.
namespace suitei::regression {

struct Contrast {
  std::string response;
  std::string hypothesis;

  /// Of the left side less the right. None is available if the data does not determine it.
  double estimate = not_available;
  double standard_error = not_available;
  double lower = not_available;
  double upper = not_available;

  /// For ml.
  double t_value = not_available;
  double p_value = not_available;
  double df = not_available;
};

struct ContrastTests {
  std::string formula;
  Estimate estimate = Estimate::bayes;
  double level = 0.95;

  /// Response by response.
  std::vector<Contrast> contrasts;
  /// For ml, all the hypotheses at once; `term` is the response.
  std::vector<TermTest> joint;
  double test_df = not_available;

  [[nodiscard]] std::string to_text() const;
  [[nodiscard]] std::string to_html() const;
  [[nodiscard]] std::string to_json() const;
};

/// Each hypothesis is a linear equation in the model's terms, such as "shop[Osaka] = 2 * price".
/// Without "=", the right side is 0. A reference level counts as 0. Throws InputError for any other
/// text, and InvalidArgument for a map model.
[[nodiscard]] ContrastTests test_contrasts(const Model& model,
                                           const std::vector<std::string>& hypotheses,
                                           double level = 0.95);

/// Each vector has an entry for each of Check::rows.
struct ResponseCheck {
  std::string response;
  std::vector<double> fitted;
  std::vector<double> residuals;
  /// Each residual over its own standard deviation: Pearson's residual, standardised.
  std::vector<double> standardised;
  std::vector<double> leverages;
  /// Not available unless the rows are those of the fit.
  std::vector<double> cooks_distances;
};

struct Check {
  std::string formula;
  /// The rows that the fit would use, counted from 1 among all those given.
  std::vector<std::uint64_t> rows;
  std::uint64_t dropped_rows = 0;
  std::vector<ResponseCheck> responses;
  std::vector<Warning> warnings;

  /// These two list the rows that stand out, and the second adds residual, QQ and leverage plots.
  [[nodiscard]] std::string to_text() const;
  [[nodiscard]] std::string to_html() const;
  /// The same as a whole document.
  [[nodiscard]] std::string to_page() const;

  /// These two have every row.
  [[nodiscard]] std::string to_json() const;
  [[nodiscard]] std::string to_csv() const;
};

[[nodiscard]] Check check(const Model& model, const Data& data, const RunOptions& run = {});

}  // namespace suitei::regression
