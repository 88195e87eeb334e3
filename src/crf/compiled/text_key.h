#pragma once

#include <cstdint>
#include <string_view>

namespace suitei::crf {

/// A polynomial hash: the sum of (byte k + 1) * base^k, modulo 2^64. The hash of two texts joined
/// follows from their keys, so an attribute can be hashed without spelling it out.
struct TextKey {
  std::uint64_t hash = 0;
  /// base^length.
  std::uint64_t power = 1;

  [[nodiscard]] static constexpr TextKey of(std::string_view text) {
    // It is 3 modulo 8, so its powers take as long as any number's to repeat.
    constexpr std::uint64_t base = 0xb504f333f9de6483;
    TextKey key;
    for (const char byte : text) {
      key.hash += key.power * (static_cast<unsigned char>(byte) + 1U);
      key.power *= base;
    }
    return key;
  }

  /// The hash of this text followed by one whose hash is `rest`.
  [[nodiscard]] constexpr std::uint64_t before(std::uint64_t rest) const {
    return hash + power * rest;
  }

  bool operator==(const TextKey&) const = default;
};

}  // namespace suitei::crf
