#include "regression/statistics/scheme.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

namespace suitei::regression::detail {
namespace {

Term variables_of(const Basis& basis, Term term, bool categories) {
  std::erase_if(term, [&](std::size_t variable) {
    return basis.variables[variable].is_category != categories;
  });
  return term;
}

std::shared_ptr<const Basis> without_categories(const std::shared_ptr<const Basis>& basis) {
  if (std::ranges::none_of(basis->variables, &Variable::is_category)) return basis;
  auto result = std::make_shared<Basis>(*basis);
  result->terms.clear();
  std::set<Term> seen = {{}};
  const auto add = [&](const Term& term) {
    Term part = variables_of(*basis, term, false);
    if (seen.insert(part).second) result->terms.push_back(std::move(part));
  };
  std::ranges::for_each(basis->terms, add);
  for (const GroupTerm& group : basis->groups) std::ranges::for_each(group.terms, add);
  result->contrasted.assign(result->terms.size(), {});
  return result;
}

}  // namespace

Scheme::Scheme(const std::shared_ptr<const Basis>& basis) : numbers(without_categories(basis)) {
  std::map<Term, Indices> columns = {{{}, {ones(), ones() + 1}}};
  for (std::size_t index = 0; const Term& term : numbers.basis().terms) {
    columns[term] = {numbers.term_start(index), numbers.term_start(index + 1)};
    ++index;
  }
  const auto place = [&](const Term& factors, const std::vector<Term>& parts, bool is_fixed) {
    Place result;
    for (const Term& part : parts) {
      const auto [begin, end] = columns.at(variables_of(*basis, part, false));
      for (std::size_t number = begin; number < end; ++number) result.numbers.push_back(number);
    }
    if (factors.empty()) return result;
    result.grouping = std::ranges::find(groupings, factors, &Grouping::factors) - groupings.begin();
    if (result.grouping == groupings.size()) groupings.push_back({factors});
    Grouping& grouping = groupings[*result.grouping];
    grouping.is_complete = grouping.is_complete || is_fixed || factors.size() == 1;
    for (const std::size_t number : result.numbers) {
      if (grouping.place_of(number) == grouping.inner.size()) grouping.inner.push_back(number);
    }
    return result;
  };
  for (const Term& term : basis->terms)
    terms.push_back(place(variables_of(*basis, term, true), {term}, true));
  for (const GroupTerm& group : basis->groups)
    groups.push_back(place(group.factors, group.terms, false));
}

Site locate(const Scheme& scheme, const Layout& layout, std::size_t column) {
  if (column >= layout.response_start())
    return {scheme.numbers.response_start() + column - layout.response_start()};
  const std::size_t term = layout.term_of(column);
  // Among the categories, and among the others, the first still changes fastest.
  std::size_t rest = column - layout.term_start(term);
  std::array<std::size_t, 2> indices = {0, 0};
  std::array<std::size_t, 2> steps = {1, 1};
  for (const std::size_t variable : layout.basis().terms[term]) {
    const std::size_t kind = layout.basis().variables[variable].is_category ? 1 : 0;
    const std::size_t width = layout.width_of(variable);
    indices[kind] += rest % width * steps[kind];
    steps[kind] *= width;
    rest /= width;
  }
  const Scheme::Place& place = scheme.terms[term];
  return {place.numbers[indices[0]], place.grouping, static_cast<std::uint32_t>(indices[1])};
}

}  // namespace suitei::regression::detail
