#include "optimize/lbfgs.h"

#include <gtest/gtest.h>

#include <cmath>
#include <vector>

#include "base/random.h"
#include "support/simd.h"

namespace suitei::optimize {
namespace {

// sum a_j (x_j - b_j)^2 under the elastic net has a soft-thresholded minimum.
template <class Real>
void expect_soft_threshold(double l1, double tolerance) {
  constexpr std::size_t size = 1100;
  const auto a = [](std::size_t j) { return 1.0 + static_cast<double>(j % 37); };
  const auto b = [](std::size_t j) { return static_cast<double>(j * 7919 % 201) / 100 - 1; };
  const Objective<Real> objective = [&](std::span<const Real> x, std::span<Real> gradient) {
    double value = 0;
    for (std::size_t j = 0; j < size; ++j) {
      value += a(j) * (x[j] - b(j)) * (x[j] - b(j));
      gradient[j] = static_cast<Real>(2 * a(j) * (x[j] - b(j)));
    }
    return value;
  };
  std::vector<double> x(size, 0.5);
  Team team(2);
  minimize<Real>(objective, Coordinates(size, {l1, 0.5, 2}), x, 5, team,
                 [](const Iterate<Real>& iterate) { return iterate.number < 80; });
  for (std::size_t j = 0; j < size; ++j) {
    const double shrunk = std::max(0.0, 2 * a(j) * std::abs(b(j)) - l1) / (2 * a(j) + 1);
    ASSERT_NEAR(x[j], std::copysign(shrunk, b(j)), tolerance) << j;
  }
}

TEST(Lbfgs, FindsTheClosedFormMinimum) {
  test::for_each_simd_target([] {
    for (const double l1 : {0.0, 3.0}) {
      expect_soft_threshold<float>(l1, 1e-2);
      expect_soft_threshold<double>(l1, 1e-6);
    }
  });
}

// Curvatures from 1 to 10,000, of which the preconditioner knows the given power, with noise.
TEST(Lbfgs, APreconditionedSearchStopsNearTheMinimumOrGivesUp) {
  constexpr std::size_t size = 1100;
  const auto a = [](std::size_t j) { return std::pow(10.0, static_cast<double>(j % 41) / 10); };
  const auto b = [](std::size_t j) { return static_cast<double>(j * 7919 % 201) / 100 - 1; };
  const Objective<float> objective = [&](std::span<const float> x, std::span<float> gradient) {
    double value = 0;
    for (std::size_t j = 0; j < size; ++j) {
      value += a(j) * (x[j] - b(j)) * (x[j] - b(j));
      gradient[j] = static_cast<float>(2 * a(j) * (x[j] - b(j)));
    }
    return value;
  };
  Team team(2);
  for (const auto& [l1, power] : {std::pair{0.0, 1.0}, {3.0, 1.0}, {0.0, 0.0}}) {
    Random random(1);
    const Preconditioner precondition = [&, known = power](auto /*x*/, float multiplier,
                                                           std::span<float> move) {
      for (std::size_t j = 0; j < size; ++j) {
        const double curvature = (2 * std::pow(a(j), known) + 1) * (0.7 + random.uniform());
        move[j] = static_cast<float>(-multiplier * move[j] / curvature);
      }
      return true;
    };
    AlignedVector<float> x(size, 0.5);
    const std::vector<float> l1s(l1 > 0 ? size : 0, static_cast<float>(l1)), l2s(size, 0.5);
    const bool has_converged = minimize_preconditioned(
        objective, {l1s, l2s}, precondition, x, team,
        [](const Iterate<float>& iterate) { return iterate.gap_estimate > 300; });
    ASSERT_EQ(has_converged, power == 1);
    for (std::size_t j = 0; has_converged && j < size; ++j) {
      const double shrunk = std::max(0.0, 2 * a(j) * std::abs(b(j)) - l1) / (2 * a(j) + 1);
      ASSERT_NEAR(x[j], std::copysign(shrunk, b(j)), 1e-2) << j;
    }
  }
}

TEST(Lbfgs, APreconditionerThatIsUnstableAtFirstGetsShorterSteps) {
  const Objective<float> objective = [](std::span<const float> x, std::span<float> gradient) {
    gradient[0] = 2 * (x[0] - 3);
    return (x[0] - 3) * (x[0] - 3);
  };
  int unstable_calls = 0;
  const Preconditioner precondition = [&](auto /*x*/, float multiplier, std::span<float> move) {
    unstable_calls += multiplier > 0.5 ? 1 : 0;
    move[0] *= multiplier > 0.5 ? -1e6F : -multiplier / 4;
    return true;
  };
  AlignedVector<float> x(1);
  const std::vector<float> l2{1};
  Team team(1);
  EXPECT_TRUE(
      minimize_preconditioned(objective, {{}, l2}, precondition, x, team,
                              [](const Iterate<float>& now) { return now.gap_bound > 1e-6; }));
  EXPECT_NEAR(x[0], 1.5, 1e-3);
  EXPECT_EQ(unstable_calls, 1);
}

TEST(Lbfgs, CrossesRosenbrocksValley) {
  const Objective<double> objective = [](std::span<const double> x, std::span<double> gradient) {
    const double bend = x[1] - x[0] * x[0];
    gradient[0] = -400 * x[0] * bend - 2 * (1 - x[0]);
    gradient[1] = 200 * bend;
    return 100 * bend * bend + (1 - x[0]) * (1 - x[0]);
  };
  std::vector<double> x{-1.2, 1};
  Team team(1);
  minimize<double>(objective, Coordinates(2), x, 6, team,
                   [](const Iterate<double>& iterate) { return iterate.number < 200; });
  EXPECT_NEAR(x[0], 1, 1e-6);
  EXPECT_NEAR(x[1], 1, 1e-6);
}

TEST(Lbfgs, DoesNotLeapAfterAStepOverFlatGround) {
  // Nearly |x - 20|, so the first steps find almost no curvature.
  double farthest = 0;
  const Objective<double> objective = [&](std::span<const double> x, std::span<double> gradient) {
    farthest = std::max(farthest, std::abs(x[0]));
    const double value = std::hypot(1.0, x[0] - 20);
    gradient[0] = (x[0] - 20) / value;
    return value;
  };
  std::vector<double> x{0};
  Team team(1);
  minimize<double>(objective, Coordinates(1), x, 6, team,
                   [](const Iterate<double>& iterate) { return iterate.number < 50; });
  EXPECT_NEAR(x[0], 20, 1e-6);
  EXPECT_LT(farthest, 100);
}

TEST(GapEstimate, IsExactForAGeometricSeries) {
  std::vector<double> values(40);
  for (std::size_t k = 0; k < values.size(); ++k) values[k] = 3 + std::pow(0.9, k);
  EXPECT_NEAR(estimate_gap(values), values.back() - 3, 1e-12);
}

}  // namespace
}  // namespace suitei::optimize
