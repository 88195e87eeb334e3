#pragma once

#include <vector>

#include "crf/scores/feature_lattice.h"

namespace suitei::crf {

/// All the paths of one training sequence at a time, and those that agree with its labels. It is in
/// float64, and takes whatever the batched kernel cannot. One instance serves one thread.
struct LabelledLattice {
  /// `rows` has a row for each of the corpus's attributes, by its id. Both must outlive this.
  LabelledLattice(const EncodedTokens& data, const FeatureRows& rows)
      : corpus(data), potentials(rows, has_edge_attributes(rows)) {}

  /// One for each feature; they must stay alive until the next call.
  void set_weights(std::span<const double> weights) {
    potentials.set_weights({.values = weights.data()});
  }

  /// Loads `all_paths` and `labels`; `gold_paths` waits for narrow().
  void load(std::size_t sequence) {
    labels.clear();
    for (auto [token, end] = corpus.tokens_of(sequence); token < end; ++token) {
      labels.push_back(corpus.labels_of(token));
    }
    all_paths.load(potentials, observe(corpus, sequence));
  }
  void narrow() { gold_paths.narrow(all_paths, labels); }

  /// Returns the sequence's weight times -log p(its labels), summing over unknown labels, and adds
  /// `scale` times the gradient of that to `gradient`, unless it is empty. Only a score past the
  /// range of float64 makes it infinite.
  double add(std::size_t sequence, std::span<double> gradient, double scale = 1) {
    const double weight = corpus.sequence_weights[sequence];
    if (weight == 0) return 0;
    load(sequence);
    narrow();
    if (!all_paths.forward() || !gold_paths.forward()) return -impossible;
    if (!gradient.empty()) all_paths.add_gradient(gold_paths, scale * weight, gradient);
    return weight * all_paths.loss(gold_paths);
  }

  const EncodedTokens& corpus;
  Potentials potentials;
  /// By token; empty where the label is unknown.
  std::vector<Labels> labels;
  FeatureLattice all_paths;
  Lattice gold_paths;
};

}  // namespace suitei::crf
