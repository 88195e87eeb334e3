#include <fmt/core.h>

#include <cmath>

#include "crf/tag/entity_probability.h"
#include "crf/tag/prediction_state.h"
#include "lattice/exact/paths.h"
#include "suitei/error.h"
#include "suitei/limits.h"

namespace suitei::crf {
namespace {

void check_span(const Prediction::State& state, std::size_t begin,
                std::span<const std::size_t> labels) {
  if (begin > state.size() || labels.size() > state.size() - begin) {
    throw InvalidArgument(fmt::format("position {} is past the end of a sequence of {} tokens",
                                      std::max(begin, state.size()), state.size()));
  }
  const std::size_t count = state.tagger().model.labels().size();
  for (const std::size_t label : labels) {
    if (label >= count) throw InvalidArgument(fmt::format("no label {} among {}", label, count));
  }
}

Path checked_states(const Prediction::State& state, std::span<const std::size_t> path) {
  if (path.size() != state.size()) {
    throw InvalidArgument(fmt::format("found {} labels for {} tokens", path.size(), state.size()));
  }
  check_span(state, 0, path);
  return state.tagger().states.to_states(path);
}

std::vector<ScoredPath> as_labels(const Prediction::State& state, std::vector<ScoredPath> paths) {
  for (ScoredPath& path : paths) state.tagger().states.to_labels(path.labels);
  return paths;
}

void check_path_count(std::string_view what, std::size_t count, std::size_t limit,
                      std::size_t tokens) {
  if (count > limit) {
    throw InvalidArgument(fmt::format("{} must be at most {}, not {}", what, limit, count));
  }
  require_memory(static_cast<double>(sizeof(std::size_t) * count * tokens),
                 fmt::format("a list of {} paths of {} tokens", count, tokens));
}

double entropy_of(std::span<const double> probabilities) {
  double sum = 0;
  for (const double p : probabilities) sum -= p > 0 ? p * std::log(p) : 0;
  return std::max(sum, 0.0);
}

}  // namespace

Prediction::Prediction(std::unique_ptr<State> state) : state_(std::move(state)) {}
Prediction::Prediction(Prediction&& other) noexcept = default;
Prediction& Prediction::operator=(Prediction&& other) noexcept = default;
Prediction::~Prediction() { State::retire(std::move(state_)); }

std::size_t Prediction::size() const { return state_->size(); }

const Path& Prediction::labels() { return state_->labels(); }

std::vector<ScoredPath> Prediction::nbest(std::size_t count) {
  check_path_count("nbest", count, limits::crf_nbest, size());
  return as_labels(*state_, state_->nbest(count));
}

std::vector<ScoredPath> Prediction::sample(std::size_t count, std::uint64_t seed) {
  check_path_count("the number of samples", count, limits::crf_samples, size());
  Random random(seed);
  std::vector<std::vector<std::size_t>> by_component(state_->components());
  for (std::size_t i = 0; i < count; ++i) {
    by_component[random.below(by_component.size())].push_back(i);
  }
  std::vector<ScoredPath> paths(count);
  for (std::size_t c = 0; c < by_component.size(); ++c) {
    for (const std::size_t i : by_component[c]) {
      paths[i].labels = sample_path(state_->component(c), random);
    }
  }
  state_->weigh(paths);
  return as_labels(*state_, std::move(paths));
}

std::span<const double> Prediction::marginals() { return state_->marginal_table(); }

double Prediction::marginal(std::size_t token, std::size_t label) {
  check_span(*state_, token, {&label, 1});
  return state_->label_marginal(token, label);
}

double Prediction::log_probability(std::span<const std::size_t> path) {
  ScoredPath scored{checked_states(*state_, path)};
  state_->weigh({&scored, 1});
  return scored.log_probability;
}

double Prediction::span_probability(std::size_t begin, std::span<const std::size_t> labels) {
  check_span(*state_, begin, labels);
  // The last label may end its entity or not.
  const LabelStates& states = state_->tagger().states;
  const Path ended = states.to_states(labels);
  Path open = ended;
  if (!open.empty()) open.back() = states.open_state(labels.back());
  double sum = 0;
  for (std::size_t c = 0; c < state_->components(); ++c) {
    sum += labels_probability(state_->component(c), begin, ended);
    if (open != ended) sum += labels_probability(state_->component(c), begin, open);
  }
  return sum / static_cast<double>(state_->components());
}

std::vector<Entity> Prediction::entities(std::span<const std::size_t> path) {
  const Path states = checked_states(*state_, path);
  const EntityScheme& scheme = state_->tagger().scheme;
  if (!state_->tagger().model.marks_entities()) return {};
  const std::vector<EntitySpan> spans = scheme.entities(states);
  if (spans.empty()) return {};
  std::vector<Entity> entities;
  entities.reserve(spans.size());
  for (const EntitySpan& span : spans) {
    entities.push_back({std::string(scheme.type_name(span.type)), span.begin, span.end});
  }
  for (std::size_t c = 0; c < state_->components(); ++c) {
    Lattice& lattice = state_->component(c);
    for (std::size_t i = 0; i < spans.size(); ++i) {
      entities[i].probability += entity_probability(lattice, scheme, spans[i]);
    }
  }
  const std::optional<Calibration>& calibration = state_->tagger().calibration;
  for (std::size_t i = 0; i < spans.size(); ++i) {
    double& probability = entities[i].probability;
    probability /= static_cast<double>(state_->components());
    if (calibration && !state_->is_user_name(spans[i]))
      probability = calibration->probability(log_odds(probability));
  }
  return entities;
}

// The mutual information is the entropy of the mean less the mean of the draws' entropies.
std::vector<Uncertainty> Prediction::uncertainty() {
  std::vector<Uncertainty> result(size());
  for (std::size_t t = 0; t < size(); ++t)
    result[t].total = entropy_of(state_->by_label(t, state_->marginals(t)));
  if (state_->components() == 1) return result;
  std::vector<double> sums(size());
  for (std::size_t c = 0; c < state_->components(); ++c) {
    Lattice& lattice = state_->component(c);
    for (std::size_t t = 0; t < size(); ++t) {
      sums[t] += entropy_of(state_->by_label(
          t, lattice.marginals().subspan(lattice.offset(t), lattice.labels(t).size())));
    }
  }
  for (std::size_t t = 0; t < size(); ++t) {
    const double mean = sums[t] / static_cast<double>(state_->components());
    result[t].reducible = std::max(result[t].total - mean, 0.0);
  }
  return result;
}

std::vector<Contribution> Prediction::explain(std::span<const std::size_t> path) const {
  const Path states = checked_states(*state_, path);
  const Potentials& potentials = state_->tagger().potentials;
  state_->list_all_attributes();
  std::vector<Contribution> contributions;
  for (std::size_t t = 0; t < size(); ++t) {
    visit_fired_features(potentials.rows(), state_->input(), std::span(states), t,
                         [&](std::size_t k, double value) {
                           contributions.push_back({t, k, value, value * potentials.weights()[k]});
                         });
  }
  return contributions;
}

double Prediction::score(std::span<const std::size_t> path) const {
  const Path states = checked_states(*state_, path);
  const Potentials& potentials = state_->tagger().potentials;
  state_->list_all_attributes();
  double score = 0;
  for (std::size_t t = 0; t < size(); ++t) {
    visit_fired_features(
        potentials.rows(), state_->input(), std::span(states), t,
        [&](std::size_t k, double value) { score += value * potentials.weights()[k]; });
  }
  return score;
}

double Prediction::log_partition() { return state_->summed_lattice().log_partition(); }

}  // namespace suitei::crf
