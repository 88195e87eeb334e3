// Against 60-digit reference values, NIST's certified regressions, and R.

#include <fmt/core.h>

#include <chrono>
#include <nlohmann/json.hpp>
#include <sstream>

#include "regression/fixtures.h"
#include "support/simd.h"

namespace suitei::regression {
namespace {

using Json = nlohmann::json;

Numbers numbers_in(const Json& value) {
  if (value.is_string()) return {std::stod(value.get<std::string>())};
  Numbers all;
  for (const Json& item : value) {
    for (const double number : numbers_in(item)) all.push_back(number);
  }
  return all;
}

#define EXPECT_TEN_DIGITS(actual, expected) \
  EXPECT_TRUE(agree(Numbers{actual}, numbers_in(expected), 10))

const Numbers reference_points = {0.25, 1, 2.5, 3.5, 4.25};
const Prior known_noise_prior{.weight_precision = {0.1}, .noise_sd = 0.015};

// Calls check(fit with these options, reference values, M) for each sample and number of terms.
template <class Check>
void for_each_reference(const std::string& section, Check check) {
  const Json all = Json::parse(test::read_file(test::shared_data("regression/reference.json")));
  for (const char* name : {"sine10", "article_sample"}) {
    const Columns data{{"x", numbers_in(all[name]["x"])}, {"y", numbers_in(all[name]["y"])}};
    const Json entries = section == "general_prior_M4"
                             ? Json{{"4", all[name].value(section, Json())}}
                             : all[name][section];
    for (const auto& entry : entries.items()) {
      if (entry.value().is_null()) continue;
      SCOPED_TRACE(fmt::format("{}, M = {}", name, entry.key()));
      const int terms = std::stoi(entry.key());
      const std::string formula = fmt::format("y ~ poly(x, {})", terms - 1);
      check([&](Estimate estimate,
                const Prior& prior) { return fit(data, formula, {estimate, prior}); },
            entry.value(), terms);
    }
  }
}

void check_normal_posterior(const Model& model, const Json& expected) {
  const Prediction prediction = predict_at(model, reference_points);
  EXPECT_TEN_DIGITS(model.coefficients(), expected["posterior_mean"]);
  EXPECT_TEN_DIGITS(model.covariance(), expected["posterior_covariance"]);
  EXPECT_TEN_DIGITS(prediction.mean, expected["predictive_mean"]);
  EXPECT_TEN_DIGITS(prediction.sd, expected["predictive_sd"]);
  EXPECT_TEN_DIGITS(prediction.mean_sd, expected["sd_of_mean"]);
  EXPECT_TEN_DIGITS(report_of(model).log_evidence, expected["log_evidence"]);
}

void check_student_posterior(const Model& model, const Json& expected) {
  const Prediction prediction = predict_at(model, reference_points);
  EXPECT_TEN_DIGITS(report_of(model).noise_shape, expected["shape"]);
  EXPECT_TEN_DIGITS(report_of(model).noise_rate, expected["rate"]);
  EXPECT_TEN_DIGITS(report_of(model).log_evidence, expected["log_evidence"]);
  EXPECT_TEN_DIGITS(prediction.mean, expected["predictive"]["location"]);
  EXPECT_TEN_DIGITS(prediction.sd, expected["predictive"]["sd"]);
  EXPECT_TEN_DIGITS(prediction.lower, expected["predictive"]["lower_95"]);
  EXPECT_TEN_DIGITS(prediction.upper, expected["predictive"]["upper_95"]);
}

TEST(Reference, MaximumLikelihood) {
  SKIP_WITHOUT_SHARED_DATA();
  for_each_reference("M", [](auto fit_by, const Json& expected, int terms) {
    if (terms > 10) return;
    const Model model = fit_by(Estimate::ml, {});
    EXPECT_TEN_DIGITS(model.coefficients(), expected["ml"]["w"]);
    EXPECT_TEN_DIGITS(report_of(model).noise_sd, expected["ml"]["sigma"]);
    EXPECT_TEN_DIGITS(predict_at(model, reference_points).mean, expected["ml"]["prediction"]);
    if (terms < 10) {
      EXPECT_TEN_DIGITS(report_of(model).residual_sd, expected["ml"]["sigma_with_n_minus_m"]);
    }
  });
}

TEST(Reference, MapWithKnownNoise) {
  SKIP_WITHOUT_SHARED_DATA();
  for_each_reference("M", [](auto fit_by, const Json& all, int) {
    const Json& expected = all["map_fixed_lambda"];
    const Model model = fit_by(Estimate::map, known_noise_prior);
    EXPECT_TEN_DIGITS(model.coefficients(), expected["w"]);
    EXPECT_TEN_DIGITS(predict_at(model, {1}).sd, expected["sigma_eq14"]);
    EXPECT_TEN_DIGITS(predict_at(model, reference_points).mean, expected["prediction"]);
  });
}

TEST(Reference, JointMap) {
  SKIP_WITHOUT_SHARED_DATA();
  for_each_reference("M", [](auto fit_by, const Json& all, int) {
    const Json& joint = all["joint_map"];
    const bool is_unbounded = joint["unbounded_as_lambda_grows"];
    const Json& peak =
        joint["fixed_points"]
             [joint[is_unbounded ? "index_reached_from_true_lambda" : "global_maximum_index"]
                  .get<int>()];
    const Model model = fit_by(Estimate::map, {.weight_precision = {0.1}});
    EXPECT_TEN_DIGITS(model.coefficients(), peak["w"]);
    EXPECT_TEN_DIGITS(report_of(model).noise_sd, peak["sigma"]);
    EXPECT_EQ(std::ranges::count(codes_of(model.warnings()), "no_global_maximum"), is_unbounded);
  });
}

TEST(Reference, KnownNoise) {
  SKIP_WITHOUT_SHARED_DATA();
  for_each_reference("M", [](auto fit_by, const Json& all, int) {
    check_normal_posterior(fit_by(Estimate::bayes, known_noise_prior), all["known_precision"]);
  });
  for_each_reference("log_evidence_by_M", [](auto fit_by, const Json& expected, int) {
    EXPECT_TEN_DIGITS(report_of(fit_by(Estimate::bayes, known_noise_prior)).log_evidence, expected);
  });
  for_each_reference("general_prior_M4", [](auto fit_by, const Json& expected, int) {
    check_normal_posterior(
        fit_by(Estimate::bayes, {.weight_precision = numbers_in(expected["prior_precision"]),
                                 .weight_mean = numbers_in(expected["prior_mean"]),
                                 .noise_sd = 0.015}),
        expected);
  });
}

TEST(Reference, KnownWeights) {
  SKIP_WITHOUT_SHARED_DATA();
  for_each_reference("M", [](auto fit_by, const Json& all, int) {
    const Json& expected = all["known_weights_gamma"];
    check_student_posterior(
        fit_by(Estimate::bayes, {.known_weights = numbers_in(expected["w_known_float64"]),
                                 .noise_shape = 2,
                                 .noise_rate = 0.00045}),
        expected);
  });
}

TEST(Reference, NormalGamma) {
  SKIP_WITHOUT_SHARED_DATA();
  for_each_reference("M", [](auto fit_by, const Json& all, int) {
    for (const Json& expected : all["normal_gamma"]) {
      const Model model =
          fit_by(Estimate::bayes, {.weight_precision = numbers_in(expected["kappa"]),
                                   .scaled_by_noise = true,
                                   .noise_shape = 2,
                                   .noise_rate = 0.00045});
      check_student_posterior(model, expected);
      EXPECT_TEN_DIGITS(model.coefficients(), expected["posterior_mean"]);
      EXPECT_TEN_DIGITS(mapped(report_of(model).standard_errors, std::sqrt(12.0 / 14)),
                        expected["coefficient_t_scale"]);
    }
  });
}

// Just under what rounding the inputs to doubles leaves. Filip's last digits also depend on the
// order of the sums: on the rows' order, the vector width and the version of Highway.
double certified_digits(const std::string& file) {
  if (file == "Filip.csv") return 12;
  if (file == "Wampler2.csv") return 13.1;
  if (file == "Pontius.csv") return 13.4;
  return file == "Norris.csv" ? 13.8 : 14.3;
}

void check_certified(const std::filesystem::path& path, const Json& problem) {
  const bool has_powers = problem["degree"].is_number() && problem["degree"] > 1;
  const std::string formula =
      (has_powers ? "y ~ poly(x, " + problem["degree"].dump() + ")" : "y ~ .") +
      (problem["intercept"] ? "" : " - 1");
  const double digits = certified_digits(problem["file"]);
  test::for_each_simd_target([&] {
    const ResponseSummary report = report_of(fit(CsvFile{path}, formula, by_ml));
    EXPECT_TRUE(agree(report.coefficients, numbers_in(problem["coefficients"]), digits));
    EXPECT_TRUE(agree(report.standard_errors, numbers_in(problem["standard_errors"]), digits));
    EXPECT_TRUE(agree({report.r_squared}, numbers_in(problem["r_squared"]), 13));
    const Numbers residual_sd = numbers_in(problem["residual_sd"]);
    EXPECT_TRUE(agree({report.residual_sd}, residual_sd, residual_sd[0] == 0 ? 999 : digits));
  });
}

TEST(Nist, EveryProblemInAnyRowOrder) {
  SKIP_WITHOUT_SHARED_DATA();
  const Json all = Json::parse(test::read_file(test::shared_data("nist/certified.json")));
  ASSERT_EQ(all.size(), 11);
  const test::ScratchDirectory scratch;
  Random random(1);
  for (const Json& problem : all) {
    SCOPED_TRACE(problem["file"].dump());
    const auto path = test::shared_data("nist") / problem["file"].get<std::string>();
    check_certified(path, problem);
    std::istringstream text(test::read_file(path));
    std::vector<std::string> lines;
    for (std::string line; std::getline(text, line);) lines.push_back(line + '\n');
    for (int order = 0; order < 20; ++order) {
      random.shuffle(std::span(lines).subspan(1));
      std::string shuffled;
      for (const std::string& line : lines) shuffled += line;
      check_certified(scratch.write("shuffled.csv", shuffled), problem);
    }
  }
}

void check_against_r(const std::filesystem::path& path, const char* formula, std::uint64_t rows,
                     double residual_sd, double r_squared) {
  const Summary summary = fit(CsvFile{path}, formula, by_ml).summary();
  EXPECT_EQ(summary.rows, rows);
  EXPECT_TRUE(agree({summary.responses[0].residual_sd, summary.responses[0].r_squared},
                    {residual_sd, r_squared}, 9.5));
}

TEST(RealTables, MatchR) {
  SKIP_WITHOUT_SHARED_DATA();
  const auto folder = test::shared_data("regression");
  check_against_r(folder / "winequality-red.csv", "quality ~ .", 1599, 0.6480112081, 0.3605517030);
  check_against_r(folder / "auto-mpg.csv",
                  "mpg ~ horsepower + weight + model_year + factor(origin)", 392, 3.338125496,
                  0.8194201786);
  check_against_r(folder / "penguins.csv", "body_mass_g ~ flipper_length_mm + species + sex", 333,
                  295.5646104, 0.8668883562);

  std::istringstream text(test::read_file(folder / "co2.csv"));
  std::string line;
  std::getline(text, line);
  std::string derived = "t,co2\n";
  while (std::getline(text, line)) {
    const int date = std::stoi(line);
    const std::chrono::sys_days day(std::chrono::year(date / 10000) / (date / 100 % 100) /
                                    (date % 100));
    derived += fmt::format("{}{}\n", static_cast<double>(day.time_since_epoch().count()) / 365.25,
                           line.substr(8));
  }
  const test::ScratchDirectory scratch;
  for (const char* formula :
       {"co2 ~ t + I(t^2) + sin(2*pi*t) + cos(2*pi*t)", "co2 ~ poly(t, 2) + fourier(t, 1, 1)"}) {
    check_against_r(scratch.write("co2.csv", derived), formula, 2225, 0.9659104383, 0.9967789638);
  }
}

}  // namespace
}  // namespace suitei::regression
