#include "crf/scores/padded_rows.h"

#include <algorithm>
#include <bit>
#include <vector>

#include "crf/scores/observations.h"
#include "lattice/exact/kernels.h"

namespace suitei::crf {

PaddedRows::PaddedRows(const FeatureRows& rows, std::span<const double> weights)
    : stride_(lattice::padded(rows.labels)),
      shift_(std::bit_width(std::clamp<std::size_t>(stride_ / 4, 4, always_padded_from) - 1)) {
  std::vector<Range> chosen;
  for (std::size_t attribute = 0; attribute < rows.attributes(); ++attribute) {
    if (!has(rows.row(attribute))) continue;
    const Range states = state_features(rows, attribute);
    if (has(states) && states.size() < rows.labels) chosen.push_back(states);
  }
  if (chosen.empty()) return;
  numbers_.resize((chosen.back().begin >> shift_) + 1);
  values_.resize(chosen.size() * stride_);
  for (std::uint32_t number = 0; number < chosen.size(); ++number) {
    numbers_[chosen[number].begin >> shift_] = number;
    for (auto [k, end] = chosen[number]; k < end; ++k) {
      values_[number * stride_ + rows.cells[k]] = weights[k];
    }
  }
}

}  // namespace suitei::crf
