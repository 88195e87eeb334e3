#pragma once

#include <cstddef>
#include <span>

namespace suitei::crf {

/// One row for each token: that of token t starts `offset` numbers into windows[t].
template <class Real>
struct RowSource {
  const Real* const* windows;
  std::size_t offset;
};

/// Tokens are summed so many at a time, so every array must have room for a multiple of it.
inline constexpr std::size_t tokens_per_tile = 4;

/// Sets each token's row in `sums` to the sum of its rows. All are aligned, and of `stride`
/// numbers.
void sum_rows(std::span<const RowSource<float>> sources, std::size_t tokens, std::size_t stride,
              float* sums);
void sum_rows(std::span<const RowSource<double>> sources, std::size_t tokens, std::size_t stride,
              double* sums);

}  // namespace suitei::crf
