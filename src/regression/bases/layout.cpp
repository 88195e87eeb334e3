#include "regression/bases/layout.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/text.h"

namespace suitei::regression::detail {

Layout::Layout(std::shared_ptr<const Basis> basis, Levels levels)
    : basis_(std::move(basis)), levels_(std::move(levels)), term_starts_{0} {
  levels_.resize(basis_->variables.size());
  level_indices_.resize(levels_.size());
  std::string hint;
  std::size_t most_levels = 100;
  for (std::size_t variable = 0; variable < levels_.size(); ++variable) {
    sort_levels(levels_[variable], basis_->variables[variable].order);
    auto& indices = level_indices_[variable];
    for (const std::string& level : levels_[variable]) indices.emplace(level, indices.size());
    auto& values = value_indices_.emplace_back(std::in_place);
    for (std::size_t index = 0; values && index < indices.size(); ++index) {
      const std::string value = level_value(levels_[variable][index]);
      if (value == levels_[variable][index]) continue;
      if (indices.contains(value) || !values->emplace(value, index).second) values.reset();
    }
    if (indices.size() > most_levels) {
      most_levels = indices.size();
      hint = fmt::format(
          "column '{0}' has {1} categories or more; if it only identifies rows, leave it out; "
          "otherwise write (1 | {0}), or absorb it as in y ~ x | {0}",
          printable(basis_->variables[variable].stem), most_levels);
    }
  }
  for (const Term& term : basis_->terms) {
    double columns = 1;
    for (const std::size_t variable : term) {
      columns *= static_cast<double>(width_of(variable));
      check_term_count(columns + static_cast<double>(width()), hint);
    }
    term_starts_.push_back(term_starts_.back() + static_cast<std::size_t>(columns));
  }
}

std::optional<std::size_t> Layout::find_level(std::size_t variable,
                                              const std::string& level) const {
  const auto found = level_indices_[variable].find(level);
  if (found == level_indices_[variable].end()) return std::nullopt;
  return found->second;
}

std::optional<std::size_t> Layout::match_level(std::size_t variable,
                                               const std::string& level) const {
  const auto exact = find_level(variable, level);
  const auto& values = value_indices_[variable];
  if (exact || !values) return exact;
  const std::string value = level_value(level);
  const auto found = values->find(value);
  if (found != values->end()) return found->second;
  // A long whole number is then named by the nearest double.
  if (const auto number = level_number(level); number && basis_->facts.levels_are_numbers) {
    return find_level(variable, fmt::format("{}", *number));
  }
  return find_level(variable, value);
}

std::string Layout::shown_level(std::size_t variable, std::size_t index) const {
  const std::string& level = levels_[variable][index];
  return value_indices_[variable] ? plain_level(level) : level;
}

std::string Layout::factor_name(std::size_t variable, std::size_t index) const {
  const Variable& definition = basis_->variables[variable];
  if (definition.is_category)
    return fmt::format("{}[{}]", definition.stem, shown_level(variable, index));
  if (definition.expansion) return definition.expansion->name(index);
  return definition.name.empty() ? definition.label : definition.name;
}

std::size_t Layout::width_of(std::size_t variable) const {
  const Variable& definition = basis_->variables[variable];
  if (definition.is_category) return levels_[variable].size();
  return definition.expansion ? definition.expansion->count : 1;
}

template <class Visit>
void Layout::for_each_factor(std::size_t term, std::size_t column, Visit visit) const {
  std::size_t rest = column - term_starts_[term];
  for (const std::size_t variable : basis_->terms[term]) {
    visit(variable, rest % width_of(variable));
    rest /= width_of(variable);
  }
}

std::size_t Layout::term_of(std::size_t column) const {
  return std::ranges::upper_bound(term_starts_, column) - term_starts_.begin() - 1;
}

std::string Layout::column_name(std::size_t column) const {
  if (column >= response_start()) return basis_->responses[column - response_start()].label;
  const std::size_t term = term_of(column);
  std::string name;
  for_each_factor(term, column, [&](std::size_t variable, std::size_t index) {
    if (!name.empty()) name += ':';
    name += factor_name(variable, index);
  });
  return name;
}

Layout Layout::with(const Levels& more) const {
  Levels both = levels_;
  for (std::size_t variable = 0; variable < both.size(); ++variable) {
    both[variable].insert(both[variable].end(), more[variable].begin(), more[variable].end());
  }
  return Layout(basis_, std::move(both));
}

std::size_t Layout::reference_level(std::size_t variable) const {
  const Variable& definition = basis_->variables[variable];
  if (!definition.reference) return 0;
  const auto found = match_level(variable, level_name(*definition.reference));
  if (!found) {
    refuse_formula(fmt::format("column '{}' has no category '{}' in the complete rows",
                               printable(definition.stem), printable(*definition.reference)));
  }
  return *found;
}

Selection Layout::select() const {
  Selection selection;
  if (basis_->intercept) selection = {{}, {"(Intercept)"}, {Monomial{}}};
  for (std::size_t term = 0; term < basis_->terms.size(); ++term) {
    std::set<std::pair<std::size_t, std::size_t>> references;
    for (const std::size_t variable : basis_->contrasted[term]) {
      references.emplace(variable, reference_level(variable));
    }
    for (std::size_t column = term_starts_[term]; column < term_starts_[term + 1]; ++column) {
      bool kept = true;
      Monomial monomial;
      for_each_factor(term, column, [&](std::size_t variable, std::size_t index) {
        kept = kept && !references.contains({variable, index});
        const Variable& factor = basis_->variables[variable];
        if (factor.power > 0) {
          monomial[factor.base] += factor.power * static_cast<unsigned>(index + 1);
        } else {
          ++monomial[factor_name(variable, index)];
        }
      });
      if (!kept) continue;
      selection.columns.push_back(column);
      selection.names.push_back(column_name(column));
      selection.monomials.push_back(std::move(monomial));
    }
  }
  return selection;
}

}  // namespace suitei::regression::detail
