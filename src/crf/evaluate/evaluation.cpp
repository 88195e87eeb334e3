#include "suitei/crf/evaluation.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "crf/corpus/prepare.h"
#include "crf/evaluate/tally.h"
#include "crf/model/model_data.h"
#include "crf/tag/prediction_state.h"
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

/// Completes verdicts that hold their gold labels.
void judge(Prediction& prediction, std::span<Verdict> verdicts) {
  const Path& path = prediction.labels();
  for (std::size_t t = 0; t < verdicts.size(); ++t) {
    const std::span<const double> row =
        prediction.state().by_label(t, prediction.state().marginals(t));
    const std::size_t top = std::ranges::max_element(row) - row.begin();
    const std::size_t gold = verdicts[t].gold;
    verdicts[t] = {.gold = verdicts[t].gold,
                   .predicted = path[t],
                   .top = top,
                   .gold_probability = gold < row.size() ? row[gold] : 0,
                   .predicted_probability = row[path[t]],
                   .top_probability = row[top]};
  }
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
  std::vector<std::vector<Verdict>> verdicts(sequences.size());
  for (std::size_t i = 0; i < sequences.size(); ++i) {
    const TokenTexts& labels = sequences[i].labels();
    verdicts[i].resize(sequences[i].size());
    for (std::size_t t = 0; t < verdicts[i].size(); ++t) {
      if (labels.count(t) == 1) verdicts[i][t].gold = tally.label_id(labels.at(t, 0));
    }
  }
  state_->tagger.predict(
      sequences, [&](std::size_t i, Prediction& prediction) { judge(prediction, verdicts[i]); },
      threads);
  for (std::size_t i = 0; i < sequences.size(); ++i) tally.add(verdicts[i], &sequences[i]);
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
    evaluator.add(batch.sequences(), options.threads);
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
