// Faults that users meet in other regression tools, each on a tiny table.

#include "regression/fixtures.h"

namespace suitei::regression {
namespace {

const Numbers five_x = {1, 2, 3, 4, 5};
const Numbers five_y = {1.1, 1.9, 3.2, 3.9, 5.1};
const FitOptions by_evidence{.prior = {.scale = PriorScale::evidence}};
const FitOptions by_ard{.prior = {.scale = PriorScale::ard}};

Model fit_line(const FitOptions& options = {}, const Numbers& x = five_x,
               const Numbers& y = five_y) {
  return fit(Columns{{"x", x}, {"y", y}}, "y ~ x", options);
}

Model fit_weighted(std::string Formula::* kind, const Numbers& weights,
                   const FitOptions& options = {}) {
  Formula formula("y ~ x");
  formula.*kind = "w";
  return fit(Columns{{"x", five_x}, {"y", five_y}, {"w", weights}}, formula, options);
}

TEST(Pitfall, BatchesGiveTheSameFitInAnyOrder) {
  const Columns head{{"x", {1, 2}}, {"y", {1.1, 1.9}}};
  const Columns tail{{"x", {3, 4, 5}}, {"y", {3.2, 3.9, 5.1}}};
  const Model first = fit(head, "y ~ x", by_ml);
  const Model second = fit(tail, "y ~ x", by_ml);
  for (const Model& model :
       {first.update(tail), second.update(head), first.merge(second), second.merge(first)}) {
    EXPECT_TRUE(agree(model.coefficients(), {0.04, 1}, 13));
  }
}

TEST(Pitfall, UncertaintyIsSmallestAtTheDataNotTheOrigin) {
  const Numbers far = mapped(five_x, 1, 1000);
  EXPECT_TRUE(agree(predict_at(fit_line({}, far), {1003}).sd, predict_at(fit_line(), {3}).sd, 12));
  // With three degrees of freedom the sd is root three times the scale.
  EXPECT_NEAR(predict_at(fit_line({.prior = {.ridge = 0}}, far), {1003}).sd[0] / std::sqrt(3),
              0.169706, 1e-6);
}

TEST(Pitfall, UnseenWeightKeepsItsPriorVariance) {
  const Columns data{{"a", {1, 0}}, {"b", {0, 1}}, {"c", {0, 0}}, {"y", {1, 2}}};
  for (const auto noise : {std::optional<double>(1), std::optional<double>()}) {
    const Model model =
        fit(data, "y ~ . - 1", {.prior = {.weight_precision = {4}, .noise_sd = noise}});
    EXPECT_NEAR(model.covariance()[8], 0.25, 1e-12);
  }
}

TEST(Pitfall, PrecisionWeightsAreRelativeAndFrequenciesCount) {
  const Numbers plain = predict_at(fit_line(), {6}).sd;
  for (const double weight : {10.0, 0.2}) {
    const Model model = fit_weighted(&Formula::precision_weights, Numbers(5, weight));
    EXPECT_TRUE(
        agree(model.predict(Columns{{"x", {6}}, {"w", {weight}}}).responses[0].sd, plain, 12));
  }
  const Model counted = fit_weighted(&Formula::frequency_weights, Numbers(5, 10));
  EXPECT_EQ(counted.summary().observations, 50);
  EXPECT_LT(predict_at(counted, {6}).mean_sd[0], predict_at(fit_line(), {6}).mean_sd[0] / 3);
}

TEST(Pitfall, FrequenciesActAsRepeatedRows) {
  for (const FitOptions& options : {by_ml, FitOptions{}, by_ard}) {
    const auto weighted =
        report_of(fit_weighted(&Formula::frequency_weights, {2, 1, 0, 1, 1}, options));
    const auto repeated = report_of(fit_line(options, {1, 1, 2, 4, 5}, {1.1, 1.1, 1.9, 3.9, 5.1}));
    EXPECT_TRUE(agree(weighted.coefficients, repeated.coefficients, 12));
    EXPECT_TRUE(agree(weighted.standard_errors, repeated.standard_errors, 12));
  }
  EXPECT_THAT(
      error_from([] { return fit_weighted(&Formula::frequency_weights, {1, -2, 1, 1, 1}); }),
      HasSubstr("row 1 (counting from 0): the weight in column 'w' is -2"));
}

TEST(Pitfall, ResponseInTheMillionsScalesTheFit) {
  const auto plain = report_of(fit_line());
  const auto large = report_of(fit_line({}, five_x, mapped(five_y, 1e6)));
  EXPECT_TRUE(agree(large.coefficients, mapped(plain.coefficients, 1e6), 11));
  EXPECT_TRUE(agree(large.standard_errors, mapped(plain.standard_errors, 1e6), 11));
}

TEST(Pitfall, PruningIgnoresUnits) {
  const auto report = report_of(fit_line(by_ard, mapped(five_x, 1000)));
  EXPECT_NEAR(report.coefficients[1], 0.001, 5e-6);
  EXPECT_TRUE(report.pruned_terms.empty());
}

TEST(Pitfall, EvidenceNeedsNoStartingPoint) {
  // The peak is at 1e4 * (1 - 1 / F), F being the classical statistic, 10 / 0.024.
  EXPECT_NEAR(fit_line(by_evidence, five_x, mapped(five_y, 1e4)).coefficients()[1], 9976, 1e-3);
}

TEST(Pitfall, ConstantResponseIsAnExactFit) {
  for (const FitOptions& options :
       {by_ml, FitOptions{Estimate::map}, FitOptions{}, by_evidence, by_ard}) {
    const Model model = fit_line(options, five_x, Numbers(5, 7));
    EXPECT_THAT(predict_at(model, {6}).mean, ElementsAre(7));
    EXPECT_THAT(predict_at(model, {6}).sd, ElementsAre(0));
    EXPECT_THAT(codes_of(model.warnings()), ElementsAre("exact_fit"));
  }
}

TEST(Pitfall, PredictionSurvivesPruning) {
  EXPECT_NEAR(fit_line(by_ard, five_x, mapped(five_y, 1e-3)).coefficients()[1], 1e-3, 5e-6);
  const Model model = fit_line(by_ard, five_x, {1, -1, 0.5, -1, 1.1});
  EXPECT_THAT(report_of(model).pruned_terms, ElementsAre("x"));
  EXPECT_THAT(model.covariance(), ElementsAre(testing::Gt(0), 0, 0, 0));
  EXPECT_GT(predict_at(model, {6}).sd[0], 1);
}

TEST(Pitfall, EvidenceIsTheNormalisedDensity) {
  const Model model = fit(Columns{{"x", five_x}, {"y", five_y}}, "y ~ x - 1",
                          {.prior = {.weight_precision = {1}, .noise_sd = 1}});
  EXPECT_NEAR(report_of(model).log_evidence, -7.145939940, 1e-9);
}

TEST(Pitfall, ReportedScaleBelongsToTheCoefficients) {
  const auto report = report_of(fit_line(by_evidence));
  const double variance_of_x = 2;
  const Model ridge =
      fit_line({.prior = {.ridge = variance_of_x / std::pow(report.prior_scale, 2)}});
  EXPECT_TRUE(agree(report.coefficients, ridge.coefficients(), 12));
  EXPECT_TRUE(agree({report.log_evidence}, {report_of(ridge).log_evidence}, 12));
}

TEST(Pitfall, SeveralResponsesEqualTheirSeparateFits) {
  const Numbers other = {3, -1, 4, 1, 5};
  const Columns data{{"x", five_x}, {"y", five_y}, {"z", other}};
  for (const FitOptions& options :
       {by_ml, FitOptions{}, by_ard, FitOptions{.prior = {.weight_precision = {1}}}}) {
    const Model all = fit(data, "cbind(y, I(2*y), z) ~ x", options);
    std::size_t response = 0;
    for (const Numbers& y : {five_y, mapped(five_y, 2), other}) {
      EXPECT_TRUE(
          agree(all.coefficients(response), fit_line(options, five_x, y).coefficients(), 12));
      EXPECT_TRUE(agree(all.covariance(response++), fit_line(options, five_x, y).covariance(), 12));
    }
  }
}

TEST(Pitfall, RankIgnoresUnits) {
  const Columns data{{"a", mapped(five_x, 1e7)}, {"b", {0, 1, 0, 1, 1}}, {"y", {1, 7, 3, 9, 10}}};
  EXPECT_TRUE(agree(fit(data, "y ~ .", by_ml).coefficients(), {0, 1e-7, 5}, 14));
}

TEST(Pitfall, StandardErrorsAndTestsAreGiven) {
  const auto report = report_of(fit_line(by_ml));
  EXPECT_TRUE(agree(report.standard_errors, {0.162481, 0.048990}, 5));
  EXPECT_NEAR(report.p_values[1], 0.000257, 1e-6);
  EXPECT_NEAR(report.f_p_value, report.p_values[1], 1e-15);
}

TEST(Pitfall, BothIntervalsAreNamed) {
  const Prediction p = predict_at(fit_line(by_ml), {6});
  EXPECT_TRUE(agree({p.mean_lower[0], p.mean_upper[0], p.lower[0], p.upper[0]},
                    {5.522914, 6.557086, 5.325543, 6.754457}, 6));
}

TEST(Pitfall, PredictionUsesTheNewRowsWeightOrSaysSo) {
  const Model model =
      fit_weighted(&Formula::precision_weights, {1, 1.0 / 2, 1.0 / 3, 1.0 / 4, 1.0 / 5}, by_ml);
  const Prediction p = model.predict(Columns{{"x", {6}}, {"w", {1.0 / 6}}}).responses[0];
  EXPECT_TRUE(agree({p.lower[0], p.upper[0]}, {5.053337, 6.960717}, 6));
  EXPECT_THAT(codes_of(model.predict(Columns{{"x", {6}}}).warnings), ElementsAre("assumed_weight"));
}

TEST(Pitfall, FullSetOfDummiesNamesTheDependentOne) {
  const Columns data{{"a", {1, 1, 0, 0}}, {"b", {0, 0, 1, 1}}, {"y", {1, 2, 4, 5}}};
  const Summary summary = fit(data, "y ~ b + a", by_ml).summary();
  EXPECT_THAT(summary.dropped_terms, ElementsAre("a"));
  EXPECT_DOUBLE_EQ(summary.responses[0].coefficients[1], 3);
  EXPECT_TRUE(std::isnan(summary.responses[0].p_values[2]));
}

TEST(Pitfall, OnlyInestimablePredictionsAreFlagged) {
  const Model model =
      fit(Columns{{"x", five_x}, {"z", mapped(five_x, 2)}, {"y", five_y}}, "y ~ .", by_ml);
  const Predictions predictions = model.predict(Columns{{"x", {6, 6}}, {"z", {12, 0}}});
  EXPECT_NEAR(predictions.responses[0].mean[0], 6.04, 1e-13);
  EXPECT_THAT(predictions.flags, ElementsAre(RowFlag::none, RowFlag::not_estimable));
}

TEST(Pitfall, TimestampKeepsItsSlope) {
  for (const double offset : {1.7e9, 1.7e12}) {
    EXPECT_NEAR(fit_line(by_ml, mapped(five_x, 1, offset)).coefficients()[1], 1, 1e-14);
  }
}

TEST(Pitfall, CubicOnRawPowersIsExact) {
  const Columns data{{"x", {1000, 1001, 1002, 1003, 1004, 1005}}, {"y", {-8, -1, 0, 1, 8, 27}}};
  for (const FitOptions& options : {by_ml, FitOptions{}}) {
    const auto report = report_of(fit(data, "y ~ poly(x, 3)", options));
    EXPECT_TRUE(agree(report.coefficients, {-1006012008, 3012012, -3006, 1}, 14));
    EXPECT_EQ(report.residual_sd, 0);
  }
}

TEST(Pitfall, ConstantColumnIsReportedAndKeepsItsPlace) {
  for (const FitOptions& options : {by_ml, FitOptions{}, by_ard}) {
    const Model model =
        fit(Columns{{"c", Numbers(5, 2)}, {"x", five_x}, {"y", five_y}}, "y ~ .", options);
    EXPECT_THAT(model.terms(), ElementsAre("(Intercept)", "c", "x"));
    EXPECT_THAT(codes_of(model.warnings()), ElementsAre("constant_terms"));
    EXPECT_TRUE(agree(model.predict(Columns{{"x", {6}}, {"c", {2}}}).responses[0].upper,
                      predict_at(fit_line(options), {6}).upper, 12));
  }
}

TEST(Pitfall, BothKindsOfRSquaredAreLabelled) {
  const Summary summary =
      fit(Columns{{"x", five_x}, {"y", mapped(five_y, 1, 10)}}, "y ~ 0 + x", by_ml).summary();
  EXPECT_THAT(summary.to_text(), HasSubstr("0.893395 uncentred, -8.10542 centred"));
}

TEST(Pitfall, RidgeLeavesTheInterceptAlone) {
  EXPECT_TRUE(
      agree(fit_line({.prior = {.ridge = 1}}, five_x, mapped(five_y, 1, 100)).coefficients(),
            {100.312727, 10.0 / 11}, 8));
}

TEST(Pitfall, MissingValuesAreCountedOrKeepTheirPlace) {
  const Predictions predictions = fit_line(by_ml).predict(Columns{{"x", {1, NAN, 3}}});
  EXPECT_THAT(predictions.responses[0].mean,
              ElementsAre(testing::DoubleNear(1.04, 1e-13), testing::IsNan(),
                          testing::DoubleNear(3.04, 1e-13)));
  EXPECT_EQ(predictions.flags[1], RowFlag::missing);
  const Summary summary = fit_line(by_ml, five_x, {1.1, 1.9, NAN, 3.9, 5.1}).summary();
  EXPECT_EQ(summary.rows, 4);
  EXPECT_EQ(summary.dropped_rows, 1);
}

}  // namespace
}  // namespace suitei::regression
