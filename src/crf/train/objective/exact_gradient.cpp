#include "crf/train/objective/exact_gradient.h"

#include <limits>

#include "crf/scores/lattice.h"

namespace suitei::crf {

struct ExactGradient::State {
  State(const CorpusData& data, const FeatureRows& rows)
      : corpus(&data), potentials(rows, has_edge_attributes(rows)) {}

  const CorpusData* corpus;
  Potentials potentials;
  Lattice all_paths;
  Lattice gold_paths;
  std::vector<Labels> gold;
};

ExactGradient::ExactGradient(const CorpusData& corpus, const FeatureRows& rows)
    : state_(std::make_unique<State>(corpus, rows)) {}

ExactGradient::~ExactGradient() = default;

void ExactGradient::set_weights(std::span<const double> weights) {
  state_->potentials.set_weights({.values = weights.data()});
}

double ExactGradient::add(std::size_t sequence, std::span<double> gradient) {
  auto& [corpus, potentials, all_paths, gold_paths, gold] = *state_;
  const double weight = corpus->sequence_weights[sequence];
  if (weight == 0) return 0;
  gold.clear();
  for (auto [token, end] = corpus->tokens_of(sequence); token < end; ++token) {
    const bool is_known = corpus->gold[token] != CorpusData::unknown_label;
    gold.push_back(is_known ? Labels(&corpus->gold[token], 1) : corpus->candidates[token]);
  }
  all_paths.load(potentials, observe(*corpus, sequence));
  gold_paths.narrow(all_paths, gold);
  // Only a score past the range of float64 can fail; a line search then steps back.
  if (!all_paths.forward() || !gold_paths.forward()) return std::numeric_limits<double>::infinity();
  if (!gradient.empty()) all_paths.add_gradient(gold_paths, weight, gradient);
  return weight * all_paths.loss(gold_paths);
}

}  // namespace suitei::crf
