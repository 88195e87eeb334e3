#include "report/regression_json.h"

#include <cmath>
#include <string>

namespace suitei::regression {
namespace {

template <class Item, class Convert>
io::Json json_list(const std::vector<Item>& items, Convert convert) {
  io::Json list = io::Json::array();
  for (const Item& item : items) list.push_back(convert(item));
  return list;
}

// `subject` is the key of what was tested.
io::Json tests_json(const std::vector<TermTest>& tests, const char* subject) {
  return json_list(tests, [&](const TermTest& test) -> io::Json {
    return {{subject, test.term},
            {"df", test.df},
            {"f_statistic", test.f_statistic},
            {"p_value", test.p_value},
            {"denominator_df", test.denominator_df}};
  });
}

io::Json group_json(const GroupSummary& term) {
  return {{"group", term.group},
          {"term", term.term},
          {"sd", term.sd},
          {"correlations", term.correlations},
          {"levels", term.levels},
          {"effects", term.effects},
          {"standard_errors", term.standard_errors},
          {"lower", term.lower},
          {"upper", term.upper}};
}

io::Json curve_json(const CurveSummary& curve) {
  return {{"term", curve.term}, {"knots", curve.knots}, {"effective_df", curve.effective_df}};
}

io::Json absorbed_json(const AbsorbedFactor& factor) {
  return {{"group", factor.group}, {"levels", factor.levels}};
}

io::Json response_json(const ResponseSummary& fit) {
  return {{"response", fit.response},
          {"coefficients", fit.coefficients},
          {"standard_errors", fit.standard_errors},
          {"lower", fit.lower},
          {"upper", fit.upper},
          {"t_values", fit.t_values},
          {"p_values", fit.p_values},
          {"coefficient_df", fit.coefficient_df},
          {"noise", suitei::to_string(fit.noise)},
          {"noise_covariates", fit.noise_covariates},
          {"noise_sd", fit.noise_sd},
          {"residual_sd", fit.residual_sd},
          {"r_squared", fit.r_squared},
          {"r_squared_centred", fit.r_squared_centred},
          {"r_squared_uncentred", fit.r_squared_uncentred},
          {"adjusted_r_squared", fit.adjusted_r_squared},
          {"f_statistic", fit.f_statistic},
          {"f_p_value", fit.f_p_value},
          {"log_likelihood", fit.log_likelihood},
          {"log_evidence", fit.log_evidence},
          {"noise_shape", fit.noise_shape},
          {"noise_rate", fit.noise_rate},
          {"prior_scale", fit.prior_scale},
          {"pruned_terms", fit.pruned_terms},
          {"aic", fit.aic},
          {"bic", fit.bic},
          {"term_tests", tests_json(fit.term_tests, "term")},
          {"deviance", fit.deviance},
          {"r_squared_within", fit.r_squared_within},
          {"groups", json_list(fit.groups, group_json)},
          {"curves", json_list(fit.curves, curve_json)}};
}

io::Json text_or_null(const std::string& text) {
  return text.empty() ? io::Json() : io::Json(text);
}

io::Json ratios_json(const Summary& summary) {
  if (summary.ratio.empty()) return {};
  const auto exps = [](const std::vector<double>& logs) {
    return json_list(logs, [](double log) { return std::exp(log); });
  };
  const ResponseSummary& fit = summary.responses[0];
  return {{"kind", summary.ratio},
          {"estimates", exps(fit.coefficients)},
          {"lower", exps(fit.lower)},
          {"upper", exps(fit.upper)}};
}

io::Json family_json(const Summary& summary) {
  io::Json parameters = io::Json::object();
  for (const auto& [name, value] : summary.family_parameters) parameters[name] = value;
  const auto suggested = summary.suggested_family;
  return {{"family", suitei::to_string(summary.family)},
          {"family_parameters", parameters},
          {"outcomes", summary.outcomes},
          {"overdispersed", text_or_null(summary.overdispersed)},
          {"sampled", summary.is_sampled},
          {"suggested_family", suggested ? io::Json(suitei::to_string(*suggested)) : io::Json()},
          {"ratios", ratios_json(summary)}};
}

io::Json candidate_json(const Candidate& candidate) {
  return {{"formula", candidate.formula},
          {"terms", candidate.model.terms()},
          {"log_evidence", candidate.log_evidence},
          {"probability", candidate.probability},
          {"loo_rmse", candidate.loo_rmse},
          {"aic", candidate.aic},
          {"bic", candidate.bic}};
}

io::Json contrast_json(const Contrast& contrast) {
  return {{"response", contrast.response},
          {"hypothesis", contrast.hypothesis},
          {"estimate", contrast.estimate},
          {"standard_error", contrast.standard_error},
          {"lower", contrast.lower},
          {"upper", contrast.upper},
          {"t_value", contrast.t_value},
          {"p_value", contrast.p_value},
          {"df", contrast.df}};
}

}  // namespace

io::Json as_json(const std::vector<Warning>& warnings) {
  return json_list(warnings, [](const Warning& warning) -> io::Json {
    return {{"code", warning.code}, {"message", warning.message}};
  });
}

io::Json as_json(const Summary& summary) {
  io::Json json{{"kind", "regression"},
                {"formula", summary.formula},
                {"estimate", to_string(summary.estimate)},
                {"prior", text_or_null(summary.prior)},
                {"rows", summary.rows},
                {"dropped_rows", summary.dropped_rows},
                {"observations", summary.observations},
                {"rank", summary.rank},
                {"residual_df", summary.residual_df},
                {"errors", text_or_null(summary.errors)},
                {"test_df", summary.test_df},
                {"level", summary.level},
                {"terms", summary.terms},
                {"dropped_terms", summary.dropped_terms},
                {"reml", summary.reml},
                {"absorbed", json_list(summary.absorbed, absorbed_json)}};
  json.update(family_json(summary));
  if (summary.responses.size() == 1) {
    json.update(response_json(summary.responses[0]));
  } else {
    json["responses"] = json_list(summary.responses, response_json);
  }
  json["warnings"] = as_json(summary.warnings);
  return json;
}

io::Json as_json(const Comparison& comparison) {
  return {{"rows", comparison.rows},
          {"dropped_rows", comparison.dropped_rows},
          {"candidates", json_list(comparison.candidates, candidate_json)},
          {"warnings", as_json(comparison.warnings)}};
}

io::Json as_json(const ContrastTests& tests) {
  return {{"formula", tests.formula},
          {"estimate", to_string(tests.estimate)},
          {"level", tests.level},
          {"test_df", tests.test_df},
          {"contrasts", json_list(tests.contrasts, contrast_json)},
          {"joint", tests_json(tests.joint, "response")}};
}

std::string Summary::to_json() const { return io::to_text(as_json(*this)) + '\n'; }
std::string Comparison::to_json() const { return io::to_text(as_json(*this)) + '\n'; }
std::string ContrastTests::to_json() const { return io::to_text(as_json(*this)) + '\n'; }

}  // namespace suitei::regression
