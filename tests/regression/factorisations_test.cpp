#include <map>
#include <numbers>

#include "linalg/cholesky.h"
#include "linalg/conjugate_gradients.h"
#include "linalg/kernels.h"
#include "linalg/workers.h"
#include "regression/fixtures.h"
#include "regression/numerics.h"
#include "stats/cubature.h"
#include "support/simd.h"

namespace suitei::regression::detail {
namespace {

// The counts of three crossed factors, and a last column that joins them all. With `reach`, a row's
// second level is near its first, which connects the levels poorly.
struct CrossedCounts {
  CrossedCounts(std::uint32_t first, std::uint32_t second, std::uint32_t reach, double ridge,
                bool has_right)
      : size(first + second + 3) {
    Random random(first);
    std::vector<std::map<std::uint32_t, double>> rows(size + 1);
    for (std::uint32_t row = 0; row <= size; ++row) rows[row][row] = row < size ? ridge : 1;
    for (std::uint32_t row = 0; row < 4 * first; ++row) {
      const std::uint32_t level = row % first;
      std::map<std::uint32_t, double> x = {
          {level, 1},
          {first + (level * second / first + random.below(reach)) % second, 1},
          {size - 1 - random.below(3), 1}};
      if (has_right) x[size] = random.normal();
      for (const auto& [i, a] : x) {
        for (auto j = x.find(i); j != x.end(); ++j) rows[i][j->first] += a * j->second;
      }
    }
    dense = WideMatrix(size + 1, size + 1);
    for (const auto& row : rows) {
      for (const auto& [column, value] : row) {
        pattern.columns.push_back(column);
        values.push_back(dense.high[pattern.size()][column] = value);
      }
      pattern.starts.push_back(values.size());
    }
  }

  std::uint32_t size;
  Pattern pattern;
  Numbers values;
  WideMatrix dense;
};

TEST(SparseCholesky, MatchesTheDenseFactor) {
  for (const std::uint32_t reach : {2, 300}) {
    const CrossedCounts counts(310, 300, reach, 0.3, true);
    const Cholesky dense(counts.dense, Numbers(counts.size));
    const WideVector weights = dense.solve(0);
    const std::vector<Entry> x = {{5, 1}, {400, -2}, {counts.size - 1, 0.5}};
    WideMatrix white(counts.size, 1);
    for (const auto& [index, value] : x) white.high[index][0] = value;
    dense.whiten(white, 1);
    double form = 0;
    for (std::size_t row = 0; row < counts.size; ++row) form += std::pow(white.high[row][0], 2);

    const Elimination plan(counts.pattern, 310, 1);
    test::for_each_simd_target([&] {
      SparseCholesky factor(plan, counts.values);
      ASSERT_TRUE(factor.is_valid());
      EXPECT_NEAR(factor.log_determinant(), dense.log_determinant(), 1e-9);
      EXPECT_NEAR(factor.residual(), dense.residual(0).high, 1e-9);
      for (std::size_t row = 0; const double weight : factor.solution())
        ASSERT_NEAR(weight, weights[row++].high, 1e-11);
      factor.invert();
      SparseCholesky::Scratch scratch;
      for (int turn = 0; turn < 2; ++turn)
        EXPECT_NEAR(factor.inverse_form(x, scratch), form, 1e-11);
      const Numbers image = factor.inverse_times(x);
      EXPECT_NEAR(image[5] - 2 * image[400] + image.back() / 2, form, 1e-11);
      Matrix images(2, image.size());
      factor.add_inverse_times(3, std::vector<std::vector<Entry>>{{}, {x.begin(), x.end()}},
                               images);
      for (std::size_t i = 0; i < image.size(); ++i) EXPECT_NEAR(images[1][i], 3 * image[i], 1e-11);
    });
  }
}

TEST(ConjugateGradients, SolveSingularSystemsHoweverTheyAreConnected) {
  for (const std::uint32_t reach : {2, 400}) {
    const CrossedCounts counts(900, 400, reach, 0, false);
    const auto times = [&](const Matrix& x) {
      Matrix y(x.rows(), x.columns());
      for (std::size_t i = 0; i < counts.size; ++i) {
        for (std::size_t at = counts.pattern.starts[i]; at < counts.pattern.starts[i + 1]; ++at) {
          const std::size_t j = counts.pattern.columns[at];
          add_scaled(y[i], counts.values[at], x[j], x.columns());
          if (i != j) add_scaled(y[j], counts.values[at], x[i], x.columns());
        }
      }
      return y;
    };
    Random random(reach);
    Matrix truth(counts.size, 19);
    for (std::size_t row = 0; row < counts.size; ++row)
      std::ranges::copy(mapped(normals(random, 19), 0.01), truth[row]);
    const Matrix right = times(truth);
    test::for_each_simd_target([&] {
      const SparseSolution solution = solve_semidefinite(counts.pattern, counts.values, 900, right);
      EXPECT_TRUE(solution.converged);
      const Matrix image = times(solution.x);
      for (std::size_t at = 0; at < 19 * counts.size; ++at)
        ASSERT_NEAR(image[at / 19][at % 19], right[at / 19][at % 19], 1e-8);
    });
  }
}

TEST(Workers, StopEveryThreadWhenTheCheckThrows) {
  const Workers workers(3, [] { throw std::runtime_error("cancelled"); });
  const auto spin = [](std::size_t /*item*/) {
    while (true) Workers::poll();
  };
  EXPECT_THROW(Workers::for_each(10, 1e9, spin), std::runtime_error);
}

TEST(Cubature, FindsAndIntegratesASkewedPeak) {
  // The logarithms of Gamma variables, the second of them sheared.
  const LogDensity density{[](const Point& x) {
    const double sheared = x[1] - x[0] / 3;
    return 4 * x[0] - std::exp(x[0]) + 2 * sheared - std::exp(sheared) + 30 * x[2] - std::exp(x[2]);
  }};
  const Mode mode = find_mode(density, {-4, 3, 0}, 1e-10);
  EXPECT_TRUE(agree(mode.point, {std::log(4), std::log(2) + std::log(4) / 3, std::log(30)}, 5));
  const Cubature nodes = integrate_about(density, mode, 100);
  EXPECT_NEAR(nodes.log_integral, std::lgamma(4) + std::lgamma(2) + std::lgamma(30), 0.05);
  double mean = 0;
  for (std::size_t node = 0; node < nodes.weights.size(); ++node)
    mean += nodes.weights[node] * std::exp(nodes.points[node][0]);
  EXPECT_NEAR(mean, 4, 0.2);
}

// Each evaluation is a factorisation, so the time of a fit grows no faster than one of those does.
TEST(Cubature, TakesNoMoreEvaluationsForTwoGroupsWithMoreLevels) {
  const auto evaluations = [](double levels, std::size_t most_points) {
    int count = 0;
    const LogDensity density{[&](const Point& x) {
      ++count;
      return levels * (x[0] - std::exp(2 * x[0]) / 2 + x[1] - 2 * std::exp(2 * x[1]));
    }};
    const Mode mode = find_mode(density, {-0.7, -0.7}, 1e-2);
    const int searching = count;
    const double exact = 2 * std::lgamma(levels / 2) - levels * std::log(levels) - std::log(4);
    EXPECT_NEAR(integrate_about(density, mode, most_points).log_integral, exact, 0.1);
    return std::pair(searching, count - searching);
  };
  EXPECT_LE(evaluations(3000, 1).first, evaluations(300, 31).first + 5);
  EXPECT_EQ(evaluations(300, 31).second, 31);
  EXPECT_EQ(evaluations(3000, 1).second, 1);
}

}  // namespace
}  // namespace suitei::regression::detail
