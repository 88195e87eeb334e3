#include "regression/solvers/blocks/level_coding.h"

#include <algorithm>
#include <optional>
#include <span>

namespace suitei::regression::detail {
namespace {

// For each variable of a term, which of its columns.
using ColumnChoice = std::map<std::size_t, std::size_t>;

class ContrastWriter {
 public:
  ContrastWriter(const Layout& layout, const Selection& selection)
      : layout_(layout), basis_(layout.basis()), sums_(layout.response_start()) {
    for (std::size_t term = basis_.intercept ? 1 : 0; const std::size_t column : selection.columns)
      sums_[column] = {{term++, 1}};
  }

  std::optional<std::vector<TermSum>> run() && {
    for (std::size_t column = 0; column < sums_.size(); ++column) {
      if (!express(column)) return std::nullopt;
    }
    return std::move(sums_);
  }

 private:
  bool express(std::size_t column) {
    if (!sums_[column].empty()) return true;
    const std::size_t term = layout_.term_of(column);
    ColumnChoice choice;
    for (std::size_t rest = column - layout_.term_start(term);
         const std::size_t variable : basis_.terms[term]) {
      choice[variable] = rest % layout_.width_of(variable);
      rest /= layout_.width_of(variable);
    }
    const std::size_t reference =
        *std::ranges::find_if(basis_.contrasted[term], [&](std::size_t variable) {
          return choice[variable] == layout_.reference_level(variable);
        });
    choice.erase(reference);
    TermSum sum;
    if (!add_rest(choice, term, sum) || !add_matching(choice, term, column, -1, sum)) return false;
    sums_[column] = std::move(sum);
    return true;
  }

  // Adds the product of the chosen columns: the intercept if there are none, or else an earlier
  // term summed over its other categories.
  bool add_rest(const ColumnChoice& choice, std::size_t before, TermSum& sum) {
    if (choice.empty() && basis_.intercept) {
      sum[0] += 1;
      return true;
    }
    for (std::size_t term = 0; term < before; ++term) {
      const Term& variables = basis_.terms[term];
      const auto is_chosen = [&](std::size_t variable) { return choice.contains(variable); };
      if (std::ranges::count_if(variables, is_chosen) == std::ssize(choice) &&
          std::ranges::all_of(variables, [&](std::size_t variable) {
            return is_chosen(variable) || basis_.variables[variable].is_category;
          })) {
        return add_matching(choice, term, SIZE_MAX, 1, sum);
      }
    }
    return false;
  }

  // Adds each column of `term` that agrees with `choice`, except the `skipped` one.
  bool add_matching(const ColumnChoice& choice, std::size_t term, std::size_t skipped, double sign,
                    TermSum& sum) {
    std::vector<std::size_t> columns = {layout_.term_start(term)};
    for (std::size_t step = 1; const std::size_t variable : basis_.terms[term]) {
      std::vector<std::size_t> more;
      for (std::size_t index = 0; index < layout_.width_of(variable); ++index) {
        if (choice.contains(variable) && choice.at(variable) != index) continue;
        for (const std::size_t column : columns) more.push_back(column + index * step);
      }
      columns = std::move(more);
      step *= layout_.width_of(variable);
    }
    std::erase(columns, skipped);
    for (const std::size_t column : columns) {
      if (!express(column)) return false;
      for (const auto& [selected, factor] : sums_[column]) sum[selected] += sign * factor;
    }
    return true;
  }

  const Layout& layout_;
  const Basis& basis_;
  std::vector<TermSum> sums_;
};

Selection without_levels(const Totals& totals, const Selection& selection) {
  const std::size_t first = selection.names.size() - selection.columns.size();
  Selection result;
  for (std::size_t term = 0; term < selection.names.size(); ++term) {
    if (term >= first) {
      const std::size_t column = selection.columns[term - first];
      if (totals.scheme->terms[totals.layout.term_of(column)].grouping) continue;
      result.columns.push_back(column);
    }
    result.names.push_back(selection.names[term]);
    result.monomials.push_back(selection.monomials[term]);
  }
  return result;
}

// The column of ones: the intercept, or else all the cells of a term that is only categories.
TermSum constant_column(const Layout& layout, std::span<const TermSum> sums) {
  const Basis& basis = layout.basis();
  if (basis.intercept) return {{0, 1}};
  TermSum result;
  for (std::size_t term = 0; !sums.empty() && result.empty() && term < basis.terms.size(); ++term) {
    if (!std::ranges::all_of(basis.terms[term],
                             [&](std::size_t index) { return basis.variables[index].is_category; }))
      continue;
    for (std::size_t column = layout.term_start(term); column < layout.term_start(term + 1);
         ++column) {
      for (const auto& [selected, count] : sums[column]) result[selected] += count;
    }
  }
  return result;
}

}  // namespace

LevelCoding::LevelCoding(const Totals& totals, const Selection& selection, bool wants_sparse) {
  const bool has_levels = std::ranges::any_of(
      totals.scheme->terms, [](const auto& place) { return place.grouping.has_value(); });
  if (wants_sparse && has_levels && !totals.layout.basis().absorbs)
    columns = ContrastWriter(totals.layout, selection).run().value_or(std::vector<TermSum>());
  dense = is_sparse() ? without_levels(totals, selection) : selection;
  constant = constant_column(totals.layout, columns);
  if (constant.empty() || dense.has_intercept()) return;
  dense.names.insert(dense.names.begin(), "(Intercept)");
  dense.monomials.insert(dense.monomials.begin(), Monomial());
}

}  // namespace suitei::regression::detail
