#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "suitei/regression/data.h"
#include "suitei/regression/family.h"

namespace suitei::regression {

namespace detail {
struct Basis;
struct Totals;
}  // namespace detail

/// What to regress on what. A string converts to it.
struct Formula {
  Formula(std::string formula) : text(std::move(formula)) {}  // NOLINT(*-explicit-*)
  Formula(const char* formula) : text(formula) {}             // NOLINT(*-explicit-*)

  /// In R's notation: `y ~ x + poly(t, 3) + factor(site)`.
  std::string text;

  /// By default binomial for a column of two text values or of truth values, and else gaussian.
  std::optional<Family> family;

  /// A column that says how many rows each row stands for.
  std::string frequency_weights;

  /// A column that divides the noise variance of each row. For binomial, the number of trials.
  std::string precision_weights;

  /// Design::features(), if they are not just the predictors.
  std::vector<std::string> features;
};

/// A column name as a formula must spell it: in back quotes where that is needed.
[[nodiscard]] std::string quote_name(std::string_view name);

/// A formula and what the data decided about it: the columns that `.` stands for, what each
/// holds, and the range of each `rbf()` that gave none. Category levels are not part of it,
/// because statistics find and align those themselves.
///
/// Only partitioned data needs this class: make a design for each partition, merge them, and
/// start the Statistics of every partition from the result.
class Design {
 public:
  /// Reads the first rows only, unless a range must be measured.
  Design(const Data& data, const Formula& formula, const RunOptions& run = {});

  /// Widens the ranges to cover both. Throws InvalidArgument if the columns disagree.
  void merge(const Design& other);

  [[nodiscard]] const Formula& formula() const;

  /// The columns that prediction reads, in order of first use.
  [[nodiscard]] std::vector<std::string> predictors() const;

  /// The names for the columns of a matrix: by default the predictors, in the order of the table
  /// that was fitted, or of the formula for a file.
  [[nodiscard]] std::vector<std::string> features() const;

  [[nodiscard]] std::string to_bytes() const;
  [[nodiscard]] static Design from_bytes(std::string_view bytes);

  /// For the library's own use.
  explicit Design(std::shared_ptr<const detail::Basis> basis) : basis_(std::move(basis)) {}
  [[nodiscard]] const std::shared_ptr<const detail::Basis>& basis() const { return basis_; }

 private:
  std::shared_ptr<const detail::Basis> basis_;
};

/// All that any gaussian estimate needs from the rows: their means and cross products, to about 30
/// digits. The size follows the categories that occur together, not the rows. Copies are cheap and
/// independent. They also hold a sample of the rows, of about 2 MB, from which a model learns how
/// the noise varies. That sample is in to_bytes(), but never in a model's file.
class Statistics {
 public:
  /// Of no rows.
  explicit Statistics(const Design& design);

  /// Of `data`, in one pass unless a range must be measured first.
  Statistics(const Data& data, const Formula& formula, const RunOptions& run = {});

  /// Adds rows, which may bring new categories. If it throws, nothing has changed.
  void add(const Data& data, const RunOptions& run = {});

  /// Adds the rows of `other`. Throws InvalidArgument unless the designs agree, except that
  /// only one side need have frequency weights.
  void merge(const Statistics& other);

  [[nodiscard]] Design design() const;
  [[nodiscard]] std::uint64_t rows() const;
  [[nodiscard]] std::uint64_t dropped_rows() const;

  [[nodiscard]] std::string to_bytes() const;
  [[nodiscard]] static Statistics from_bytes(std::string_view bytes);

  /// For the library's own use.
  explicit Statistics(std::shared_ptr<const detail::Totals> totals) : totals_(std::move(totals)) {}
  [[nodiscard]] const detail::Totals& totals() const { return *totals_; }
  [[nodiscard]] const auto& shared_totals() const { return totals_; }

 private:
  std::shared_ptr<const detail::Totals> totals_;
};

}  // namespace suitei::regression
