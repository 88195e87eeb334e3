// A user's program for release 0.1.0: the common headers and those of regression. Never edit it.

#include <gtest/gtest.h>
#include <unistd.h>

#include <cerrno>
#include <cmath>
#include <fstream>

#include "releases/fields.h"
#include "suitei/error.h"
#include "suitei/estimate.h"
#include "suitei/limits.h"
#include "suitei/regression/compare.h"
#include "suitei/regression/data.h"
#include "suitei/regression/model.h"
#include "suitei/regression/plot.h"
#include "suitei/regression/prior.h"
#include "suitei/regression/statistics.h"
#include "suitei/regression/summary.h"
#include "suitei/version.h"

namespace release_0_1_0_regression {
namespace {

using namespace std::literals;
using namespace suitei;
using namespace suitei::regression;
using Numbers = std::vector<double>;
using Names = std::vector<std::string>;

// Limits may rise.
static_assert(limits::line_bytes >= 64 << 20 && limits::expanded_bytes >= 256 << 20 &&
              limits::expansion_ratio >= 500 && limits::threads >= 1024 &&
              limits::table_columns >= 100'000 && limits::formula_bytes >= 1 << 20 &&
              limits::formula_depth >= 100 && limits::polynomial_degree >= 100 &&
              limits::regression_terms >= 10'000 && limits::compared_formulas >= 200);
static_assert(limits::crf_labels >= 10'000 && limits::crf_features >= 4'000'000'000 &&
              limits::crf_draws >= 10'000 && limits::crf_columns >= 1'000 &&
              limits::sequence_bytes >= 1 << 30 && limits::template_bytes >= 1 << 20 &&
              limits::template_rules >= 10'000 && limits::template_offset >= 1'000 &&
              limits::template_expressions >= 1'000 && limits::expression_bytes >= 256 &&
              limits::crf_nbest >= 100'000 && limits::crf_samples >= 1'000'000);
static_assert(std::derived_from<Error, std::runtime_error> &&
              std::derived_from<InvalidArgument, Error> && std::derived_from<InputError, Error> &&
              std::derived_from<IoError, Error> && std::derived_from<MemoryError, Error>);
static_assert(std::copyable<Table> && std::copyable<Formula> && std::copyable<Design> &&
              std::copyable<Statistics> && std::copyable<Model>);

// By least squares, y = 0.5 + 1.4 x, and the squared residuals sum to 0.2.
const Numbers x{1, 2, 3, 4};
const Numbers y{2, 3, 5, 6};
const Table table = Table(4).add("x", x).add("y", y);
const RunOptions one_thread{1};

/// Removed at the end of the test.
struct File {
  explicit File(std::string_view text = "") { std::ofstream(path) << text; }
  ~File() { std::filesystem::remove(path); }
  std::filesystem::path path = testing::TempDir() + "suitei-" + std::to_string(getpid());
};

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

TEST(Release010, Common) {
  EXPECT_FALSE(version().empty());
  EXPECT_FALSE(simd_target().empty());
  for (const auto& [estimate, name] :
       {std::pair{Estimate::ml, "ml"}, {Estimate::map, "map"}, {Estimate::bayes, "bayes"}}) {
    EXPECT_EQ(to_string(estimate), name);
    EXPECT_EQ(parse_estimate(name), estimate);
  }
  EXPECT_THROW(static_cast<void>(parse_estimate("guess")), InvalidArgument);

  EXPECT_FIELDS(Location, (file, "a"sv), (line, std::uint64_t{1}), (excerpt, "b"sv));
  EXPECT_TRUE(contains(Error("what", "how").what(), "\nhint: how"));
  EXPECT_TRUE(contains(InvalidArgument("what").what(), "what"));
  EXPECT_TRUE(contains(MemoryError("what", "how").what(), "what"));
  EXPECT_TRUE(contains(InputError("what"s, "how").what(), "what"));
  EXPECT_TRUE(contains(InputError({"a.txt"}, "what").what(), "a.txt"));
  EXPECT_TRUE(contains(InputError({"a.txt", 3, "text"}, "what", "how").what(), "a.txt:3"));
  EXPECT_EQ(IoError("open", "a.txt", ENOENT).code(), ENOENT);
}

TEST(Release010, RegressionOptions) {
  EXPECT_FIELDS(Table::Categories, (codes, std::span<const std::int32_t>{}), (levels, Names{"a"}));
  EXPECT_FIELDS(Table::Column, (name, "a"s), (values, decltype(Table::Column::values){x.data()}),
                (stride, std::ptrdiff_t{2}));
  EXPECT_FIELDS(CsvFile, (path, std::filesystem::path("a")), (encoding, "b"s),
                (separator, std::optional{';'}), (decimal, std::optional{','}),
                (missing, Names{"c"}));
  EXPECT_FIELDS(RunOptions, (threads, 2), (on_progress, std::function<void(std::uint64_t)>()));
  EXPECT_FIELDS(Prior, (weight_precision, Numbers{1}), (weight_mean, Numbers{2}),
                (scaled_by_noise, true), (ridge, std::optional{3.0}), (known_weights, Numbers{4}),
                (noise_sd, std::optional{5.0}), (noise_shape, 6.0), (noise_rate, 7.0),
                (scale, PriorScale::ard));
  EXPECT_FIELDS(FitOptions, (estimate, Estimate::ml), (prior, Prior{}));
  EXPECT_FIELDS(PredictOptions, (level, 0.5), (sd, false), (intervals, true));
  EXPECT_FIELDS(PredictOptions, (level, 0.5), (sd, true), (intervals, false));
  EXPECT_FIELDS(PlotOptions, (level, 0.5), (truth, "x"s), (max_points, std::size_t{9}));
  EXPECT_EQ(FitOptions{}.estimate, Estimate::bayes);
  EXPECT_EQ(PredictOptions{}.level, 0.95);
}

TEST(Release010, RegressionResults) {
  using Warnings = std::vector<Warning>;
  EXPECT_FIELDS(Warning, (code, "a"s), (message, "b"s));
  EXPECT_FIELDS(Prediction, (response, "a"s), (mean, Numbers{1}), (sd, Numbers{2}),
                (lower, Numbers{3}), (upper, Numbers{4}), (mean_sd, Numbers{5}),
                (mean_lower, Numbers{6}), (mean_upper, Numbers{7}));
  EXPECT_FIELDS(Predictions, (responses, std::vector<Prediction>{}),
                (flags, std::vector{RowFlag::missing}), (warnings, Warnings{}));
  EXPECT_FIELDS(Draws, (coefficients, Numbers{1}), (noise_sd, Numbers{2}));
  EXPECT_FIELDS(ResponseSummary, (response, "a"s), (coefficients, Numbers{1}),
                (standard_errors, Numbers{2}), (lower, Numbers{3}), (upper, Numbers{4}),
                (t_values, Numbers{5}), (p_values, Numbers{6}), (noise_sd, 1.0), (residual_sd, 2.0),
                (r_squared, 3.0), (r_squared_centred, 4.0), (r_squared_uncentred, 5.0),
                (adjusted_r_squared, 6.0), (f_statistic, 7.0), (f_p_value, 8.0),
                (log_likelihood, 9.0), (log_evidence, 10.0), (noise_shape, 11.0),
                (noise_rate, 12.0), (prior_scale, 13.0), (pruned_terms, Names{"b"}));
  EXPECT_FIELDS(Summary, (formula, "a"s), (estimate, Estimate::ml), (level, 0.5),
                (terms, Names{"b"}), (has_intercept, true), (dropped_terms, Names{"c"}),
                (rows, std::uint64_t{1}), (dropped_rows, std::uint64_t{2}), (observations, 3.0),
                (rank, std::size_t{4}), (residual_df, 5.0),
                (responses, std::vector<ResponseSummary>{}), (warnings, Warnings{}));
  const Model fitted = fit(table, "y ~ x");
  EXPECT_FIELDS(Candidate, (formula, "a"s), (model, Model(fitted)), (log_evidence, 1.0),
                (probability, 2.0), (loo_rmse, 3.0));
  EXPECT_FIELDS(Comparison, (candidates, std::vector<Candidate>{}), (rows, std::uint64_t{1}),
                (dropped_rows, std::uint64_t{2}), (warnings, Warnings{}));
  EXPECT_TRUE(std::isnan(not_available));
  for (const auto& [flag, name] : {std::pair{RowFlag::none, ""},
                                   {RowFlag::missing, "missing"},
                                   {RowFlag::not_finite, "not_finite"},
                                   {RowFlag::unseen_category, "unseen_category"},
                                   {RowFlag::not_estimable, "not_estimable"}}) {
    EXPECT_EQ(to_string(flag), name);
  }
}

TEST(Release010, Tables) {
  const std::vector<float> floats{1, 9, 2, 9, 3, 9, 4, 9};
  const std::vector<std::int32_t> codes{0, 1, 0, -1};
  Table columns(4);
  columns.add("y", y.data(), 1).add("f", floats.data(), 2);
  columns.add("g", Table::Categories{codes, {"a", "b"}}).add("t", Table::Text{"a", "", "b", "b"});
  columns.add_matrix({"m", "n"}, floats.data(), 2).add_matrix({"d"}, x.data(), 1, 4);
  EXPECT_EQ(columns.rows(), 4);
  const std::vector<Table::Column>& held = columns.columns();
  EXPECT_EQ(std::get<const double*>(held[0].values), y.data());
  EXPECT_EQ(std::get<const float*>(held[1].values), floats.data());
  EXPECT_EQ(std::get<Table::Categories>(held[2].values).levels[1], "b");
  EXPECT_EQ(std::get<Table::Text>(held[3].values)[0], "a");
  EXPECT_EQ(Table().rows(), 0);
  for (const char* formula : {"y ~ f", "y ~ m", "y ~ d"}) {
    EXPECT_NEAR(fit(columns, formula, {Estimate::ml}).coefficients()[1], 1.4, 1e-12);
  }
  EXPECT_EQ(fit(columns, "y ~ g"s, {Estimate::ml}).warnings()[0].code, "dropped_rows");

  const File file("x;y\n1;2\n2;3\n3;5\n4;6\n5;-9\n");
  const Data data = CsvFile{file.path, "UTF-8", ';', ',', {"-9"}};
  EXPECT_TRUE(std::holds_alternative<CsvFile>(data));
  EXPECT_EQ(&std::get<std::reference_wrapper<const Table>>(Data(table)).get(), &table);
  const Model model = fit(data, "y ~ x", {Estimate::ml}, {1, [](std::uint64_t) {}});
  EXPECT_NEAR(model.coefficients()[1], 1.4, 1e-12);
  std::string csv;
  const auto write = [&](std::string_view text) { csv += text; };
  const std::vector<Warning> warnings = model.predict_csv({file.path}, write, 0.9, one_thread);
  model.predict_csv({file.path}, write);
  EXPECT_TRUE(csv.starts_with("x,y,mean,sd,lower,upper,mean_lower,mean_upper"));
}

TEST(Release010, RegressionModel) {
  const Model model = fit(table, "y ~ x", {.estimate = Estimate::ml});
  EXPECT_EQ(model.terms(), (Names{"(Intercept)", "x"}));
  EXPECT_EQ(model.responses(), Names{"y"});
  EXPECT_EQ(model.options().estimate, Estimate::ml);
  EXPECT_NEAR(model.coefficients(0)[0], 0.5, 1e-12);
  EXPECT_NEAR(model.covariance()[3], 0.02, 1e-12);
  EXPECT_EQ(model.covariance(0).size(), 4);
  const Summary summary = model.summary(0.9);
  EXPECT_NEAR(summary.responses[0].r_squared, 0.98, 1e-12);
  for (const std::string& text : {summary.to_text(), summary.to_html(), summary.to_json()}) {
    EXPECT_TRUE(contains(text, "(Intercept)"));
  }
  EXPECT_NEAR(model.predict(table).responses[0].mean[1], 3.3, 1e-12);
  EXPECT_TRUE(model.predict(table, {0.9, false, false}, one_thread).responses[0].sd.empty());
  EXPECT_EQ(model.observed(table)[0], y);
  EXPECT_EQ(model.observed(table, one_thread)[0], y);
  EXPECT_EQ(model.update(table).update(table, one_thread).merge(model).summary().rows, 16);

  const File file;
  model.save(file.path);
  EXPECT_EQ(Model::load(file.path).coefficients(), model.coefficients());
  EXPECT_EQ(Model::from_bytes(model.to_bytes()).coefficients(), model.coefficients());
  EXPECT_THROW(static_cast<void>(Model::from_bytes("no model")), InputError);
  EXPECT_THROW(static_cast<void>(Model::load(file.path / "absent")), IoError);

  const Model bayes = fit(table, "y ~ x");
  EXPECT_EQ(bayes.draw(3).coefficients.size(), 6);
  EXPECT_EQ(bayes.draw(3, 1, 0).noise_sd, bayes.draw(3, 1).noise_sd);
  for (const std::string& svg :
       {plot(model, table), plot(model, table, {0.9, "x", 3}, one_thread),
        plot({model, bayes}, table), plot(std::vector{model}, table, {.level = 0.9}, one_thread)}) {
    EXPECT_TRUE(contains(svg, "</svg>"));
  }
}

TEST(Release010, Priors) {
  for (const auto& [scale, name] : {std::pair{PriorScale::integrate, "integrate"},
                                    {PriorScale::evidence, "evidence"},
                                    {PriorScale::ard, "ard"}}) {
    EXPECT_EQ(to_string(scale), name);
    EXPECT_EQ(parse_prior_scale(name), scale);
    const Prior prior{.scale = scale};
    EXPECT_TRUE(Prior::from_json(prior.to_json()) == prior);
  }
  const Prior ridge = Prior::load(File(R"({"ridge": 2})").path);
  EXPECT_NEAR(fit(table, "y ~ x", {Estimate::map, ridge}).coefficients()[1], 1, 1e-12);

  const Comparison ranked = compare(table, {"y ~ 1", "y ~ x"}, ridge, one_thread);
  EXPECT_EQ(ranked.candidates[0].formula, "y ~ x");
  for (const std::string& text : {ranked.to_text(), ranked.to_html(), ranked.to_json()}) {
    EXPECT_TRUE(contains(text, "y ~ x"));
  }
  EXPECT_EQ(compare(table, {"y ~ poly(x, 1:2)"}).candidates.size(), 2);
}

TEST(Release010, Statistics) {
  EXPECT_EQ(quote_name("a b"), "`a b`");
  Formula formula = "y ~ x";
  formula.frequency_weights = "y";
  formula.precision_weights = "y";
  Design design(table, formula, one_thread);
  design.merge(Design::from_bytes(Design(table, formula).to_bytes()));
  EXPECT_EQ(design.formula().text, "y ~ x");
  EXPECT_EQ(design.predictors(), Names{"x"});

  Statistics statistics(design);
  statistics.add(table);
  statistics.add(table, one_thread);
  statistics.merge(Statistics::from_bytes(Statistics(table, formula).to_bytes()));
  statistics.merge(Statistics(table, formula, one_thread));
  EXPECT_EQ(statistics.rows(), 16);
  EXPECT_EQ(statistics.dropped_rows(), 0);
  EXPECT_EQ(Model(statistics).statistics().design().formula().precision_weights, "y");
  const Model model(statistics, {Estimate::ml});
  EXPECT_EQ(model.summary().observations, 64);
  EXPECT_EQ(model.predict(Table(4).add("x", x)).warnings.at(0).code, "assumed_weight");
}

}  // namespace
}  // namespace release_0_1_0_regression
