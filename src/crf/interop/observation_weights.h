#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "crf/model/model_data.h"

namespace suitei::interop {

/// With L labels, an observation that starts with U owns L weights, one that starts with B owns
/// L * L, and one with * owns both.
[[nodiscard]] std::uint64_t weights_owned_by(std::string_view observation, std::uint64_t labels);

/// Builds a model from that layout, which CRF++ and Wapiti share.
class ObservationWeights {
 public:
  ObservationWeights(std::vector<std::string> labels, const crf::FeatureTemplate& features,
                     const std::string& source);

  [[nodiscard]] std::uint64_t owned_by(std::string_view observation) const {
    return weights_owned_by(observation, labels_);
  }

  /// `index` is below owned_by(observation).
  void add(std::string_view observation, std::uint64_t index, double weight);

  [[nodiscard]] crf::Model build() && { return std::move(builder_).build(); }

 private:
  std::uint64_t labels_;
  crf::FeatureTemplate features_;
  crf::ModelBuilder builder_;
};

}  // namespace suitei::interop
