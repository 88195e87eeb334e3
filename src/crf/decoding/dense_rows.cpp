#include "crf/decoding/dense_rows.h"

#include <bit>
#include <vector>

#include "crf/decoding/kernels.h"

namespace suitei::crf {

DenseRows::DenseRows(const FeatureRows& rows, std::span<const double> weights)
    : shift_(std::max<unsigned>(std::bit_width(padded(rows.labels) / 4 - 1), 2)) {
  std::vector<Range> chosen;
  for (std::size_t attribute = 0; attribute < rows.attributes(); ++attribute) {
    if (!has(rows.row(attribute))) continue;
    const Range states = state_features(rows, attribute);
    if (has(states) && states.size() < rows.labels) chosen.push_back(states);
  }
  if (chosen.empty()) return;
  starts_.resize((chosen.back().begin >> shift_) + 1);
  values_.resize(chosen.size() * padded(rows.labels));
  std::size_t start = 0;
  for (const Range states : chosen) {
    starts_[states.begin >> shift_] = start;
    for (std::size_t k = states.begin; k < states.end; ++k)
      values_[start + rows.cells[k]] = weights[k];
    start += padded(rows.labels);
  }
}

}  // namespace suitei::crf
