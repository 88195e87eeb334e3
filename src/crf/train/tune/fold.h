#pragma once

#include <cstdint>
#include <vector>

#include "crf/corpus/prepare.h"
#include "crf/train/fit.h"
#include "suitei/crf/corpus.h"

namespace suitei::crf {

/// A hash of all that a model sees of a sequence.
[[nodiscard]] std::uint64_t hash_of_attributes(const EncodedTokens& corpus, std::size_t sequence);

/// Each sequence's fold, at random. Sequences with the same attributes share one, since a copy in
/// training would vouch for its twin. Throws InvalidArgument unless there are from 2 folds to one
/// for each distinct sequence.
[[nodiscard]] std::vector<int> deal_folds(const Corpus& corpus, int folds, std::uint64_t seed);

struct Penalties {
  double c1 = 0;
  double c2 = 0;
  bool operator==(const Penalties&) const = default;
};

/// A training set that is laid out once and then fitted under many penalties, each time from
/// where earlier fits point.
class Fold {
 public:
  /// Both corpora and the team must outlive the fold.
  Fold(const Corpus& training, const Corpus& held_out, const TrainOptions& options, Team& team);

  struct Outcome {
    Evaluation held_out;
    int iterations = 0;
    bool was_cancelled = false;
  };
  [[nodiscard]] Outcome fit(Penalties penalties);

  /// Frees all fits but the latest few and the one with `best`.
  void forget_old_fits(Penalties best);

  /// The fit with these penalties, which must not have been forgotten.
  [[nodiscard]] Model model(Penalties penalties) const;
  [[nodiscard]] const Corpus& held_out() const { return held_out_; }

 private:
  struct Solution {
    Penalties penalties;
    std::vector<float> x;
  };

  [[nodiscard]] std::vector<double> starting_point(Penalties penalties) const;

  PreparedCorpus training_;
  std::optional<Corpus> completed_;
  const Corpus& held_out_;
  Team& team_;
  Fit fit_;
  Shard shard_;
  Stopwatch stopwatch_;
  /// Oldest first.
  std::vector<Solution> solutions_;
};

}  // namespace suitei::crf
