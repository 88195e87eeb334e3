#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "suitei/regression/model.h"

namespace suitei::regression {

struct Candidate {
  std::string formula;
  Model model;

  /// Summed over the responses.
  double log_evidence = not_available;

  /// The posterior probability among the candidates, which start out equal.
  double probability = not_available;

  /// The root mean squared error of predicting each row from all the others. It takes a second
  /// pass, so it is not available from a pipe; nor is it if rounding would decide it.
  double loo_rmse = not_available;

  /// Of the same formula by maximum likelihood, summed over the responses.
  double aic = not_available;
  double bic = not_available;
};

struct Comparison {
  /// The highest evidence first.
  std::vector<Candidate> candidates;
  std::uint64_t rows = 0;
  std::uint64_t dropped_rows = 0;
  std::vector<Warning> warnings;

  [[nodiscard]] std::string to_text() const;
  [[nodiscard]] std::string to_html() const;
  [[nodiscard]] std::string to_json() const;
};

/// Fits each formula by Bayes, on the rows that are complete for all of them. A range in place of
/// a degree or a count, as in `y ~ poly(x, 1:9)`, stands for one formula for each value.
///
/// Throws InputError if two evidences cannot be compared: the responses or weights differ,
/// or a term with a flat prior is in one formula only.
[[nodiscard]] Comparison compare(const Data& data, const std::vector<Formula>& formulas,
                                 const Prior& prior = {}, const RunOptions& run = {});

}  // namespace suitei::regression
