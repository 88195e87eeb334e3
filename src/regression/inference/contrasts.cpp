#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "regression/inference/hypothesis.h"
#include "regression/inference/review.h"
#include "suitei/error.h"
#include "suitei/regression/check.h"

namespace suitei::regression {
namespace {

// The terms, then the columns of reference levels.
std::vector<std::string> testable_names(const Model& model) {
  std::vector<std::string> names = model.terms();
  std::set<std::string> known(names.begin(), names.end());
  const detail::Layout& layout = model.fitted().layout();
  for (std::size_t column = 0; column < layout.response_start(); ++column) {
    std::string name = layout.column_name(column);
    if (known.insert(name).second) names.push_back(std::move(name));
  }
  return names;
}

void test_response(const Model& model, std::size_t response, std::span<const std::string> texts,
                   std::span<const std::vector<double>> forms, ContrastTests& tests) {
  const detail::Fitted& fitted = model.fitted();
  const detail::Posterior& posterior = fitted.posterior(response);
  const bool is_ml = tests.estimate == Estimate::ml;
  detail::ErrorLaw law = detail::error_law(fitted, model.review(), response);
  const detail::Projection::Coverage coverage{tests.level,
                                              stats::two_sided_quantile(tests.level, law.df)};
  const bool has_own_dfs = is_ml && std::isinf(law.df);
  const detail::CoefficientMap& map = fitted.estimates.coefficients;
  const detail::LinearForms contrasts = map.combinations(forms);
  const detail::Projection projection = posterior.project(contrasts);
  const linalg::Matrix loadings =
      is_ml ? posterior.loadings(contrasts).values.transposed() : linalg::Matrix();
  const auto spreads =
      detail::spreads_of(posterior, model.review().noise_of(response), contrasts, coverage);
  const std::vector<double> weights = model.coefficients(response);
  std::vector<detail::Estimated> functions;
  for (std::size_t index = 0; index < forms.size(); ++index) {
    Contrast& contrast =
        tests.contrasts.emplace_back(Contrast{model.responses()[response], texts[index]});
    if (!projection.is_estimable(index)) continue;
    const double value = contrast.estimate = std::inner_product(
        weights.begin(), weights.end(), forms[index].begin(), forms[index].back());
    auto spread = spreads[index];
    if (is_ml) {
      contrast.df =
          has_own_dfs ? posterior.test_df(map.combinations(forms.subspan(index, 1)), 0) : law.df;
      functions.push_back({value, {loadings[index], loadings[index] + loadings.columns()}});
      spread.sd = law.standard_error(functions.back());
      spread.lower =
          -(spread.upper = stats::two_sided_quantile(tests.level, contrast.df) * spread.sd);
    }
    contrast.standard_error = spread.sd;
    contrast.lower = value + spread.lower;
    contrast.upper = value + spread.upper;
    if (!is_ml || !(spread.sd > 0)) continue;
    contrast.t_value = value / spread.sd;
    contrast.p_value = stats::two_sided_p_value(contrast.t_value, contrast.df);
  }
  if (!is_ml) return;
  if (has_own_dfs) law.df = posterior.test_df(contrasts, 0);
  tests.test_df = law.df;
  if (functions.size() < forms.size()) functions.clear();
  tests.joint.push_back(detail::wald_test(std::move(functions), 0, law));
  tests.joint.back().term = model.responses()[response];
}

}  // namespace

ContrastTests test_contrasts(const Model& model, const std::vector<std::string>& hypotheses,
                             double level) {
  detail::check_level(level);
  if (hypotheses.empty()) throw InvalidArgument("there is no hypothesis to test");
  if (model.options().estimate == Estimate::map) {
    throw InvalidArgument("a map model has no errors to test with", "fit by ml or bayes");
  }
  const std::vector<std::string> names = testable_names(model);
  std::vector<std::vector<double>> forms;
  for (const std::string& text : hypotheses) forms.push_back(detail::parse_hypothesis(text, names));
  ContrastTests tests{model.fitted().summary.formula, model.options().estimate, level, {}, {}};
  for (std::size_t response = 0; response < model.responses().size(); ++response) {
    test_response(model, response, hypotheses, forms, tests);
  }
  return tests;
}

}  // namespace suitei::regression
