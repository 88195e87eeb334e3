#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.h"
#include "crf/corpus/prepare.h"
#include "crf/train/distributed/messages.h"
#include "crf/train/fit.h"
#include "suitei/crf/distributed.h"
#include "suitei/error.h"

namespace suitei::crf::distributed {
namespace {

void require_no_more(const StringTable& names, std::size_t planned) {
  if (names.size() == planned) return;
  throw InputError(fmt::format("'{}' is not in the training plan", printable(names[planned])),
                   "the data must not change while training runs");
}

/// Gives `agreed`, which has only the plan's vocabulary, the sequences of `own`.
void renumber(Corpus own, CorpusData& agreed) {
  if (auto prepared = PreparedCorpus(own, /*is_shard=*/true).release()) own = std::move(*prepared);
  const std::size_t labels = agreed.labels.size();
  const std::size_t attributes = agreed.attributes.size();
  agreed.occurrences.reserve(own.data().occurrences.size());
  agreed.dense.reserve(own.data().dense, own.tokens());
  append_sequences(agreed, own.data());
  require_no_more(agreed.labels, labels);
  require_no_more(agreed.attributes, attributes);
  // From here on only ids are read, and the names are most of a plan's size.
  agreed.attributes = StringTable();
}

}  // namespace

struct Worker::State {
  template <class Real>
  double evaluate(std::span<const Real> variables, std::span<Real> gradient) {
    if (variables.size() != space.variables ||
        (!gradient.empty() && gradient.size() != space.variables)) {
      throw InvalidArgument(fmt::format("expected vectors of {} variables", space.variables));
    }
    return shard->evaluate(variables, gradient);
  }

  CorpusData corpus;
  FeatureSpace space;
  std::unique_ptr<Team> team;
  std::unique_ptr<Shard> shard;
};

Worker::Worker(Corpus corpus, std::string plan, int threads) : state_(std::make_unique<State>()) {
  CorpusData& data = state_->corpus;
  unpack_plan(std::move(plan), data, state_->space);
  renumber(std::move(corpus), data);
  state_->team = std::make_unique<Team>(useful_threads(resolve_threads(threads), data));
  state_->shard = std::make_unique<Shard>(data, state_->space, *state_->team);
}

Worker::~Worker() = default;

double Worker::evaluate(std::span<const float> variables, std::span<float> gradient) {
  return state_->evaluate(variables, gradient);
}

double Worker::evaluate(std::span<const double> variables, std::span<double> gradient) {
  return state_->evaluate(variables, gradient);
}

// The request is the variables, any rates, any corrections and the pass's number. The reply is the
// variables' moves, and 1 if the worker has sequences; a loss of NaN tells that there are no moves.
double Worker::descend(std::span<const float> request, std::span<float> reply) {
  const std::size_t count = state_->space.variables;
  const auto has_parts = [&](std::size_t number) { return request.size() == number * count + 1; };
  if (!(has_parts(1) || has_parts(2) || has_parts(3)) || reply.size() != count + 1)
    throw InvalidArgument("the vectors are not those that the coordinator gave");
  const auto rest = request.subspan(count, request.size() - count - 1);
  const auto rates = rest.first(std::min(count, rest.size()));
  const SgdPass pass{rates, static_cast<std::uint16_t>(request.back()), rest.subspan(rates.size())};
  const auto done = state_->shard->descend(request.first(count), pass, reply.first(count));
  reply.back() = done ? static_cast<float>(done->shards) : 0;
  return done ? done->loss : NAN;
}

}  // namespace suitei::crf::distributed
