#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "crf/corpus/corpus_data.h"
#include "crf/model/feature_rows.h"

namespace suitei::crf {

/// The loss and gradient of single sequences through the general float64 lattice. It takes what
/// the batched kernel cannot: unknown labels, allowed-label sets, transitions that depend on the
/// input, and extreme weights. One instance serves one thread.
class ExactGradient {
 public:
  /// `rows` has a row for each of the corpus's attributes, by its id. Both must outlive this.
  ExactGradient(const CorpusData& corpus, const FeatureRows& rows);
  ~ExactGradient();

  /// One weight for each feature; they must stay alive and unchanged until the next call.
  void set_weights(std::span<const double> weights);

  /// Returns the sequence's weight times -log p(its labels), summing over unknown labels, and
  /// adds the gradient of that to `gradient`, unless it is empty.
  double add(std::size_t sequence, std::span<double> gradient);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace suitei::crf
