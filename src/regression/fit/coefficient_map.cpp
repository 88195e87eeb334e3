#include "regression/fit/coefficient_map.h"

#include <algorithm>
#include <cstdint>

namespace suitei::regression::detail {

CoefficientMap::CoefficientMap(const Totals& totals, const Selection& selection,
                               const LevelCoding& coding, std::span<const DoubleDouble> centres,
                               const BlockDesign* design)
    : coefficients_(selection.names.size()),
      dense_terms_(centres.size()),
      has_effects_(coding.is_sparse()) {
  // The fit's height where every raw term is zero.
  Combination height;
  if (coding.dense.has_intercept()) height.push_back({0, 1});
  const std::size_t first = selection.has_intercept() ? 1 : 0;
  for (auto place = static_cast<std::uint32_t>(height.size());
       const std::size_t column : coding.dense.columns) {
    const auto found = std::ranges::lower_bound(selection.columns, column);
    coefficients_[first + (found - selection.columns.begin())] = {{{place, 1}}, {}, place};
    height.push_back({place, -centres[place]});
    ++place;
  }
  for (const auto& [term, count] : coding.constant) {
    for (const auto& [place, factor] : height)
      coefficients_[term].terms.push_back({place, factor * count});
  }
  if (has_effects_) add_levels(totals, coding, *design);
}

void CoefficientMap::add_levels(const Totals& totals, const LevelCoding& coding,
                                const BlockDesign& design) {
  for (std::size_t column = 0; column < coding.columns.size(); ++column) {
    const Site site = locate(*totals.scheme, totals.layout, column);
    const auto factor = std::ranges::find_if(design.grouped, [&](const GroupedTerm& each) {
      return !each.group && each.grouping == site.grouping;
    });
    if (factor == design.grouped.end()) continue;
    for (std::size_t place = 0; place < factor->columns.size(); ++place) {
      for (const auto& [index, multiple] : factor->columns[place]) {
        if (factor->numbers[index] != site.number) continue;
        for (const auto& [term, count] : coding.columns[column])
          factor->add_effect(site.cell, place, multiple.high * count, coefficients_[term].effects);
      }
    }
  }
}

LinearForms CoefficientMap::zeros(std::size_t count) const {
  return {WideMatrix(dense_terms_, count), std::vector<SparseVector>(has_effects_ ? count : 0)};
}

void CoefficientMap::add(std::size_t term, double multiple, std::size_t form,
                         LinearForms& forms) const {
  for (const auto& [place, factor] : coefficients_[term].terms)
    forms.terms[place].set(form, forms.terms[place][form] + factor * multiple);
  for (const auto& [column, value] : coefficients_[term].effects)
    forms.effects[form].push_back({column, value * multiple});
}

LinearForms CoefficientMap::forms(std::size_t first, std::size_t count) const {
  LinearForms result = zeros(count);
  for (std::size_t form = 0; form < count; ++form) add(first + form, 1, form, result);
  return result;
}

LinearForms CoefficientMap::forms_of(std::span<const std::size_t> terms) const {
  LinearForms result = zeros(terms.size());
  for (std::size_t form = 0; form < terms.size(); ++form) add(terms[form], 1, form, result);
  return result;
}

LinearForms CoefficientMap::combinations(std::span<const std::vector<double>> multiples) const {
  LinearForms result = zeros(multiples.size());
  for (std::size_t form = 0; form < multiples.size(); ++form) {
    for (std::size_t term = 0; term < coefficients_.size(); ++term) {
      if (multiples[form][term] != 0) add(term, multiples[form][term], form, result);
    }
  }
  return result;
}

std::vector<double> CoefficientMap::means(const Posterior& posterior) const {
  constexpr std::size_t batch = 64;
  std::vector<double> result;
  while (result.size() < coefficients_.size()) {
    const std::size_t count = std::min(batch, coefficients_.size() - result.size());
    const WideMatrix found = posterior.means(forms(result.size(), count));
    result.insert(result.end(), found.high[0], found.high[0] + count);
  }
  return result;
}

}  // namespace suitei::regression::detail
