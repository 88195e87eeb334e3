#include "crf/interop/observation_weights.h"

#include <utility>

#include "crf/features/attribute_list.h"
#include "crf/features/rules.h"

namespace suitei::interop {

ObservationWeights::ObservationWeights(std::vector<std::string> labels,
                                       const crf::FeatureTemplate& features,
                                       const std::string& source)
    : labels_(labels.size()), features_(features), builder_(std::move(labels), features, source) {}

std::uint64_t weights_owned_by(std::string_view observation, std::uint64_t labels) {
  const std::uint8_t pairing = crf::pairing_of(observation);
  return ((pairing & crf::pairs_with_label) != 0 ? labels : 0) +
         ((pairing & crf::pairs_with_transition) != 0 ? labels * labels : 0);
}

void ObservationWeights::add(std::string_view observation, std::uint64_t index, double weight) {
  if (weight == 0) return;
  if ((crf::pairing_of(observation) & crf::pairs_with_label) != 0) {
    if (index < labels_) return builder_.add_state(observation, index, weight);
    index -= labels_;
  }
  // A bigram line that reads no column fires at every token, once for each time it is listed.
  const auto& lines = features_.rules().transition_lines;
  if (const auto line = lines.find(observation); line != lines.end()) {
    builder_.add_transition(index / labels_, index % labels_, line->second * weight);
  } else {
    builder_.add_edge(observation, index / labels_, index % labels_, weight);
  }
}

}  // namespace suitei::interop
