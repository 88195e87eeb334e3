#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/team.h"
#include "crf/corpus/corpus_data.h"
#include "crf/train/objective/block_momentum.h"
#include "crf/train/objective/feature_space.h"

namespace suitei::crf {

/// One pass of stochastic gradient descent from a point x. It moves a copy z of x, by
/// z -= rates * gradient of the batch at z.
struct SgdPass {
  /// By variable. Without them nothing moves: the pass counts how often each variable occurs, and
  /// fails if the data does not allow SVRG.
  std::span<const float> rates = {};
  /// How many passes came before. It seeds the order of the batches.
  std::uint16_t number = 0;
  /// If given, the pass is SVRG with x as its snapshot: the batch's gradient at x is subtracted,
  /// and a variable moves by its correction at each occurrence. It may be the array that gets the
  /// change.
  std::span<const float> correction = {};
};

struct SgdOutcome {
  /// The sum of the batches' losses, each where the pass met it.
  double loss;
  /// How many shards had sequences.
  std::size_t shards;
};

/// The negative log-likelihood as a function of a FeatureSpace's variables. Each call returns it
/// and overwrites `gradient`, unless that is empty. Float is the fast path; both are right for any
/// finite variables.
class Likelihood {
 public:
  virtual ~Likelihood() = default;
  virtual double evaluate(std::span<const float> x, std::span<float> gradient) = 0;
  virtual double evaluate(std::span<const double> x, std::span<double> gradient) = 0;
  /// Whether the last call's variables were too extreme for the batched kernel.
  [[nodiscard]] virtual bool was_out_of_range() const { return false; }
  /// Each shard descends from `x` on its own sequences; `change` gets the sum of their moves.
  /// Returns nothing if the batched kernel cannot take every sequence.
  virtual std::optional<SgdOutcome> descend(std::span<const float> x, const SgdPass& pass,
                                            std::span<float> change) = 0;
};

/// The likelihood of a corpus on one machine. Each member of the team has a fixed share of the
/// sequences, and sums are taken in a fixed order, so results do not depend on timing. A streamed
/// corpus takes a round for each of its parts, whose batches are kept on disk.
class Shard final : public Likelihood {
 public:
  /// All three must outlive the shard.
  Shard(const CorpusData& corpus, const FeatureSpace& space, Team& team);
  ~Shard() override;

  /// If not, the batches hold all that the shard will read, and the corpus may lose its tokens.
  [[nodiscard]] bool has_general_sequences() const;

  double evaluate(std::span<const float> x, std::span<float> gradient) override;
  double evaluate(std::span<const double> x, std::span<double> gradient) override;
  [[nodiscard]] bool was_out_of_range() const override { return was_out_of_range_; }
  std::optional<SgdOutcome> descend(std::span<const float> x, const SgdPass& pass,
                                    std::span<float> change) override;

 private:
  class Part;
  struct Round;

  template <class Real>
  double evaluate_as(std::span<const Real> x, std::span<Real> gradient);
  void enter(std::size_t round, int member);
  void descend_in_blocks(BlockMomentum& momentum, std::uint16_t pass);
  template <class Real>
  double add_up(std::span<Real> gradient, bool is_first);
  template <class Real>
  double add_exact(std::size_t round, std::span<const Real> x, std::span<Real> gradient);

  const CorpusData& corpus_;
  const FeatureSpace& space_;
  Team& team_;
  std::vector<std::unique_ptr<Part>> parts_;
  std::vector<Round> rounds_;
  std::unique_ptr<io::Spool> spool_;
  /// Empty on one thread.
  SharedVariables shared_;
  bool was_out_of_range_ = false;
  /// By feature, for the general lattice.
  std::vector<double> weights_;
};

/// `threads`, or fewer if the corpus is too small to keep them busy.
[[nodiscard]] int useful_threads(int threads, const CorpusData& corpus);

}  // namespace suitei::crf
