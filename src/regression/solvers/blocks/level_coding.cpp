#include "regression/solvers/blocks/level_coding.h"

#include <algorithm>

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

  // The product of the chosen columns is the sum over the other categories of an earlier term.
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

  // Adds each column of `term` that agrees with `choice`, but for one.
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

}  // namespace

std::optional<std::vector<TermSum>> express_columns(const Layout& layout,
                                                    const Selection& selection) {
  return ContrastWriter(layout, selection).run();
}

}  // namespace suitei::regression::detail
