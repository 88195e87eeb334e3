#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/team.h"
#include "crf/analyser/lattice_features.h"
#include "crf/mecab/word_graph.h"
#include "crf/train/words/adapted_dictionary.h"

namespace suitei::crf {

/// Minus the log likelihood of a corpus under the CRF over words. A path's score is minus its cost
/// in the dictionary over the cost factor, plus the weights of its features; so weights of 0 give
/// the dictionary's own model.
class LatticeLikelihood {
 public:
  /// The dictionary and the team must outlive it.
  LatticeLikelihood(const AdaptedDictionary& adapted, std::span<const Sequence> sentences,
                    Team& team);

  [[nodiscard]] const LatticeFeatures& features() const { return features_; }

  /// The gradient is each feature's expected count over all paths, minus that over the right ones.
  template <class Real>
  double evaluate(std::span<const Real> weights, std::span<Real> gradient) const;

  /// The sum of those two counts under the dictionary alone, which says how much a weight matters.
  [[nodiscard]] std::vector<float> counts() const;

 private:
  struct Word {
    LatticeFeatures::Word features;
    std::uint32_t own;
    float prior;
  };

  /// In its graphs, a connection's id is its place in `connections_`.
  struct Example {
    mecab::WordGraph all_paths;
    mecab::WordGraph right_paths;
    /// By node.
    std::vector<Word> words;
    LatticeFeatures::Context context;
    double weight = 0;
  };

  struct Connection {
    LatticeFeatures::Connection features;
    float prior;
  };

  class ExampleMaker;
  void add_grams(std::span<const Sequence> sentences);
  void add_words();
  void add_connections();

  template <class Real>
  double add_up(std::span<const Real> weights, double right_sign, std::span<Real> gradient) const;

  const AdaptedDictionary& adapted_;
  Team& team_;
  LatticeFeatures features_;
  std::vector<Example> examples_;
  std::vector<Connection> connections_;
};

}  // namespace suitei::crf
