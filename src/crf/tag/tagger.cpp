#include "suitei/crf/tagger.h"

#include <fmt/core.h>

#include <array>

#include "base/text.h"
#include "crf/model/model_data.h"
#include "crf/tag/prediction_state.h"
#include "suitei/error.h"

namespace suitei::crf {
namespace {

EntityScheme scheme_of(const Model& model) {
  EntityScheme scheme;
  for (const std::string& label : model.labels()) scheme.add_label(label);
  return scheme;
}

Bans bans_of(const Model& model, const EntityScheme& scheme, const TaggerOptions& options) {
  const auto find = [&](const std::string& name) {
    if (const std::optional<std::size_t> label = model.find_label(name)) return *label;
    throw InvalidArgument(
        fmt::format("cannot forbid a transition: the model has no label '{}'", printable(name)));
  };
  Bans bans = scheme.bans(options.scheme);
  for (const auto& [previous, label] : options.forbidden_transitions) {
    const std::size_t row = find(previous);
    bans.transitions.push_back(row * model.labels().size() + find(label));
  }
  return bans;
}

Potentials blank_potentials(const ModelData& model, const Bans& bans) {
  const std::size_t labels = model.labels.size();
  require_memory(static_cast<double>(2 * sizeof(double) * labels * labels * (model.draw_count + 1)),
                 fmt::format("tagging with {} labels", labels));
  return {model.rows, model.has_edge_attributes, &bans};
}

}  // namespace

TaggerData::TaggerData(Model fitted, const TaggerOptions& options)
    : model(std::move(fitted)),
      decoder(options.decoder),
      keep_labels(options.keep_labels),
      scheme(scheme_of(model)),
      bans(bans_of(model, scheme, options)),
      dense_rows(model.data().rows, model.weights()),
      potentials(blank_potentials(model.data(), bans)),
      draws(model.draw_count(), potentials) {
  const ModelData& data = model.data();
  potentials.set_weights({.values = data.weights.data(), .dense = &dense_rows});
  for (std::size_t d = 0; d < draws.size() && !data.weights.empty(); ++d) {
    draws[d].set_weights({.values = data.weights.data(),
                          .draw_scales = data.draw_scales.data(),
                          .draw_codes = &data.draw_codes[d],
                          .draw_count = draws.size()});
  }
  if (decoder == Decoder::marginal && !bans.empty()) bans_only.emplace(data.rows, false, &bans);
}

TaggerData::~TaggerData() {
  for (const std::atomic<AttributeCache*>& place : idle_caches_) delete place.load();
}

std::unique_ptr<AttributeCache> TaggerData::borrow_cache() const {
  for (std::atomic<AttributeCache*>& place : idle_caches_) {
    if (place.load() == nullptr) continue;
    if (std::unique_ptr<AttributeCache> cache{place.exchange(nullptr)}) return cache;
  }
  return std::make_unique<AttributeCache>(model.data());
}

void TaggerData::return_cache(std::unique_ptr<AttributeCache> cache) const {
  for (std::atomic<AttributeCache*>& place : idle_caches_) {
    if (place.load() == nullptr) cache.reset(place.exchange(cache.release()));
    if (!cache) return;
  }
}

Tagger::Tagger(Model model, const TaggerOptions& options)
    : data_(std::make_shared<const TaggerData>(std::move(model), options)) {}

const Model& Tagger::model() const { return data_->model; }

Path Tagger::tag(const Sequence& sequence) const { return predict(sequence).labels(); }

std::vector<Path> Tagger::tag(std::span<const Sequence> sequences, int threads) const {
  std::vector<Path> paths(sequences.size());
  predict(
      sequences, [&](std::size_t i, Prediction& prediction) { paths[i] = prediction.labels(); },
      threads);
  return paths;
}

Prediction Tagger::predict(const Sequence& sequence) const {
  Prediction prediction(std::make_unique<Prediction::State>(data_));
  prediction.state().load(sequence);
  prediction.state().return_cache();
  return prediction;
}

void Tagger::predict(std::span<const Sequence> sequences,
                     const std::function<void(std::size_t, Prediction&)>& visit,
                     int threads) const {
  predict_each(
      *this, sequences.size(), threads,
      [&](std::size_t i, Prediction::State& state) { state.load(sequences[i]); }, visit);
}

void predict_each(const Tagger& tagger, std::size_t count, int threads,
                  const std::function<void(std::size_t, Prediction::State&)>& load,
                  const std::function<void(std::size_t, Prediction&)>& visit) {
  Team team(static_cast<int>(std::clamp<std::size_t>(count, 1, resolve_threads(threads))));
  std::vector<std::optional<Prediction>> predictions(team.size());
  team.for_each(count, [&](std::size_t i, int member) {
    std::optional<Prediction>& prediction = predictions[member];
    if (!prediction) prediction.emplace(std::make_unique<Prediction::State>(tagger.data()));
    load(i, prediction->state());
    visit(i, *prediction);
  });
  for (std::optional<Prediction>& prediction : predictions) {
    if (prediction) prediction->state().return_cache();
  }
}

double labelling_priority(Prediction& prediction) {
  const bool is_bayes = prediction.state().components() > 1;
  double sum = 0;
  for (const Uncertainty& token : prediction.uncertainty()) {
    sum += is_bayes ? token.reducible : token.total;
  }
  return sum / static_cast<double>(std::max<std::size_t>(prediction.size(), 1));
}

std::vector<RankedSequence> rank(const Tagger& tagger, std::span<const Sequence> sequences,
                                 int threads) {
  std::vector<RankedSequence> ranking(sequences.size());
  tagger.predict(
      sequences,
      [&](std::size_t i, Prediction& prediction) {
        ranking[i] = {i, labelling_priority(prediction)};
      },
      threads);
  std::ranges::stable_sort(ranking, std::greater{}, &RankedSequence::priority);
  return ranking;
}

}  // namespace suitei::crf
