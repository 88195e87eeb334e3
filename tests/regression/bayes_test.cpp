#include <fmt/core.h>

#include <numbers>

#include "regression/fixtures.h"
#include "suitei/regression/compare.h"

namespace suitei::regression {
namespace {

// Standard normal columns and noise, and every slope 1.
struct Simulation {
  Simulation(Random& random, std::size_t rows, std::size_t columns) : y(normals(random, rows)) {
    while (x.size() < columns) {
      x.push_back(normals(random, rows));
      for (std::size_t row = 0; row < rows; ++row) y[row] += x.back()[row];
    }
  }

  [[nodiscard]] Columns rows(std::size_t first, std::size_t count) const {
    const auto part = [&](const Numbers& all) { return Numbers(&all[first], &all[first] + count); };
    Columns table{{"y", part(y)}};
    for (std::size_t column = 0; column < x.size(); ++column)
      table.add(fmt::format("x{}", column), part(x[column]));
    return table;
  }

  std::vector<Numbers> x;
  Numbers y;
};

// The oracle works on the rows, not the weights: y is Normal with a given covariance. Gaussian
// elimination leaves the innovation of each row given the earlier ones, and its variance.
struct Innovation {
  long double error;
  long double variance;
};

template <class Covariance>
std::vector<Innovation> innovations(const Numbers& y, Covariance covariance) {
  const std::size_t n = y.size();
  std::vector table(n, std::vector<long double>(n + 1));
  for (std::size_t i = 0; i < n; ++i) {
    for (std::size_t j = 0; j < n; ++j) table[i][j] = covariance(i, j);
    table[i][n] = y[i];
  }
  std::vector<Innovation> result;
  for (std::size_t k = 0; k < n; ++k) {
    result.push_back({table[k][n], table[k][k]});
    for (std::size_t i = k + 1; i < n; ++i) {
      for (std::size_t j = k + 1; j <= n; ++j)
        table[i][j] -= table[i][k] / table[k][k] * table[k][j];
    }
  }
  return result;
}

// Sums over a fine grid: the evidence, and the mean and variance of the last row given the others.
struct Moments {
  void add(long double mass, long double centre, long double variance) {
    total += mass;
    first += mass * centre;
    second += mass * (variance + centre * centre);
  }
  void check(const Model& model, const Columns& last_row) const {
    const Prediction prediction = model.predict(last_row).responses[0];
    const auto mean = static_cast<double>(first / total);
    EXPECT_NEAR(report_of(model).log_evidence, static_cast<double>(std::log(total)), 1e-7);
    EXPECT_NEAR(prediction.mean[0], mean, 1e-7);
    EXPECT_NEAR(prediction.sd[0], std::sqrt(static_cast<double>(second / total) - mean * mean),
                1e-6);
  }
  long double total = 0;
  long double first = 0;
  long double second = 0;
};

double half_cauchy_mass(double log_scale, double step) {
  return step / (std::numbers::pi * std::cosh(log_scale));
}

double variance_of(std::span<const double> values) {
  double sum = 0;
  double squares = 0;
  for (const double value : values) {
    sum += value / static_cast<double>(values.size());
    squares += value * value / static_cast<double>(values.size());
  }
  return squares - sum * sum;
}

TEST(SharedScale, MatchesIntegrationOverTheRows) {
  Random random(11);
  for (const auto& [n, p] : {std::pair<std::size_t, std::size_t>{9, 3}, {7, 12}, {52, 50}}) {
    const Simulation data(random, n + 1, p);
    // Differences from the first row remove a flat intercept, with unit Jacobian.
    const Numbers y = mapped(Numbers(data.y.begin() + 1, data.y.end()), 1, -data.y[0]);
    std::vector kernel(n, std::vector<long double>(n));
    for (const Numbers& x : data.x) {
      const long double variance = variance_of(std::span(x).first(n)) * static_cast<double>(p);
      for (std::size_t at = 0; at < n * n; ++at) {
        kernel[at / n][at % n] +=
            static_cast<long double>(x[at / n + 1] - x[0]) * (x[at % n + 1] - x[0]) / variance;
      }
    }
    Moments moments;
    const auto df = static_cast<long double>(n - 1);
    for (double t = -20; t < (n > 50 ? 7 : 20); t += 0.25) {
      auto steps = innovations(
          y, [&](auto i, auto j) { return std::exp(2.0L * t) * kernel[i][j] + (i == j ? 2 : 1); });
      const Innovation last = steps.back();
      steps.pop_back();
      long double squares = 0;
      long double mass = half_cauchy_mass(t, 0.25) * std::tgamma(df / 2);
      for (const Innovation& step : steps) {
        squares += step.error * step.error / step.variance;
        mass /= std::sqrt(step.variance);
      }
      moments.add(mass * std::pow(std::numbers::pi * squares, -df / 2), data.y[n] - last.error,
                  squares / (df - 2) * last.variance);
    }
    const FitOptions options{.prior = {.scale = PriorScale::integrate}};
    moments.check(fit(data.rows(0, n), "y ~ .", options), data.rows(n, 1));
  }
}

TEST(GivenPrior, UnknownNoiseMatchesIntegrationOverTheRows) {
  Random random(12);
  for (const std::size_t p : {2, 9}) {
    const std::size_t n = 7;
    const Simulation data(random, n + 1, p);
    Moments moments;
    const double typical = std::sqrt(variance_of(std::span(data.y).first(n)));
    // With few terms, tiny noise has no mass and makes the covariance singular.
    for (double t = p < n ? -8 : -25; t < 10; t += 0.1) {
      auto steps = innovations(data.y, [&](auto i, auto j) {
        long double product = 1;
        for (const Numbers& x : data.x) product += static_cast<long double>(x[i]) * x[j];
        return product / 0.5 + (i == j ? std::pow(typical * std::exp(t), 2) : 0);
      });
      long double mass = half_cauchy_mass(t, 0.1);
      for (const Innovation& step : std::span(steps).first(n)) {
        mass *= std::exp(-step.error * step.error / step.variance / 2) /
                std::sqrt(2 * std::numbers::pi * step.variance);
      }
      moments.add(mass, data.y[n] - steps[n].error, steps[n].variance);
    }
    moments.check(fit(data.rows(0, n), "y ~ .", {.prior = {.weight_precision = {0.5}}}),
                  data.rows(n, 1));
  }
}

TEST(DefaultPrior, IntervalsCoverNewObservations) {
  constexpr std::size_t fits = 500;
  constexpr std::size_t new_rows = 8;
  Random random(13);
  for (const auto& [n, p] :
       {std::pair<std::size_t, std::size_t>{5, 1}, {10, 3}, {30, 3}, {10, 30}}) {
    double coverage = 0;
    for (std::size_t trial = 0; trial < fits; ++trial) {
      const Simulation data(random, n + new_rows, p);
      const Prediction prediction = fit(data.rows(0, n), "y ~ .", {}, {1})
                                        .predict(data.rows(n, new_rows), {}, {1})
                                        .responses[0];
      for (std::size_t row = 0; row < new_rows; ++row) {
        if (prediction.lower[row] < data.y[n + row] && data.y[n + row] < prediction.upper[row])
          coverage += 1.0 / (fits * new_rows);
      }
    }
    RecordProperty(fmt::format("coverage_{}_{}", n, p), fmt::format("{:.4f}", coverage));
    EXPECT_THAT(coverage, testing::AllOf(testing::Ge(0.93), testing::Le(0.975)))
        << n << " by " << p;
  }
}

TEST(DefaultPrior, IgnoresUnitsAndOriginEvenInPowersAndProducts) {
  Random random(18);
  const Simulation data(random, 25, 2);
  const auto upper_bounds = [&](const char* formula, double scale, double shift) {
    const Columns table{
        {"y", data.y}, {"x", mapped(data.x[0], scale, shift)}, {"z", mapped(data.x[1], 1, shift)}};
    return fit(table, formula).predict(table).responses[0].upper;
  };
  for (const char* formula : {"y ~ poly(x, 3)*z", "y ~ (x + I(x^2) + I(x^3))*z"}) {
    EXPECT_TRUE(agree(upper_bounds(formula, -50, 2000), upper_bounds("y ~ poly(x, 3)*z", 1, 0), 9));
  }
}

TEST(Draws, FollowThePosterior) {
  Random random(14);
  const Model model = fit(Simulation(random, 12, 2).rows(0, 12), "y ~ .");
  constexpr std::size_t count = 40000;
  const Draws draws = model.draw(count, 5);
  const ResponseSummary report = report_of(model);
  Numbers covariance(9);
  Numbers below(3);
  for (std::size_t at = 0; at < 3 * count; ++at) {
    const std::size_t i = at % 3;
    below[i] += draws.coefficients[at] < report.lower[i] ? 1.0 / count : 0;
    for (std::size_t j = 0; j < 3; ++j) {
      covariance[3 * i + j] += (draws.coefficients[at] - report.coefficients[i]) *
                               (draws.coefficients[at - i + j] - report.coefficients[j]) / count;
    }
  }
  EXPECT_THAT(below, testing::Each(testing::DoubleNear(0.025, 0.003)));
  EXPECT_THAT(covariance,
              testing::Pointwise(testing::DoubleNear(0.04 * std::ranges::max(covariance)),
                                 model.covariance()));
  EXPECT_EQ(model.draw(3, 5).coefficients,
            Numbers(draws.coefficients.begin(), draws.coefficients.begin() + 9));
}

TEST(Ard, PrunesNoiseAndBeatsOneScale) {
  Random random(15);
  Columns data = Simulation(random, 200, 3).rows(0, 200);
  for (int column = 0; column < 20; ++column)
    data.add(fmt::format("noise{}", column), normals(random, 200));
  const auto report = report_of(fit(data, "y ~ .", {.prior = {.scale = PriorScale::ard}}));
  EXPECT_GT(report.pruned_terms.size(), 9);
  EXPECT_THAT(report.pruned_terms, testing::Each(testing::StartsWith("noise")));
  EXPECT_GT(report.log_evidence,
            report_of(fit(data, "y ~ .", {.prior = {.scale = PriorScale::evidence}})).log_evidence);
}

TEST(Compare, LeaveOneOutMatchesRefitting) {
  Random random(16);
  Simulation data(random, 9, 2);
  for (const Prior& prior :
       {Prior{.ridge = 2}, Prior{.weight_precision = {2}, .noise_shape = 2, .noise_rate = 3}}) {
    double squares = 0;
    for (int turn = 0; turn < 9; ++turn) {
      const Model without = fit(data.rows(1, 8), "y ~ .", {.prior = prior});
      squares += std::pow(data.y[0] - without.predict(data.rows(0, 1)).responses[0].mean[0], 2) / 9;
      for (Numbers* column : {&data.y, data.x.data(), &data.x[1]})
        std::ranges::rotate(*column, column->begin() + 1);
    }
    EXPECT_NEAR(compare(data.rows(0, 9), {"y ~ ."}, prior).candidates[0].loo_rmse,
                std::sqrt(squares), 1e-7);
  }
}

TEST(Compare, FindsTheDegreeOnTheSameRows) {
  Random random(17);
  const Numbers x = normals(random, 60);
  Numbers y = mapped(normals(random, 60), 0.1);
  for (std::size_t row = 0; row < 60; ++row) y[row] += std::pow(x[row], 3) - x[row];
  Numbers z = normals(random, 60);
  z[7] = NAN;
  const Comparison comparison =
      compare(Columns{{"x", x}, {"y", y}, {"z", z}}, {"y ~ poly(x, 0:7)", "y ~ z"});
  ASSERT_EQ(comparison.candidates.size(), 9);
  EXPECT_EQ(comparison.candidates[0].formula, "y ~ poly(x, 3)");
  EXPECT_NEAR(comparison.candidates[0].loo_rmse, 0.1, 0.03);
  for (const Candidate& candidate : comparison.candidates)
    EXPECT_EQ(candidate.model.statistics().rows(), 59);
}

TEST(Compare, RefusesEvidencesOfDifferentThings) {
  const Columns data{{"x", {1, 2, 3, 4}}, {"y", {1, 3, 2, 5}}};
  EXPECT_THAT(error_from([&] { return compare(data, {"y ~ x", "log(y) ~ x"}); }),
              HasSubstr("different responses"));
  EXPECT_THAT(error_from([&] { return compare(data, {"y ~ x", "y ~ x - 1"}); }),
              HasSubstr("flat prior"));
  EXPECT_EQ(compare(data, {"y ~ x", "y ~ x - 1"}, {.weight_precision = {1}}).candidates.size(), 2);
}

TEST(Prior, RefusesWhatIsMalformed) {
  const Columns data{{"x", {1, 2, 3, 4}}, {"y", {1, 3, 2, 5}}};
  for (const auto& [json, message] : std::vector<std::pair<std::string, std::string>>{
           {R"({"weight_precision": [[1, 2], [2, 1]]})", "not positive semi-definite"},
           {R"({"weight_precision": [[0, 1], [1, 0]]})", "not positive semi-definite"},
           {R"({"weight_precision": [[2, 1], [0, 2]]})", "not symmetric"},
           {R"({"weight_precision": [1, 1, 1]})", "3 numbers, but the model has 2 terms"},
           {R"({"weight_mean": [0, 1]})", "needs weight_precision"},
           {R"({"noise_sd": 0})", "noise_sd must be positive"},
           {R"({"noise_sd": "1"})", "without quotes"},
           {R"({"noise_sd": 1, "noise_sd": 2})", "given twice"},
           {R"({"noise_shape": 1})", "must both be positive"},
           {R"({"ridge": 1, "scale": "ard"})", "only one of"},
           {R"({"alpha": 1})", "no key 'alpha'"},
           {R"({"ridge": 1,})", "not valid JSON"},
           {std::string(100000, '['), "nested"}}) {
    EXPECT_THAT(error_from([&, text = json] {
                  return fit(data, "y ~ x", {.prior = Prior::from_json(text)});
                }),
                HasSubstr(message));
  }
}

}  // namespace
}  // namespace suitei::regression
