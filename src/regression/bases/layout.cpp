#include "regression/bases/layout.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <set>
#include <utility>

#include "base/text.h"

namespace suitei::regression::detail {
namespace {

// Numbers by value, then text by code point.
void sort_levels(std::vector<std::string>& levels) {
  std::set<std::pair<double, std::string>> sorted;
  for (std::string& level : levels) {
    const double key = level_number(level).value_or(std::numeric_limits<double>::infinity());
    sorted.emplace(key, std::move(level));
  }
  levels.clear();
  for (const auto& entry : sorted) levels.push_back(entry.second);
}

std::string factor_name(const Variable& variable, std::size_t index,
                        const std::vector<std::string>& levels) {
  if (variable.is_category) return fmt::format("{}[{}]", variable.stem, levels[index]);
  return variable.expansion ? variable.expansion->name(index) : variable.label;
}

void multiply_by_factor(Monomial& monomial, const Variable& variable, std::size_t index,
                        const std::vector<std::string>& levels) {
  if (variable.power > 0) {
    monomial[variable.base] += variable.power * static_cast<unsigned>(index + 1);
  } else {
    ++monomial[factor_name(variable, index, levels)];
  }
}

// A category needs no column for its reference level if the rest of the term is already spanned.
bool rest_is_spanned(const Basis& basis, std::size_t term, std::size_t variable) {
  Term rest = basis.terms[term];
  std::erase(rest, variable);
  return rest.empty() ||
         std::ranges::any_of(std::span(basis.terms).first(term), [&](const Term& earlier) {
           return std::ranges::includes(earlier, rest);
         });
}

}  // namespace

std::optional<double> level_number(std::string_view level) {
  double value = 0;
  const char* const end = level.data() + level.size();
  const auto [stop, error] = std::from_chars(level.data(), end, value);
  if (error != std::errc() || stop != end || !std::isfinite(value)) return std::nullopt;
  return value;
}

std::string level_name(std::string_view text) {
  text = io::trim_cell(text);
  // Longer codes, and ones like 12E3, would lose their identity as numbers.
  if (text.size() <= 15 && text.find_first_of("eE") == std::string_view::npos) {
    if (const auto number = level_number(text)) return fmt::format("{}", *number + 0.0);
  }
  return io::compose(text);
}

Layout::Layout(std::shared_ptr<const Basis> basis, Levels levels)
    : basis_(std::move(basis)), levels_(std::move(levels)), term_starts_{0} {
  levels_.resize(basis_->variables.size());
  level_indices_.resize(levels_.size());
  std::string hint;
  std::size_t most_levels = 100;
  for (std::size_t variable = 0; variable < levels_.size(); ++variable) {
    sort_levels(levels_[variable]);
    auto& indices = level_indices_[variable];
    for (const std::string& level : levels_[variable]) indices.emplace(level, indices.size());
    if (indices.size() > most_levels) {
      most_levels = indices.size();
      hint = fmt::format(
          "column '{}' has {} categories or more; if it only identifies rows, leave it out",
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

std::string Layout::column_name(std::size_t column) const {
  if (column >= response_start()) return basis_->responses[column - response_start()].label;
  const std::size_t term =
      std::ranges::upper_bound(term_starts_, column) - term_starts_.begin() - 1;
  std::string name;
  for_each_factor(term, column, [&](std::size_t variable, std::size_t index) {
    if (!name.empty()) name += ':';
    name += factor_name(basis_->variables[variable], index, levels_[variable]);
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

std::vector<std::optional<std::size_t>> Layout::columns_in(const Layout& other) const {
  std::vector<std::optional<std::size_t>> columns;
  for (std::size_t term = 0; term < basis_->terms.size(); ++term) {
    for (std::size_t column = term_starts_[term]; column < term_starts_[term + 1]; ++column) {
      std::optional<std::size_t> target = other.term_starts_[term];
      std::size_t step = 1;
      for_each_factor(term, column, [&](std::size_t variable, std::size_t index) {
        const std::optional<std::size_t> there =
            levels_[variable].empty() ? index
                                      : other.find_level(variable, levels_[variable][index]);
        target = target && there ? std::optional(*target + *there * step) : std::nullopt;
        step *= other.width_of(variable);
      });
      columns.push_back(target);
    }
  }
  for (std::size_t column = other.response_start(); column < other.width(); ++column) {
    columns.emplace_back(column);
  }
  return columns;
}

std::size_t Layout::reference_level(std::size_t variable) const {
  const Variable& definition = basis_->variables[variable];
  if (!definition.reference) return 0;
  const auto found = find_level(variable, level_name(*definition.reference));
  if (!found) {
    refuse_formula(fmt::format("column '{}' has no category '{}' in the complete rows",
                               printable(definition.stem), printable(*definition.reference)));
  }
  return *found;
}

Selection Layout::select() const {
  Selection selection;
  if (basis_->intercept) selection = {{}, {"(Intercept)"}, {Monomial{}}};
  // Without an intercept, the first category stands in for it.
  bool constant_is_spanned = basis_->intercept;
  for (std::size_t term = 0; term < basis_->terms.size(); ++term) {
    std::set<std::pair<std::size_t, std::size_t>> references;
    for (const std::size_t variable : basis_->terms[term]) {
      if (levels_[variable].empty()) continue;
      if (std::exchange(constant_is_spanned, true) && rest_is_spanned(*basis_, term, variable)) {
        references.emplace(variable, reference_level(variable));
      }
    }
    for (std::size_t column = term_starts_[term]; column < term_starts_[term + 1]; ++column) {
      bool kept = true;
      Monomial monomial;
      for_each_factor(term, column, [&](std::size_t variable, std::size_t index) {
        kept = kept && !references.contains({variable, index});
        multiply_by_factor(monomial, basis_->variables[variable], index, levels_[variable]);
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
