#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

/// Where the knots of a smooth go.
namespace suitei::regression::detail {

/// Some distinct values: all of them, or those with the least hashes (a bottom-k sample). It does
/// not depend on the order of the rows, nor on how they are divided.
class DistinctSample {
 public:
  static constexpr std::size_t capacity = 2048;

  void add(double value);
  [[nodiscard]] std::size_t size() const { return by_hash_.size(); }
  [[nodiscard]] std::vector<double> sorted() const;

 private:
  std::map<std::uint64_t, double> by_hash_;
};

/// The knots of one smooth. Each list rises from 0 to 1, the ends of the range.
struct Knots {
  /// As shares of the range of x.
  std::vector<double> plain;

  /// For an x with a long tail there is a second spline, in logarithm(x). Otherwise this is empty.
  std::vector<double> logarithmic{};
  double centre = 0;
  double width = 1;

  /// Straight within `width` of the centre, and logarithmic on both sides beyond.
  [[nodiscard]] double logarithm(double x) const { return std::asinh((x - centre) / width); }
  bool operator==(const Knots&) const = default;
};

[[nodiscard]] Knots even_knots(std::size_t count);

/// `count` knots that follow `sample`, which lies from `from` to `to`.
[[nodiscard]] Knots place_knots(const DistinctSample& sample, double from, double to,
                                std::size_t count);

}  // namespace suitei::regression::detail
