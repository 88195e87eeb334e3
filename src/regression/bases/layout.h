#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "regression/bases/basis.h"
#include "regression/bases/levels.h"

namespace suitei::regression::detail {

/// For each variable, the names of its categories.
using Levels = std::vector<std::vector<std::string>>;

/// A column as a product of powers of simpler ones.
using Monomial = std::map<std::string, unsigned>;

/// The columns that a fit uses, out of those of a Layout.
struct Selection {
  std::vector<std::size_t> columns;
  /// These two start with the intercept, if there is one.
  std::vector<std::string> names;
  std::vector<Monomial> monomials;

  [[nodiscard]] bool has_intercept() const { return names.size() > columns.size(); }
};

/// The columns that statistics are kept for: those of each term, then the responses.
///
/// Every category has its own indicator here, and contrasts are chosen only when fitting. A level
/// first met in later rows is then a column that was zero so far, so statistics merge exactly
/// whichever levels each side has seen.
class Layout {
 public:
  /// Sorts the levels and removes repeats. Throws InputError if there would be too many columns.
  explicit Layout(std::shared_ptr<const Basis> basis, Levels levels = {});

  [[nodiscard]] const Basis& basis() const { return *basis_; }
  [[nodiscard]] const std::shared_ptr<const Basis>& shared_basis() const { return basis_; }
  [[nodiscard]] const Levels& levels() const { return levels_; }
  [[nodiscard]] std::optional<std::size_t> find_level(std::size_t variable,
                                                      const std::string& level) const;
  /// Also takes another spelling of the same value, unless the levels tell spellings apart.
  [[nodiscard]] std::optional<std::size_t> match_level(std::size_t variable,
                                                       const std::string& level) const;
  /// As it stands in a column's name: numbers are plain, unless that would confuse two levels.
  [[nodiscard]] std::string shown_level(std::size_t variable, std::size_t index) const;

  [[nodiscard]] std::size_t width_of(std::size_t variable) const;
  /// Within a term the first variable changes fastest.
  [[nodiscard]] std::size_t term_start(std::size_t term) const { return term_starts_[term]; }
  [[nodiscard]] std::size_t term_of(std::size_t column) const;
  [[nodiscard]] std::size_t response_start() const { return term_starts_.back(); }
  [[nodiscard]] std::size_t width() const { return response_start() + basis_->responses.size(); }
  [[nodiscard]] std::string column_name(std::size_t column) const;

  /// With the levels of both.
  [[nodiscard]] Layout with(const Levels& more) const;

  /// Leaves out reference levels as R's treatment contrasts do.
  [[nodiscard]] Selection select() const;
  [[nodiscard]] std::size_t reference_level(std::size_t variable) const;

 private:
  /// Calls visit(variable, index) for each factor of a column of `term`.
  template <class Visit>
  void for_each_factor(std::size_t term, std::size_t column, Visit visit) const;
  [[nodiscard]] std::string factor_name(std::size_t variable, std::size_t index) const;

  std::shared_ptr<const Basis> basis_;
  Levels levels_;
  std::vector<std::unordered_map<std::string, std::size_t>> level_indices_;
  /// By level_value(), where that is not the level itself. Null if two levels have one value.
  std::vector<std::optional<std::unordered_map<std::string, std::size_t>>> value_indices_;
  std::vector<std::size_t> term_starts_;
};

}  // namespace suitei::regression::detail
