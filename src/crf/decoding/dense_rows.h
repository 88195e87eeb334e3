#pragma once

#include <cstdint>
#include <span>

#include "base/memory.h"
#include "crf/feature_rows.h"

namespace suitei::crf {

/// The state weights of the attributes that have many labels but not all, spread into padded rows
/// so that they can be added as vectors. Few attributes are such, but they are the frequent ones.
class DenseRows {
 public:
  DenseRows(const FeatureRows& rows, std::span<const double> weights);

  /// Whether the state features of an attribute are here.
  [[nodiscard]] bool has(Range states) const { return states.size() >> shift_ != 0; }
  [[nodiscard]] const double* operator[](Range states) const {
    return values_.data() + starts_[states.begin >> shift_];
  }

 private:
  /// A row is here if it has 2^shift_ features or more, so no two start in one such run.
  unsigned shift_;
  AlignedVector<std::size_t> starts_;
  AlignedVector<double> values_;
};

}  // namespace suitei::crf
