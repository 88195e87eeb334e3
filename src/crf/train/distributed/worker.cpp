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

std::vector<std::uint32_t> agreed_ids(const StringTable& local, const StringTable& agreed) {
  std::vector<std::uint32_t> ids(local.size());
  for (std::size_t i = 0; i < ids.size(); ++i) {
    ids[i] = agreed.find(local[i]);
    if (ids[i] == StringIndex::absent) {
      throw InputError(fmt::format("'{}' is not in the training plan", printable(local[i])),
                       "the data must not change while training runs");
    }
  }
  return ids;
}

LabelSets renumbered(const LabelSets& sets, std::size_t tokens,
                     std::span<const std::uint32_t> ids) {
  LabelSets result;
  std::vector<std::uint32_t> labels;
  for (std::size_t token = 0; token < tokens; ++token) {
    labels.clear();
    for (const std::uint32_t label : sets[token]) labels.push_back(ids[label]);
    std::ranges::sort(labels);
    result.set(token, labels);
  }
  return result;
}

void adopt_vocabulary(CorpusData& corpus, Vocabulary agreed) {
  const std::vector<std::uint32_t> labels = agreed_ids(corpus.labels, agreed.labels);
  const std::vector<std::uint32_t> attributes = agreed_ids(corpus.attributes, agreed.attributes);
  for (std::uint32_t& attribute : corpus.occurrences) attribute = attributes[attribute];
  for (std::uint32_t& label : corpus.gold) {
    if (label != CorpusData::unknown_label) label = labels[label];
  }
  corpus.candidates = renumbered(corpus.candidates, corpus.gold.size(), labels);
  corpus.allowed = renumbered(corpus.allowed, corpus.gold.size(), labels);
  // From here on only ids are read, and the names are most of a plan's size.
  agreed.attributes = StringTable();
  static_cast<Vocabulary&>(corpus) = std::move(agreed);
}

}  // namespace

struct Worker::State {
  explicit State(Corpus own) : corpus(std::move(own)) {}

  template <class Real>
  double evaluate(std::span<const Real> variables, std::span<Real> gradient) {
    if (variables.size() != space.variables ||
        (!gradient.empty() && gradient.size() != space.variables)) {
      throw InvalidArgument(fmt::format("expected vectors of {} variables", space.variables));
    }
    return shard->evaluate(variables, gradient);
  }

  Corpus corpus;
  FeatureSpace space;
  std::unique_ptr<Team> team;
  std::unique_ptr<Shard> shard;
};

Worker::Worker(Corpus corpus, std::string plan, int threads)
    : state_(std::make_unique<State>(std::move(corpus))) {
  if (auto prepared = PreparedCorpus(state_->corpus, /*is_shard=*/true).release()) {
    state_->corpus = std::move(*prepared);
  }
  CorpusData& data = state_->corpus.data();
  Vocabulary agreed;
  unpack_plan(std::move(plan), agreed, state_->space);
  adopt_vocabulary(data, std::move(agreed));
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

// The request is the variables, any rates, any drifts and the seed. The reply is the variables'
// moves and the number of threads that made them; a loss of NaN tells that there are none.
double Worker::descend(std::span<const float> request, std::span<float> reply) {
  const std::size_t count = state_->space.variables;
  const auto has_parts = [&](std::size_t number) { return request.size() == number * count + 1; };
  if (!(has_parts(1) || has_parts(2) || has_parts(3)) || reply.size() != count + 1)
    throw InvalidArgument("the vectors are not those that the coordinator gave");
  const auto rest = request.subspan(count, request.size() - count - 1);
  const auto rates = rest.first(std::min(count, rest.size()));
  const Sweep sweep{rates, static_cast<std::uint16_t>(request.back()), rest.subspan(rates.size())};
  const auto done = state_->shard->descend(request.first(count), sweep, reply.first(count));
  reply.back() = done ? static_cast<float>(done->threads) : 0;
  return done ? done->loss : NAN;
}

}  // namespace suitei::crf::distributed
