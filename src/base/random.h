#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>
#include <span>
#include <utility>

namespace suitei {

/// The SplitMix64 finaliser: a bijection whose outputs look independent.
[[nodiscard]] constexpr std::uint64_t mix_bits(std::uint64_t x) {
  x = (x ^ (x >> 30U)) * 0xBF58476D1CE4E5B9U;
  x = (x ^ (x >> 27U)) * 0x94D049BB133111EBU;
  return x ^ (x >> 31U);
}

/// Seeded numbers that, unlike those of <random>'s distributions, are the same with every
/// standard library. Different streams of one seed are independent.
class Random {
 public:
  explicit Random(std::uint64_t seed, std::uint64_t stream = 0)
      : state_(mix_bits(mix_bits(seed + golden_gamma) + stream)) {}

  std::uint64_t bits() { return mix_bits(state_ += golden_gamma); }

  /// Uniform on (0, 1).
  double uniform() { return (static_cast<double>(bits() >> 12U) + 0.5) * 0x1p-52; }

  /// Uniform on 0 .. count - 1.
  std::uint64_t below(std::uint64_t count) { return bits() % count; }

  double normal() {
    const double radius = std::sqrt(-2 * std::log(uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

  template <class T>
  void shuffle(std::span<T> items) {
    for (std::size_t left = items.size(); left > 1; --left) {
      std::swap(items[left - 1], items[below(left)]);
    }
  }

 private:
  static constexpr std::uint64_t golden_gamma = 0x9E3779B97F4A7C15U;
  std::uint64_t state_;
};

}  // namespace suitei
