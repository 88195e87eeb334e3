#include "linalg/kernels.h"

#include "linalg/orthogonalize.h"
#include "regression/fixtures.h"
#include "regression/numerics.h"
#include "support/simd.h"

namespace suitei::regression::detail {
namespace {

WideMatrix random_wide(Random& random, std::size_t rows, std::size_t columns, bool has_low) {
  WideMatrix values(rows, columns);
  for (std::size_t i = 0; i < rows; ++i) {
    const double scale = std::exp(10 * random.normal());
    for (std::size_t j = 0; j < columns; ++j) {
      values[i].set(j, has_low ? two_product(scale, random.normal()) : scale * random.normal());
    }
  }
  return values;
}

double gap(DoubleDouble a, DoubleDouble b) { return std::abs((a - b).high); }

TEST(DoubleDouble, KeepsThirtyDigits) {
  // Both parts of the square root of two, and 3^60 = 42391158275216203514294433201.
  EXPECT_LT(gap(square_root(2), {1.4142135623730951, -9.667293313452913e-17}), 1e-31);
  EXPECT_LT(gap(integer_power(3, 60), two_product(42391158275216, 1e15) + 203514294433201.0), 1e-2);
  EXPECT_LT(gap(DoubleDouble(1) / 7 * 7, 1), 1e-31);
  EXPECT_EQ((two_sum(1, 1e-25) - 1).high, 1e-25);
}

TEST(Kernels, GramMatchesScalarSums) {
  test::for_each_simd_target([] {
    Random random(3);
    for (const std::size_t width : {1, 2, 3, 4, 7, 62}) {
      for (const bool has_low : {false, true}) {
        const std::size_t count = width > 10 ? 24 : 512;
        const WideMatrix block = random_wide(random, width, count, has_low);
        WideMatrix gram(width, width);
        add_gram(block, 0, 8, has_low, gram);
        add_gram(block, 8, count - 8, has_low, gram);
        for (std::size_t i = 0; i < width; ++i) {
          for (std::size_t j = i; j < width; ++j) {
            DoubleDouble sum;
            for (std::size_t at = 0; at < count; ++at) sum += block[i][at] * block[j][at];
            ASSERT_LT(gap(gram[i][j], sum), 1e-28 * std::sqrt(gram.high[i][i] * gram.high[j][j]))
                << width;
          }
        }
      }
    }
  });
}

TEST(Kernels, RunsOfAnyLengthMatchScalarArithmetic) {
  test::for_each_simd_target([] {
    Random random(4);
    for (std::size_t count = 0; count < 19; ++count) {
      const WideMatrix before = random_wide(random, 2, 20, true);
      WideMatrix after = before;
      const DoubleDouble scale = DoubleDouble(1) / 3;
      add_scaled(after[0].from(1), scale, before[1].from(1), count);
      multiply_each(after[1].from(1), before[0].from(1), count);
      for (std::size_t at = 0; at < 20; ++at) {
        const DoubleDouble a = before[0][at];
        const DoubleDouble b = before[1][at];
        const bool touched = at >= 1 && at <= count;
        EXPECT_LE(gap(after[0][at], touched ? a + scale * b : a),
                  1e-31 * (std::abs(a.high) + std::abs(b.high)));
        EXPECT_LE(gap(after[1][at], touched ? a * b : b), 1e-31 * std::abs(a.high * b.high));
      }
    }
  });
}

TEST(Kernels, OrthogonalRowsKeepTheCrossProducts) {
  test::for_each_simd_target([] {
    Random random(5);
    for (const std::size_t count : {5, 51}) {
      const std::size_t length = count + 6;
      const Matrix before = random_wide(random, count, length, false).high;
      Matrix after = before;
      orthogonalize_rows(after, length);
      const Matrix between = multiply(after, after.transposed());
      const Matrix cross = multiply(after.transposed(), after);
      for (std::size_t i = 1; i < count; ++i) {
        EXPECT_LT(std::abs(between[i][i - 1]),
                  1e-13 * std::sqrt(between[i][i] * between[i - 1][i - 1]));
        double expected = 0;
        for (std::size_t k = 0; k < count; ++k) expected += before[k][i] * before[k][0];
        EXPECT_NEAR(cross[i][0], expected, 1e-12 * std::sqrt(cross[i][i] * cross[0][0]));
      }
    }
  });
}

TEST(MixtureQuantiles, InvertTheExactDistribution) {
  const Numbers shares = {0.7, 0.25, 0.05};
  const Numbers centres = {0, 1, -4};
  const Numbers scales = {1, 0.3, 20};
  for (const double df : {1.0, 2.5, 9.0, 1e6}) {
    for (const double level : {0.2, 0.95, 0.999}) {
      const double tail = (1 - level) / 2;
      const double point =
          MixtureQuantiles(df).lower(tail, -two_sided_quantile(level, df), shares, centres, scales);
      double below = 0;
      for (std::size_t part = 0; part < 3; ++part) {
        const double t = (point - centres[part]) / scales[part];
        below += shares[part] *
                 (t < 0 ? two_sided_p_value(t, df) / 2 : 1 - two_sided_p_value(t, df) / 2);
      }
      EXPECT_NEAR(below, tail, 1e-9) << df << " " << level;
    }
  }
}

}  // namespace
}  // namespace suitei::regression::detail
