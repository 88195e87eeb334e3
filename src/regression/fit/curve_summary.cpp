// What a summary says about smooths.

#include <algorithm>
#include <set>

#include "regression/fit/fitted.h"

namespace suitei::regression::detail {
namespace {

// A curve that is one cell's is named by that cell's levels.
CurveSummary name_curve(const Layout& layout, const BlockDesign::Curve& curve) {
  const Basis& basis = layout.basis();
  CurveSummary result;
  std::size_t rest = curve.cell.value_or(0);
  for (const std::size_t index : basis.terms[curve.term]) {
    const Variable& variable = basis.variables[index];
    if (!result.term.empty()) result.term += ':';
    if (variable.is_smooth()) result.knots = variable.expansion->second_block + 1;
    if (variable.is_category && curve.cell) {
      result.term +=
          variable.stem + '[' + layout.shown_level(index, rest % layout.width_of(index)) + ']';
      rest /= layout.width_of(index);
    } else {
      result.term += variable.label;
    }
  }
  return result;
}

}  // namespace

std::vector<CurveSummary> describe_curves(const Layout& layout, const SparsePosterior& posterior) {
  std::vector<CurveSummary> result;
  for (const BlockDesign::Curve& curve : posterior.design().curves) {
    result.push_back(name_curve(layout, curve));
    result.back().effective_df = posterior.effective_df(curve);
  }
  return result;
}

void count_curves(Fitted& fitted) {
  Summary& summary = fitted.summary;
  summary.is_in_curve.assign(summary.terms.size(), false);
  if (!fitted.estimates.design) return;
  std::set<std::size_t> terms;
  for (const BlockDesign::Curve& curve : fitted.estimates.design->curves) terms.insert(curve.term);
  const std::vector<std::size_t>& columns = fitted.selection.columns;
  for (std::size_t term = summary.terms.size() - columns.size(); const std::size_t column : columns)
    summary.is_in_curve[term++] = terms.contains(fitted.layout().term_of(column));
  if (terms.empty() || fitted.layout().basis().facts.smooths_are_plain_terms) return;

  // Several responses share one figure, which is that of the roughest.
  double in_curves = 0;
  for (std::size_t response = 0; response < fitted.responses.size(); ++response) {
    const SparsePosterior* posterior = fitted.estimates.sparse(response);
    if (posterior == nullptr) continue;
    double sum = 0;
    for (const BlockDesign::Curve& curve : posterior->design().curves)
      sum += posterior->effective_df(curve);
    in_curves = std::max(in_curves, sum);
  }
  double others = fitted.absorption ? static_cast<double>(fitted.absorption->rank) : 0;
  for (std::size_t term = 0; term < summary.terms.size(); ++term)
    others += summary.is_in_curve[term] || fitted.is_dropped(0, term) ? 0 : 1;
  summary.residual_df = std::max(summary.residual_df, summary.observations - others - in_curves);
}

}  // namespace suitei::regression::detail
