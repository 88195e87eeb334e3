#include "optimize/sampler.h"

#include <cmath>
#include <numeric>

#include "base/random.h"
#include "optimize/langevin_pass.h"
#include "support/files.h"
#include "support/simd.h"

namespace suitei::optimize {
namespace {

bool always(const SamplerState& /*state*/) { return true; }

template <class Term>
double average(std::size_t count, Term term) {
  double sum = 0;
  for (std::size_t i = 0; i < count; ++i) sum += term(i);
  return sum / static_cast<double>(count);
}

TEST(Normals, HaveTheRightMomentsAndAreTheSameOnEveryTarget) {
  std::vector<float> first(1U << 16U);
  fill_normal(7, first);
  const auto moment = [&](int power) {
    return average(first.size(), [&](std::size_t i) { return std::pow(first[i], power); });
  };
  EXPECT_NEAR(moment(1), 0, 0.015);
  EXPECT_NEAR(moment(2), 1, 0.02);
  EXPECT_NEAR(moment(4), 3, 0.15);
  for (const std::size_t lag : {1, 16, 32}) {
    EXPECT_NEAR(
        average(first.size() - lag, [&](std::size_t i) { return first[i] * first[i + lag]; }), 0,
        0.015);
  }
  test::for_each_simd_target([&] {
    std::vector<float> again(1024);
    fill_normal(7, again);
    EXPECT_THAT(again, testing::Pointwise(testing::FloatNear(1e-4), std::span(first).first(1024)));
  });
}

TEST(Mixing, MatchesAnAutoregressiveProcess) {
  Random random(1);
  std::vector<double> trace(20'000);
  for (std::size_t i = 1; i < trace.size(); ++i) trace[i] = 0.8 * trace[i - 1] + random.normal();
  const double expected = 20'000 * (1 - 0.8) / (1 + 0.8);
  EXPECT_NEAR(measure_mixing(trace).effective_size, expected, 0.15 * expected);
  EXPECT_NEAR(measure_mixing(trace).r_hat, 1, 0.01);
}

TEST(Mixing, SeesADrift) {
  std::vector<double> trace(200);
  std::iota(trace.begin(), trace.end(), 0);
  EXPECT_GT(measure_mixing(trace).r_hat, 2);
  EXPECT_LT(measure_mixing(trace).effective_size, 4);
}

/// The objective sum k (x - 1)^2 / 2, where k runs from 0.01 to 100, under a prior of precision 1.
struct Springs {
  static constexpr std::size_t size = 600;
  static double stiffness(std::size_t i) { return std::pow(10.0, static_cast<double>(i % 5) - 2); }
  static double mean(std::size_t i) { return stiffness(i) / (1 + stiffness(i)); }

  static Sample run(const SamplerPlan& plan, int threads) {
    std::vector<double> stiffnesses(size);
    std::vector<double> mode(size);
    for (std::size_t i = 0; i < size; ++i) {
      stiffnesses[i] = stiffness(i);
      mode[i] = mean(i);
    }
    const auto objective = [k = stiffnesses.data()](std::span<const float> point,
                                                    std::span<float> out) {
      const float* x = point.data();
      float* gradient = out.data();
      double value = 0;
      for (std::size_t i = 0; i < size; ++i) {
        gradient[i] = static_cast<float>(k[i] * (x[i] - 1.0));
        value += k[i] * (x[i] - 1.0) * (x[i] - 1.0) / 2;
      }
      return value;
    };
    Team team(threads);
    return sample(objective, Coordinates(size, {.l2 = 0.5}), mode, plan, team, always);
  }
};

TEST(Sampler, LearnsScalesAndDrawsFromAGaussianOnEveryTarget) {
  test::for_each_simd_target([] {
    constexpr int draws = 50;
    const Sample result = Springs::run({.steps = 2000, .draws = draws}, 1);
    ASSERT_EQ(result.draw_count, draws);
    for (std::size_t kind = 0; kind < 5; ++kind) {
      const double variance = average(Springs::size / 5 * draws, [&](std::size_t j) {
        const std::size_t i = j / draws * 5 + kind;
        return std::pow(result.draws[i * draws + j % draws] - Springs::mean(i), 2);
      });
      EXPECT_NEAR(variance * (1 + Springs::stiffness(kind)), 1, 0.08) << kind;
      EXPECT_NEAR(
          average(Springs::size / 5, [&](std::size_t j) { return result.mean[5 * j + kind]; }),
          Springs::mean(kind), 0.03);
    }
    // Without adapting the masses, the stiffest springs would hold it below 0.2.
    EXPECT_GT(result.step_size, 0.3);
    EXPECT_LT(result.mixing.r_hat, 1.1);
    EXPECT_EQ(result.divergences, 0);
  });
}

TEST(Sampler, NoiseDoesNotDependOnTheThreads) {
  const SamplerPlan plan{.steps = 100, .draws = 3, .seed = 5};
  EXPECT_THAT(Springs::run(plan, 3).draws,
              testing::Pointwise(testing::FloatNear(1e-3), Springs::run(plan, 1).draws));
}

TEST(Sampler, RecoversFromValuesThatAreNotFinite) {
  const auto walled = [](std::span<const float> x, std::span<float> gradient) {
    gradient[0] = 0;
    return x[0] > 2 ? std::numeric_limits<double>::infinity() : 0;
  };
  Team team(1);
  const Sample result = sample(walled, Coordinates(1, {.l2 = 0.5}), std::vector{0.0},
                               {.steps = 4000, .draws = 200}, team, always);
  EXPECT_THAT(result.draws, testing::Each(testing::Le(2)));
  EXPECT_GT(result.divergences, 0);
  EXPECT_TRUE(std::isfinite(result.mean[0]));
}

}  // namespace
}  // namespace suitei::optimize
