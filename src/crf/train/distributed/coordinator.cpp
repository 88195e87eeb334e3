#include <algorithm>
#include <cmath>
#include <utility>

#include "crf/corpus/prepare.h"
#include "crf/features/resources.h"
#include "crf/train/batch/mode.h"
#include "crf/train/distributed/messages.h"
#include "crf/train/fit.h"
#include "suitei/crf/distributed.h"
#include "suitei/error.h"

namespace suitei::crf::distributed {
namespace {

class ClusterLikelihood final : public Likelihood {
 public:
  ClusterLikelihood(const ClusterSum<float>& sum_float, const ClusterSum<double>& sum_double,
                    const ClusterSum<float>& sum_descents)
      : sum_float_(sum_float), sum_double_(sum_double), sum_descents_(sum_descents) {}

  double evaluate(std::span<const float> x, std::span<float> gradient) override {
    return sum_float_(x, gradient);
  }
  double evaluate(std::span<const double> x, std::span<double> gradient) override {
    return sum_double_(x, gradient);
  }

  // See Worker::descend() for what travels.
  std::optional<SgdOutcome> descend(std::span<const float> x, const SgdPass& pass,
                                    std::span<float> change) override {
    if (!sum_descents_) return std::nullopt;
    AlignedVector<float> request(x.size() + pass.rates.size() + pass.correction.size() + 1);
    auto end = request.begin();
    for (const auto part : {x, pass.rates, pass.correction}) end = std::ranges::copy(part, end).out;
    *end = pass.number;
    AlignedVector<float> reply(x.size() + 1);
    const double loss = sum_descents_(request, reply);
    if (std::isnan(loss)) return std::nullopt;
    std::copy_n(reply.begin(), x.size(), change.begin());
    return SgdOutcome{loss, static_cast<std::size_t>(reply.back())};
  }

 private:
  const ClusterSum<float>& sum_float_;
  const ClusterSum<double>& sum_double_;
  const ClusterSum<float>& sum_descents_;
};

}  // namespace

struct Summary::State {
  Vocabulary vocabulary;
  Census census;
};

Summary::Summary() : state_(std::make_unique<State>()) {}
Summary::Summary(Summary&& other) noexcept = default;
Summary& Summary::operator=(Summary&& other) noexcept = default;
Summary::~Summary() = default;

Summary::Summary(const Corpus& corpus) : Summary() {
  const PreparedCorpus prepared(corpus, /*is_shard=*/true);
  state_->vocabulary = static_cast<const Vocabulary&>(prepared.data());
  state_->census = take_census(prepared.data());
}

Summary Summary::from_bytes(std::string bytes) {
  Summary summary;
  unpack_summary(std::move(bytes), summary.state_->vocabulary, summary.state_->census);
  return summary;
}

std::string Summary::to_bytes() const { return pack_summary(state_->vocabulary, state_->census); }

void Summary::merge(const Summary& other) {
  if (&other == this) throw InvalidArgument("a summary cannot be merged into itself");
  const FeatureTemplate& mine = state_->vocabulary.features;
  const FeatureTemplate& theirs = other.state_->vocabulary.features;
  if (mine.syntax() != theirs.syntax() || mine.text() != theirs.text()) {
    throw InvalidArgument("the corpora were made with different templates");
  }
  // A shard that is empty, or has no entity, has learnt less than the others.
  if (tokens() == 0 || (theirs.resources().hides_ends && !mine.resources().hides_ends)) {
    state_->vocabulary.features = theirs;
  }
  merge_census(state_->vocabulary, state_->census, other.state_->vocabulary, other.state_->census);
}

std::size_t Summary::tokens() const { return state_->census.size.tokens; }

struct Coordinator::State {
  State(Vocabulary merged, Census census, const TrainOptions& options)
      : vocabulary(std::move(merged)), fit(vocabulary, std::move(census), options) {}

  Vocabulary vocabulary;
  Fit fit;
};

Coordinator::Coordinator(Summary summary, const TrainOptions& options) {
  if (options.algorithm != Algorithm::lbfgs) {
    throw InvalidArgument(
        "only lbfgs can train on a cluster; the others update after each sequence");
  }
  state_ = std::make_unique<State>(std::move(summary.state_->vocabulary),
                                   std::move(summary.state_->census), options);
}

Coordinator::~Coordinator() = default;

std::string Coordinator::plan() const {
  return pack_plan(state_->fit.vocabulary(), state_->fit.space());
}

std::size_t Coordinator::variables() const { return state_->fit.space().variables; }

TrainResult Coordinator::train(const ClusterSum<float>& sum_float,
                               const ClusterSum<double>& sum_double,
                               const ClusterSum<float>& sum_descents) const {
  Team team(state_->fit.options().threads);
  ClusterLikelihood likelihood(sum_float, sum_double, sum_descents);
  Task task = state_->fit.start();
  return build_result(state_->fit, task.monitor, solve_in_batch(task, likelihood, team));
}

}  // namespace suitei::crf::distributed
