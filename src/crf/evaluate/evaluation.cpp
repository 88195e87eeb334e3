#include "suitei/crf/evaluation.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "crf/corpus/prepare.h"
#include "crf/evaluate/tally.h"
#include "crf/model/model_data.h"
#include "crf/tag/prediction_state.h"
#include "crf/text/span_labels.h"
#include "io/bytes/byte_source.h"
#include "suitei/crf/reader.h"
#include "suitei/crf/review.h"
#include "suitei/crf/segment.h"
#include "suitei/crf/warnings.h"
#include "suitei/error.h"

namespace suitei::crf {
namespace {

double share(std::size_t part, std::size_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

/// Completes a verdict that holds its gold label, given the marginals of its token.
void judge(std::span<const double> row, std::size_t predicted, Verdict& verdict) {
  const std::size_t top = std::ranges::max_element(row) - row.begin();
  verdict = {.gold = verdict.gold,
             .predicted = predicted,
             .top = top,
             .gold_probability = verdict.gold < row.size() ? row[verdict.gold] : 0,
             .predicted_probability = row[predicted],
             .top_probability = row[top]};
}

void judge(Prediction& prediction, std::span<Verdict> verdicts) {
  const Path& path = prediction.labels();
  for (std::size_t t = 0; t < verdicts.size(); ++t)
    judge(prediction.state().by_label(t, prediction.state().marginals(t)), path[t], verdicts[t]);
}

std::vector<Verdict> gold_verdicts(const Sequence& sequence, Tally& tally) {
  std::vector<Verdict> verdicts(sequence.size());
  for (std::size_t t = 0; t < verdicts.size(); ++t) {
    if (sequence.labels().count(t) == 1)
      verdicts[t].gold = tally.label_id(sequence.labels().at(t, 0));
  }
  return verdicts;
}

std::vector<std::uint32_t> ids_in(const StringIndex& index, const StringTable& names, int threads) {
  std::vector<std::uint32_t> ids(names.size());
  Team team(ids.size() < 10'000 ? 1 : threads);
  team.run([&](int member) {
    for (auto [i, end] = split_range(ids.size(), team.size(), member); i < end; ++i) {
      ids[i] = index.find(names[i]);
    }
  });
  return ids;
}

}  // namespace

double Score::precision() const { return share(correct, predicted); }
double Score::recall() const { return share(correct, gold); }
double Score::f1() const { return share(2 * correct, predicted + gold); }

std::optional<double> Evaluation::entity_calibration_error() const {
  if (entity_reliability.empty()) return std::nullopt;
  return calibration_error_of(entity_reliability);
}

double Evaluation::token_accuracy() const { return share(correct_tokens, tokens); }
double Evaluation::sequence_accuracy() const { return share(correct_sequences, sequences); }

std::optional<Score> Evaluation::all_entities() const {
  if (entities.empty()) return std::nullopt;
  Score total{"all"};
  for (const Score& type : entities) {
    total.correct += type.correct;
    total.predicted += type.predicted;
    total.gold += type.gold;
  }
  return total;
}

double metric_value(const Evaluation& evaluation, Metric metric) {
  if (metric == Metric::log_loss) return evaluation.log_loss;
  if (metric == Metric::accuracy) return evaluation.token_accuracy();
  if (const std::optional<Score> entities = evaluation.all_entities()) return entities->f1();
  throw InvalidArgument("entity F1 needs labels that mark entities, such as B-LOC and I-LOC",
                        "judge by accuracy or log loss instead");
}

struct Evaluator::State {
  Tagger tagger;
  Tally tally;
};

Evaluator::Evaluator(const Tagger& tagger)
    : state_(std::make_unique<State>(State{tagger, Tally(tagger.model(), true)})) {}
Evaluator::Evaluator(Evaluator&& other) noexcept = default;
Evaluator& Evaluator::operator=(Evaluator&& other) noexcept = default;
Evaluator::~Evaluator() = default;

void Evaluator::add(std::span<const Sequence> sequences, int threads) {
  Tally& tally = state_->tally;
  std::vector<std::vector<Verdict>> verdicts;
  verdicts.reserve(sequences.size());
  for (const Sequence& sequence : sequences) verdicts.push_back(gold_verdicts(sequence, tally));
  std::vector<std::vector<Entity>> entities(sequences.size());
  const auto judge_sequence = [&](std::size_t i, Prediction& prediction) {
    judge(prediction, verdicts[i]);
    entities[i] = prediction.entities(prediction.labels());
  };
  state_->tagger.predict(sequences, judge_sequence, threads);
  const bool marks_entities = state_->tagger.model().marks_entities();
  for (std::size_t i = 0; i < sequences.size(); ++i)
    tally.add(verdicts[i], {&sequences[i], marks_entities ? &entities[i] : nullptr, nullptr});
}

void Evaluator::add(std::span<const Document> documents, int threads) {
  const Model& model = state_->tagger.model();
  const std::size_t labels = model.labels().size();
  const std::vector<DocumentPrediction> all = state_->tagger.tag_text(
      documents, threads, {.offsets = false, .confidence = false, .marginals = true});
  for (std::size_t i = 0; i < all.size(); ++i) {
    const DocumentPrediction& found = all[i];
    if (found.tokens.empty()) continue;
    const Sequence sequence = labelled_sequence(documents[i], found.tokens);
    std::vector<Verdict> verdicts = gold_verdicts(sequence, state_->tally);
    for (std::size_t t = 0; t < verdicts.size(); ++t)
      judge(std::span(found.marginals).subspan(t * labels, labels), found.labels[t], verdicts[t]);
    state_->tally.add(
        verdicts, {&sequence, model.marks_entities() ? &found.entities : nullptr, &documents[i]});
  }
}

Evaluation Evaluator::result() const { return state_->tally.result(); }

Evaluation evaluate_file(const Tagger& tagger, const std::filesystem::path& path,
                         ReadOptions options, bool from_text) {
  const Model& model = tagger.model();
  options.model = model;
  options.labelled = true;
  const auto warn = options.on_warning ? options.on_warning : [](const Warning&) {};
  SequenceReader reader(path, options);
  Evaluator evaluator(tagger);
  WordScores found;
  SequenceBatch batch;
  for (bool is_first = true; reader.read(batch); is_first = false) {
    if (is_first) std::ranges::for_each(review(model, batch.sequences()), warn);
    if (batch.documents().empty() || !model.marks_entities()) {
      evaluator.add(batch.sequences(), options.threads);
    } else {
      evaluator.add(batch.documents(), options.threads);
    }
    if (from_text) found.add(tagger, batch.sequences(), options.threads);
  }
  Evaluation result = evaluator.result();
  if (result.tokens == 0)
    throw InputError({io::display_name(path)}, "found no labelled token to score");
  if (from_text) result.from_text = {found.words, found.tagged_words};

  const auto unknown = std::span(result.labels).subspan(model.labels().size());
  if (unknown.empty()) return result;
  std::size_t tokens = 0;
  for (const Score& label : unknown) tokens += label.gold;
  warn(warning::unknown_gold_label(fmt::format(
      "the model lacks the gold label of {} of {} tokens, such as '{}'; they count as errors",
      tokens, result.tokens, printable(unknown.front().name))));
  return result;
}

Evaluation evaluate(const Model& model, const Corpus& corpus, int threads) {
  const std::optional<Corpus> completed = with_learnt_attributes(corpus, model.feature_template());
  const CorpusData& data = (completed ? *completed : corpus).data();
  const std::vector<std::uint32_t> attributes =
      ids_in(model.data().attributes, data.attributes, threads);
  std::vector<std::uint32_t> labels(data.labels.size());
  for (std::size_t y = 0; y < labels.size(); ++y)
    labels[y] = model.find_label(data.labels[y]).value_or(StringIndex::absent);
  Tally tally(model, false);
  std::vector<Verdict> verdicts(corpus.tokens());
  for (std::size_t token = 0; token < verdicts.size(); ++token) {
    if (data.gold[token] == CorpusData::unknown_label) continue;
    const std::uint32_t known = labels[data.gold[token]];
    verdicts[token].gold =
        known == StringIndex::absent ? tally.label_id(data.labels[data.gold[token]]) : known;
  }
  const auto verdicts_of = [&](std::size_t i) {
    return std::span(verdicts).subspan(data.tokens_of(i).begin, data.tokens_of(i).size());
  };
  predict_each(
      Tagger(model), data.sequences(), threads,
      [&](std::size_t i, Prediction::State& state) { state.load(data, i, attributes, labels); },
      [&](std::size_t i, Prediction& prediction) { judge(prediction, verdicts_of(i)); });
  for (std::size_t i = 0; i < data.sequences(); ++i) tally.add(verdicts_of(i));
  return tally.result();
}

Evaluation evaluate(std::span<const std::vector<std::string>> gold,
                    std::span<const std::vector<std::string>> predicted) {
  if (gold.size() != predicted.size()) {
    throw InvalidArgument(
        fmt::format("found {} gold sequences but {} predicted", gold.size(), predicted.size()));
  }
  Tally tally;
  std::vector<Verdict> verdicts;
  for (std::size_t i = 0; i < gold.size(); ++i) {
    if (gold[i].size() != predicted[i].size()) {
      throw InvalidArgument(fmt::format("sequence {} has {} gold labels but {} predicted", i,
                                        gold[i].size(), predicted[i].size()));
    }
    verdicts.resize(gold[i].size());
    for (std::size_t t = 0; t < verdicts.size(); ++t) {
      verdicts[t].gold = tally.label_id(gold[i][t]);
      verdicts[t].predicted = tally.label_id(predicted[i][t]);
    }
    tally.add(verdicts);
  }
  return tally.result();
}

}  // namespace suitei::crf
