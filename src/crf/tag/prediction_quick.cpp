// Prediction::State's first try at the best states, in floats.

#include <algorithm>

#include "crf/tag/prediction_state.h"

namespace suitei::crf {

std::span<const float> Prediction::State::float_scores(TokenScorer<float>* scorer) {
  if (scorer != nullptr && size() <= scored_tokens)
    return scorer->rows(*part_.sequence, part_.tokens);
  const std::size_t stride = tagger_->quick_viterbi->stride();
  float_scores_.resize(size() * stride);
  if (scorer != nullptr) {
    for (auto [t, end] = part_.tokens; t < end; t += scored_tokens) {
      std::ranges::copy(scorer->rows(*part_.sequence, {t, std::min(t + scored_tokens, end)}),
                        &float_scores_[(t - part_.tokens.begin) * stride]);
    }
    return float_scores_;
  }
  if (lattice().has_failed()) return {};
  std::ranges::fill(float_scores_, impossible);
  for (std::size_t t = 0; t < size(); ++t) {
    const Labels labels = lattice_.labels(t);
    const std::size_t first = lattice_.offset(t);
    float* const row = &float_scores_[t * stride];
    for (std::size_t slot = 0; slot < labels.size(); ++slot)
      row[labels[slot]] = static_cast<float>(lattice_.score(first + slot));
  }
  return float_scores_;
}

// The scores come from the tables of floats if those hold them all, and otherwise from the lattice.
// Where tokens allow only a few labels, the lattice's own Viterbi is quicker.
bool Prediction::State::find_states_quickly() {
  if (size() > QuickViterbi::most_tokens) return false;
  bool is_found = false;
  const auto find = [&](TokenScorer<float>* scorer) {
    const std::span<const float> scores = float_scores(scorer);
    if (scores.empty()) return;
    states_.resize(size());
    is_found = tagger_->quick_viterbi->find(scores.data(), states_, viterbi_scratch_);
    if (!is_found) states_.clear();
  };
  if (!has_lattice_ && compiled_->suits_floats() && allowed_.empty() && dense_->width == 0 &&
      !has_uncompiled_attributes()) {
    with_scorer<float>(find);
  } else if (2 * lattice().cells() > size() * tagger_->states.states()) {
    find(nullptr);
  }
  return is_found;
}

}  // namespace suitei::crf
