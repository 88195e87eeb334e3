#include <array>
#include <string>
#include <vector>

#include "suitei/regression/model.h"
#include "targets.h"

namespace suitei::fuzz {
namespace {

using namespace std::string_literals;

const regression::RunOptions one_thread{.threads = 1};

const regression::Table& sample_table() {
  static constexpr std::array x{0.0, 0.5, 1.0, 1.5, 2.5, 3.0, 4.0, 4.5};
  static constexpr std::array w{1.0, 2.0, 1.0, 3.0, 1.0, 2.0, 5.0, 1.0};
  static constexpr std::array y{0.1, 1.4, 1.2, 0.4, 3.5, 3.3, 3.6, 5.2};
  static const regression::Table table =
      regression::Table(x.size()).add("x", x).add("w", w).add("y", y).add(
          "g", regression::Table::Text{"a", "b", "a", "東京", "b", "a", "東京", "b"});
  return table;
}

regression::Model fit_sample(const regression::Formula& formula,
                             const regression::FitOptions& options = {}) {
  return regression::fit(sample_table(), formula, options, one_thread);
}

void use_fit(const regression::Model& model) {
  const regression::Summary summary = model.summary();
  static_cast<void>(summary.to_text() + summary.to_json() + summary.to_html());
  static_cast<void>(model.covariance());
  attempt([&] { return model.predict(sample_table(), {}, one_thread); });
  attempt([&] { return model.draw(2); });
}

void expect_to_reopen(const regression::Model& model) {
  expect(attempt([&] { return regression::Model::from_bytes(model.to_bytes()); }),
         "a saved model opens");
}

void run_table(std::string_view input) {
  static const regression::Model model = fit_sample("y ~ x + g", {.estimate = Estimate::ml});
  constexpr std::array encodings{"UTF-8", "CP932", "UTF-16"};
  constexpr std::array formulas{"y ~ .", "y ~ x + factor(g)", "y ~ rbf(x, 2)"};
  regression::CsvFile file;
  file.encoding = encodings.at(take_choice(input, encodings.size()));
  const char* formula = formulas.at(take_choice(input, formulas.size()));
  const std::size_t flags = take_choice(input, 8);
  if ((flags & 1U) != 0) file.separator = ';';
  if ((flags & 2U) != 0) file.decimal = ',';
  if ((flags & 4U) != 0) file.missing = {"-999"};
  file.path = as_file(input);
  attempt([&] { return model.predict_csv(file, [](std::string_view) {}, 0.95, one_thread); });
  expect_to_reopen(regression::fit(file, formula, {.estimate = Estimate::ml}, one_thread));
}

std::vector<std::string> table_seeds() {
  return {
      "\0\0\0x,y,g\n1,2,a\n2,3.5,b\n3,NA,a\n4,1e1,\"b,\"\"\n\"\n5,-7,a\n6,8,a"s,
      "\0\1\0\xEF\xBB\xBFTitle\r\n\r\nx;y;g\r\n1,5;2;a\r\n;;\r\n2,5;3;a\r\n3;4,25;=b\r\n4;9;a\r\n"s,
      "\0\2\0x\ty\n2020-01-31\t1\n2020-02-01\t3\n2020-03-01\t2\n2021-01-01\t5\n"s,
      "\0\0\4  x  y\n  1  2\n  2  -999\n  3  5\n  4  5\n"s,
      "\0\0\0"s + gzip("x|y\n1|2\n2|3\n3|5\n"),
      "\1\0\0\x93\x8C\x8B\x9E,y\n1,2\n2,3\n3,5\n"s,
  };
}

void run_formula(std::string_view input) {
  const regression::Statistics statistics(sample_table(), std::string(input), one_thread);
  const regression::Model model(statistics, {.estimate = Estimate::map, .prior = {.ridge = 1}});
  static_cast<void>(model.predict(sample_table(), {.intervals = false}, one_thread));
  expect_to_reopen(model);
}

std::vector<std::string> formula_seeds() {
  return {"y ~ .", "cbind(y, log(w)) ~ 0 + poly(x, 3, raw = TRUE):g",
          "sqrt(y) ~ (x + `w`)^2 - x:w + factor(g, ref = \"東京\") - 1",
          "y + w ~ rbf(x, 3) + rbf(x, 2, from = 0, to = 2 * pi, width = 1e-1)",
          "y ~ g / x + fourier(x, 1, period = 4) * I(-x ** 2 / exp(w) >= abs(sin(x)))"};
}

void run_prior(std::string_view input) {
  static const regression::Statistics statistics(sample_table(), "y ~ x", one_thread);
  const regression::Prior prior = regression::Prior::load(as_file(input));
  for (const Estimate estimate : {Estimate::map, Estimate::bayes}) {
    const regression::Model model(statistics, {estimate, prior});
    use_fit(model);
    expect_to_reopen(model);
  }
}

std::vector<std::string> prior_seeds() {
  return {R"({"weight_precision": [[2, 0.5], [0.5, 1]], "weight_mean": [0, 1], "noise_sd": 0.1})",
          R"({"weight_precision": [0, 1], "scaled_by_noise": true, "noise_shape": 2,
              "noise_rate": 1e-3})",
          R"({"weight_precision": 0.005})",
          R"({"known_weights": [0.5, 1]})",
          R"({"ridge": 1})",
          R"({"scale": "ard"})",
          R"({"scale": "evidence"})"};
}

void run_regression_model(std::string_view input) {
  const std::string bytes = with_checksum(input);
  const bool is_part =
      attempt([&] { return regression::Statistics(regression::Design::from_bytes(bytes)); }) ||
      attempt([&] { use_fit(regression::Model(regression::Statistics::from_bytes(bytes))); });
  if (is_part) return;
  const auto model = regression::Model::from_bytes(bytes);
  use_fit(model);
  attempt([&] { return model.update(sample_table(), one_thread).merge(model); });
}

std::vector<std::string> regression_model_seeds() {
  regression::Formula weighted("cbind(y, x) ~ g");
  weighted.precision_weights = "w";
  const regression::Model model = fit_sample("y ~ rbf(x, 2)");
  return {model.to_bytes(),
          model.statistics().to_bytes(),
          model.statistics().design().to_bytes(),
          fit_sample("y ~ x + g", {.noise = regression::Noise::uneven}).to_bytes(),
          fit_sample(weighted, {.estimate = Estimate::ml}).to_bytes(),
          fit_sample("y ~ x", {.prior = {.weight_precision = {1}, .noise_sd = 1}}).to_bytes()};
}

}  // namespace

std::vector<Target> regression_targets() {
  return {{"table", run_table, table_seeds},
          {"formula", run_formula, formula_seeds},
          {"prior", run_prior, prior_seeds},
          {"regression_model", run_regression_model, regression_model_seeds}};
}

}  // namespace suitei::fuzz
