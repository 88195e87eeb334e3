#pragma once

#include <cmath>
#include <compare>

namespace suitei {

/// A number held as the unevaluated sum of two doubles, good to about 31 digits. `high` is the
/// nearest double. The algorithms are those analysed by Joldes, Muller and Popescu (2017); they
/// need floating-point contraction off.
struct DoubleDouble {
  double high = 0;
  double low = 0;

  constexpr DoubleDouble() = default;
  constexpr DoubleDouble(double value) : high(value) {}  // NOLINT(*-explicit-*)
  constexpr DoubleDouble(double high_part, double low_part) : high(high_part), low(low_part) {}

  friend auto operator<=>(const DoubleDouble&, const DoubleDouble&) = default;
};

/// a + b exactly.
inline DoubleDouble two_sum(double a, double b) {
  const double sum = a + b;
  const double b_part = sum - a;
  return {sum, (a - (sum - b_part)) + (b - b_part)};
}

/// a + b exactly, given |a| >= |b|.
inline DoubleDouble ordered_two_sum(double a, double b) {
  const double sum = a + b;
  return {sum, b - (sum - a)};
}

/// a * b exactly.
inline DoubleDouble two_product(double a, double b) {
  const double product = a * b;
  return {product, std::fma(a, b, -product)};
}

inline DoubleDouble operator-(DoubleDouble a) { return {-a.high, -a.low}; }

inline DoubleDouble operator+(DoubleDouble a, DoubleDouble b) {
  const DoubleDouble highs = two_sum(a.high, b.high);
  const DoubleDouble lows = two_sum(a.low, b.low);
  const DoubleDouble partial = ordered_two_sum(highs.high, highs.low + lows.high);
  return ordered_two_sum(partial.high, partial.low + lows.low);
}

inline DoubleDouble operator-(DoubleDouble a, DoubleDouble b) { return a + -b; }

inline DoubleDouble operator*(DoubleDouble a, DoubleDouble b) {
  const DoubleDouble highs = two_product(a.high, b.high);
  return ordered_two_sum(highs.high, highs.low + (a.high * b.low + a.low * b.high));
}

inline DoubleDouble operator/(DoubleDouble a, DoubleDouble b) {
  const double first = a.high / b.high;
  if (!std::isfinite(first) || !std::isfinite(b.high)) return first;
  const DoubleDouble remainder = a - b * first;
  const double second = remainder.high / b.high;
  const double third = (remainder - b * second).high / b.high;
  return ordered_two_sum(first, second) + third;
}

inline DoubleDouble& operator+=(DoubleDouble& a, DoubleDouble b) { return a = a + b; }
inline DoubleDouble& operator-=(DoubleDouble& a, DoubleDouble b) { return a = a - b; }
inline DoubleDouble& operator*=(DoubleDouble& a, DoubleDouble b) { return a = a * b; }

inline DoubleDouble square_root(DoubleDouble a) {
  const double root = std::sqrt(a.high);
  if (root == 0 || !std::isfinite(root)) return root;
  return ordered_two_sum(root, (a - two_product(root, root)).high / (2 * root));
}

inline DoubleDouble integer_power(DoubleDouble base, unsigned exponent) {
  DoubleDouble result = 1;
  for (; exponent != 0; exponent /= 2, base *= base) {
    if (exponent % 2 != 0) result *= base;
  }
  return result;
}

}  // namespace suitei
