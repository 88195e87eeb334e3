#pragma once

#include <cstdint>
#include <span>

#include "base/memory.h"
#include "crf/model/feature_rows.h"

namespace suitei::crf {

/// The state weights of the attributes that have many labels but not all, spread into padded rows
/// so that they can be added as vectors. Few attributes are such, but they are the frequent ones.
class PaddedRows {
 public:
  /// A row of this many features is here, however many labels there are.
  static constexpr std::size_t always_padded_from = 256;

  /// Small enough for a kernel to keep in registers.
  struct View {
    unsigned shift;
    std::size_t stride;
    const std::uint32_t* numbers;
    const double* values;

    [[nodiscard]] std::size_t fewest_features() const { return std::size_t{1} << shift; }
    /// The row whose state features start at `feature`. Feature 0 is always safe to ask for.
    [[nodiscard]] const double* operator[](std::size_t feature) const {
      return values + numbers[feature >> shift] * stride;
    }
  };

  PaddedRows(const FeatureRows& rows, std::span<const double> weights);

  /// Whether the state features of an attribute are here.
  [[nodiscard]] bool has(Range states) const { return states.size() >> shift_ != 0; }
  [[nodiscard]] View view() const { return {shift_, stride_, numbers_.data(), values_.data()}; }

 private:
  std::size_t stride_;
  /// A row is here if it has 2^shift_ features or more, so no two start in one such run.
  unsigned shift_;
  AlignedVector<std::uint32_t> numbers_ = {0};
  AlignedVector<double> values_;
};

}  // namespace suitei::crf
