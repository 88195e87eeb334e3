#include "suitei/crf/tagger.h"

#include <fmt/core.h>

#include <array>
#include <thread>

#include "crf/features/builtin.h"
#include "crf/features/resources.h"
#include "crf/model/model_data.h"
#include "crf/tag/bans.h"
#include "crf/tag/prediction_state.h"
#include "crf/tag/repeated_names.h"
#include "lattice/exact/kernels.h"
#include "suitei/error.h"

namespace suitei::crf {
namespace {

/// `options` with every field set: as given, or as saved with the model, or to its default.
TaggerOptions completed_options(const Model& model, TaggerOptions options) {
  const TaggerOptions saved = saved_options(model);
  if (!options.decoder) options.decoder = saved.decoder.value_or(Decoder::viterbi);
  if (!options.scheme) options.scheme = saved.scheme.value_or(Scheme::none);
  for (const auto& pair : saved.forbidden_transitions)
    options.forbidden_transitions.push_back(pair);
  if (!options.recall_bias) options.recall_bias = number_fact(model, recall_bias_key).value_or(0);
  check(options.list());
  if (options.recall_bias != 0 && !model.marks_entities()) {
    throw InvalidArgument("a recall bias needs labels that mark entities, such as B-LOC and O");
  }
  return options;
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
      decoder(*options.decoder),
      keep_labels(options.keep_labels),
      recall_bias(*options.recall_bias),
      states(model.data().states),
      scheme(model.data().labels),
      bans(bans_of(model, options)),
      padded_rows(model.data().rows, model.weights()),
      potentials(blank_potentials(model.data(), bans)),
      draws(model.draw_count(), potentials),
      calibration(Calibration::of(model)),
      repeat_bonus(number_fact(model, repeat_bonus_key).value_or(0)) {
  if (const std::optional<Model> inner = nested_model(model))
    nested.emplace(*inner, TaggerOptions{.decoder = decoder, .recall_bias = recall_bias});
  const ModelData& data = model.data();
  const std::size_t stride = lattice::padded(data.rows.labels);
  for (const std::string& name : data.features.resources().dense_attributes()) {
    const std::uint32_t attribute = dense_attributes.emplace_back(data.attributes.find(name));
    const std::size_t row = dense_weights.size();
    dense_weights.resize(row + stride);
    if (attribute == StringIndex::absent) continue;
    for (auto [k, end] = state_features(data.rows, attribute); k < end; ++k)
      dense_weights[row + data.rows.cells[k]] = data.weights[k];
  }
  potentials.set_weights({.values = data.weights.data(), .padded = &padded_rows});
  for (std::size_t d = 0; d < draws.size() && !data.weights.empty(); ++d) {
    draws[d].set_weights({.values = data.weights.data(),
                          .draw_scales = data.draw_scales.data(),
                          .draw_codes = &data.draw_codes[d],
                          .draw_count = draws.size()});
  }
  if (decoder == Decoder::marginal && !bans.empty()) bans_only.emplace(data.rows, false, &bans);
  // The bias counts once for each entity. For each of its tokens, it would make entities longer.
  for (std::uint32_t state = 0; state < states.states(); ++state) {
    const bool counts = states.has_hidden()
                            ? states.is_end(state)
                            : !scheme.is_outside(state) && !scheme.can_continue(state);
    state_bias.push_back(counts ? recall_bias : 0);
  }
  if (decoder == Decoder::viterbi && draws.empty() && !data.has_edge_attributes &&
      QuickViterbi::takes(potentials)) {
    quick_viterbi.emplace(potentials, state_bias);
  }
  const double largest = largest_weight(data);
  compiled[0].emplace(data, largest, /*by_characters=*/false);
  if (data.features.rules().adapts_to_data) compiled[1].emplace(data, largest, true);
}

std::size_t TaggerData::variant_for(const Sequence& sequence) const {
  return compiled[1] && is_by_characters(sequence) ? 1 : 0;
}

TaggerData::~TaggerData() {
  for (const std::atomic<TokenScorers*>& place : idle_scorers_) delete place.load();
  delete idle_state_.load();
}

std::unique_ptr<Prediction::State> Prediction::State::obtain(
    std::shared_ptr<const TaggerData> tagger) {
  std::unique_ptr<State> state(tagger->idle_state_.exchange(nullptr));
  if (!state) return std::make_unique<State>(std::move(tagger));
  state->tagger_ = std::move(tagger);
  return state;
}

void Prediction::State::retire(std::unique_ptr<State> state) {
  constexpr std::size_t most_tokens = 1000;
  if (!state || state->scorers_ || state->longest_ > most_tokens) return;
  state->sequence_.reset();
  const std::shared_ptr<const TaggerData> tagger = std::move(state->tagger_);
  delete tagger->idle_state_.exchange(state.release());
}

// A thread starts at a place of its own, so it mostly gets back the words that its core has cached.
std::atomic<TokenScorers*>& TaggerData::idle_place(std::size_t turn) const {
  const std::size_t own = std::hash<std::thread::id>()(std::this_thread::get_id());
  return idle_scorers_[(own + turn) % idle_scorers_.size()];
}

std::unique_ptr<TokenScorers> TaggerData::borrow_scorers() const {
  for (std::size_t turn = 0; turn < idle_scorers_.size(); ++turn) {
    std::atomic<TokenScorers*>& place = idle_place(turn);
    if (place.load() == nullptr) continue;
    if (std::unique_ptr<TokenScorers> scorers{place.exchange(nullptr)}) return scorers;
  }
  return std::make_unique<TokenScorers>();
}

void TaggerData::return_scorers(std::unique_ptr<TokenScorers> scorers) const {
  for (std::size_t turn = 0; scorers && turn < idle_scorers_.size(); ++turn) {
    std::atomic<TokenScorers*>& place = idle_place(turn);
    if (place.load() == nullptr) scorers.reset(place.exchange(scorers.release()));
  }
}

Tagger::Tagger(const Model& model, const TaggerOptions& options)
    : data_(std::make_shared<const TaggerData>(model, completed_options(model, options))) {}

const Model& Tagger::model() const { return data_->model; }

Path Tagger::tag(const Sequence& sequence) const {
  Prediction prediction(Prediction::State::obtain(data_));
  prediction.state().load(prediction.state().read(sequence));
  return prediction.labels();
}

std::vector<Path> Tagger::tag(std::span<const Sequence> sequences, int threads) const {
  std::vector<Path> paths(sequences.size());
  predict(
      sequences, [&](std::size_t i, Prediction& prediction) { paths[i] = prediction.labels(); },
      threads);
  return paths;
}

Prediction Tagger::predict(const Sequence& sequence) const {
  return predict(std::make_shared<const Sequence>(sequence));
}

Prediction Tagger::predict(std::shared_ptr<const Sequence> sequence) const {
  if (!sequence) throw InvalidArgument("the sequence is null");
  Prediction prediction(Prediction::State::obtain(data_));
  prediction.state().load(std::move(sequence));
  return prediction;
}

void Tagger::predict(std::span<const Sequence> sequences,
                     const std::function<void(std::size_t, Prediction&)>& visit,
                     int threads) const {
  std::size_t tokens = 0;
  for (const Sequence& sequence : sequences) tokens += sequence.size();
  predict_each(
      *this, sequences.size(), threads,
      [&](std::size_t i, Prediction::State& state) { state.load(state.read(sequences[i])); }, visit,
      tokens);
}

void predict_each(const Tagger& tagger, std::size_t count, int threads,
                  const std::function<void(std::size_t, Prediction::State&)>& load,
                  const std::function<void(std::size_t, Prediction&)>& visit, std::size_t tokens) {
  Team team(static_cast<int>(std::clamp<std::size_t>(count, 1, resolve_threads(threads))));
  std::vector<std::optional<Prediction>> predictions(team.size());
  const auto predict = [&](Range items, int member, ExpectedWork expected) {
    std::optional<Prediction>& prediction = predictions[member];
    if (!prediction)
      prediction.emplace(Prediction::State::obtain(tagger.data())).state().hold_scorers();
    prediction->state().expect(expected);
    for (auto [i, end] = items; i < end; ++i) {
      load(i, prediction->state());
      visit(i, *prediction);
    }
    prediction->state().expect({});
  };
  // Among many, the first goes alone. It shows which tables they need, and all threads make them.
  const std::size_t each = count / team.size();
  const auto has_tables = [](const auto& compiled) { return compiled && compiled->has_tables(); };
  const bool leads =
      tokens > 0 && each >= 16 && std::ranges::none_of(tagger.data()->compiled, has_tables);
  const std::size_t first = leads ? 1 : 0;
  if (leads) predict({0, 1}, 0, {tokens, &team});
  const std::size_t grain = std::clamp<std::size_t>(each / 64, 1, 16);
  team.for_each((count - first + grain - 1) / grain, [&](std::size_t job, int member) {
    predict({first + job * grain, std::min(first + (job + 1) * grain, count)}, member, {});
  });
  for (std::optional<Prediction>& prediction : predictions) {
    if (prediction) prediction->state().return_scorers();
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
