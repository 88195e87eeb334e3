#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "base/memory.h"

namespace suitei::crf {

/// A matrix with a row of real-valued attributes for each token. A token that has none has zeros.
///
/// append() keeps a value in one byte for as long as that loses nothing: while every value is
/// `step` times a whole number from -127 to 127, as an encoder's are. After that it keeps floats.
struct DenseRows {
  static constexpr float step = 1.0F / 64;

  std::size_t width = 0;
  /// At most one of the two holds anything.
  AlignedVector<float> values = {};
  AlignedVector<std::int8_t> codes = {};

  /// The number of values.
  [[nodiscard]] std::size_t size() const { return values.size() + codes.size(); }
  [[nodiscard]] std::size_t bytes() const { return sizeof(float) * values.size() + codes.size(); }
  /// Some rows as they are stored, for comparing with other rows of this matrix.
  [[nodiscard]] std::span<const std::byte> stored(std::size_t first, std::size_t count) const;
  /// A token's row, or nothing if it is all zeros. Valid until this thread's next call.
  [[nodiscard]] std::span<const float> operator[](std::size_t token) const {
    return width == 0 ? std::span<const float>() : row(token);
  }

  void append(const DenseRows& from, std::size_t first, std::size_t count);
  /// Makes room for `count` rows like those of `from`.
  void reserve(const DenseRows& from, std::size_t count);
  void clear() {
    values.clear();
    codes.clear();
  }
  void each_part(auto visit) { visit(width, values, codes); }

 private:
  [[nodiscard]] std::span<const float> row(std::size_t token) const;
};

}  // namespace suitei::crf
