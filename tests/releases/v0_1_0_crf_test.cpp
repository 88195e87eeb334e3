// A user's program for release 0.1.0: the headers of CRFs. Never edit it.

#include <gtest/gtest.h>
#include <unistd.h>

#include <cmath>
#include <fstream>

#include "releases/fields.h"
#include "suitei/crf/corpus.h"
#include "suitei/crf/distributed.h"
#include "suitei/crf/evaluation.h"
#include "suitei/crf/feature_template.h"
#include "suitei/crf/interop.h"
#include "suitei/crf/model.h"
#include "suitei/crf/reader.h"
#include "suitei/crf/sequence.h"
#include "suitei/crf/tagger.h"
#include "suitei/crf/train.h"
#include "suitei/crf/tune.h"
#include "suitei/error.h"

namespace release_0_1_0_crf {
namespace {

using namespace std::literals;
using namespace suitei;
using namespace suitei::crf;
using Names = std::vector<std::string>;
using Size = std::size_t;
using Syntax = FeatureTemplate::Syntax;

static_assert(std::copyable<Sequence> && std::copyable<FeatureTemplate> && std::copyable<Corpus> &&
              std::copyable<Model> && std::copyable<Tagger> && std::copyable<TrainOptions>);
static_assert(std::movable<Prediction> && std::movable<Evaluator> && std::movable<SequenceReader> &&
              std::movable<distributed::Summary>);
static_assert(std::same_as<Path, std::vector<Size>>);
static_assert(higher_is_better(Metric::accuracy) && !higher_is_better(Metric::log_loss));

constexpr std::string_view rules = "U:%x[0,0]\nB\n";
const Path right{0, 1, 2};

/// Removed at the end of the test.
struct File {
  explicit File(std::string_view text = "") { std::ofstream(path) << text; }
  ~File() { std::filesystem::remove(path); }
  std::filesystem::path path = testing::TempDir() + "suitei-" + std::to_string(getpid());
};

Sequence sentence() {
  Sequence sequence;
  sequence.add_token().add_column("New").add_label("B-LOC");
  sequence.add_token().add_column("York").add_label("I-LOC");
  sequence.add_token().add_column("sleeps").add_label("O");
  return sequence;
}

Corpus four_sentences() {
  Corpus corpus(FeatureTemplate::parse(rules));
  corpus.add(sentence());
  corpus.add(std::vector(2, sentence()));
  corpus.add(std::vector{sentence()}, 1);
  return corpus;
}

Model trained() { return train(four_sentences()).model; }

template <class Enum>
void expect_names(Enum (*parse)(std::string_view),
                  std::initializer_list<std::pair<Enum, std::string_view>> names) {
  for (const auto& [value, name] : names) {
    if (parse != nullptr) {
      EXPECT_EQ(parse(name), value);
    }
    if constexpr (!std::same_as<Enum, Decoder> && !std::same_as<Enum, Scheme> &&
                  !std::same_as<Enum, FeatureSet>) {
      EXPECT_EQ(to_string(value), name);
    }
  }
}

TEST(Release010, CrfNames) {
  expect_names<Syntax>([](auto name) { return parse_template_syntax(name); },
                       {{Syntax::none, "none"},
                        {Syntax::builtin, "builtin"},
                        {Syntax::crfpp, "crfpp"},
                        {Syntax::wapiti, "wapiti"}});
  expect_names<Format>(
      [](auto name) { return parse_format(name); },
      {{Format::columns, "columns"}, {Format::conllu, "conllu"}, {Format::crfsuite, "crfsuite"}});
  expect_names<LabelField>([](auto name) { return parse_label_field(name); },
                           {{LabelField::upos, "upos"}, {LabelField::xpos, "xpos"}});
  expect_names<Metric>([](auto name) { return parse_metric(name); },
                       {{Metric::log_loss, "log_loss"},
                        {Metric::accuracy, "accuracy"},
                        {Metric::entity_f1, "entity_f1"}});
  expect_names<Algorithm>([](auto name) { return parse_algorithm(name); },
                          {{Algorithm::lbfgs, "lbfgs"},
                           {Algorithm::sgd, "sgd"},
                           {Algorithm::perceptron, "perceptron"},
                           {Algorithm::passive_aggressive, "passive-aggressive"},
                           {Algorithm::arow, "arow"}});
  expect_names<FeatureSet>([](auto name) { return parse_feature_set(name); },
                           {{FeatureSet::observed, "observed"}, {FeatureSet::all, "all"}});
  expect_names<Decoder>([](auto name) { return parse_decoder(name); },
                        {{Decoder::viterbi, "viterbi"}, {Decoder::marginal, "marginal"}});
  expect_names<Scheme>([](auto name) { return parse_scheme(name); },
                       {{Scheme::none, "none"}, {Scheme::bio, "bio"}, {Scheme::bioes, "bioes"}});
  expect_names<ModelFormat>(nullptr, {{ModelFormat::suitei, "suitei"},
                                      {ModelFormat::crfsuite, "crfsuite"},
                                      {ModelFormat::crfpp_text, "crfpp_text"},
                                      {ModelFormat::crfpp_binary, "crfpp_binary"},
                                      {ModelFormat::wapiti, "wapiti"}});
  expect_names<StopReason>(nullptr, {{StopReason::converged, "converged"},
                                     {StopReason::max_iterations, "max_iterations"},
                                     {StopReason::no_progress, "no_progress"},
                                     {StopReason::dev_score, "dev_score"},
                                     {StopReason::separable, "separable"},
                                     {StopReason::cancelled, "cancelled"},
                                     {StopReason::sampled, "sampled"}});
}

TEST(Release010, CrfOptions) {
  EXPECT_FIELDS(ReadOptions, (format, std::optional{Format::conllu}), (encoding, "a"s),
                (label_field, std::optional{LabelField::xpos}), (unknown_label, "b"s),
                (label_separator, "c"s), (allowed_column, std::optional<Size>{1}),
                (labelled, false), (model, std::optional<Model>{}), (threads, 2));
  EXPECT_FIELDS(TaggerOptions, (decoder, Decoder::marginal), (scheme, Scheme::bio),
                (forbidden_transitions, std::vector{std::pair{"a"s, "b"s}}), (keep_labels, true));
  EXPECT_FIELDS(CrfsuiteStopping, (epsilon, 1.0), (period, 2), (delta, 3.0));
  EXPECT_FIELDS(OnlineOptions, (epsilon, 1.5), (calibration_eta, 2.5), (calibration_rate, 3.5),
                (calibration_samples, 4), (calibration_candidates, 5), (calibration_max_trials, 6),
                (pa_type, 7), (pa_c, 8.0), (pa_error_sensitive, true), (pa_averaging, false),
                (arow_variance, 9.0), (arow_gamma, 10.0));
  EXPECT_FIELDS(
      TrainOptions, (estimate, Estimate::ml), (algorithm, Algorithm::sgd), (c1, 1.5), (c2, 2.5),
      (features, FeatureSet::all), (transitions, std::optional{FeatureSet::observed}),
      (min_attribute_count, 3.0), (min_feature_count, 4.0), (min_value_sum, std::optional{5.0}),
      (max_iterations, 6), (tolerance, 7.0), (crfsuite_stopping, std::optional<CrfsuiteStopping>{}),
      (memories, 8), (online, OnlineOptions{}), (draws, 9), (sampler_steps, 10),
      (dev, static_cast<const Corpus*>(nullptr)), (patience, 11), (dev_metric, Metric::accuracy),
      (warm_start, std::optional<Model>{}), (checkpoint, std::filesystem::path("a")),
      (checkpoint_seconds, 12.0), (seed, std::uint64_t{13}), (threads, 14),
      (on_progress, std::function<bool(const Progress&)>()));
  EXPECT_FIELDS(TuneOptions, (train, TrainOptions{}), (metric, Metric::accuracy),
                (c1, std::vector{1.0}), (c2, std::vector{2.0}), (folds, 3), (refit_with_dev, false),
                (on_trial, std::function<void(const Trial&)>()));
}

TEST(Release010, CrfResults) {
  using Groups = std::vector<ConfidenceGroup>;
  EXPECT_FIELDS(Feature, (attribute, std::optional{"a"sv}),
                (previous_label, std::optional<Size>{1}), (label, Size{2}), (weight, 3.0));
  EXPECT_FIELDS(ScoredPath, (labels, Path{1}), (log_probability, 2.0));
  EXPECT_FIELDS(Entity, (type, "a"s), (begin, Size{1}), (end, Size{2}), (probability, 3.0));
  EXPECT_FIELDS(Contribution, (token, Size{1}), (feature, Size{2}), (value, 3.0), (score, 4.0));
  EXPECT_FIELDS(Uncertainty, (total, 1.0), (reducible, 2.0));
  EXPECT_FIELDS(RankedSequence, (position, Size{1}), (priority, 2.0));
  EXPECT_FIELDS(Score, (name, "a"s), (correct, Size{1}), (predicted, Size{2}), (gold, Size{3}));
  EXPECT_FIELDS(Confusion, (gold, Size{1}), (predicted, Size{2}), (tokens, Size{3}));
  EXPECT_FIELDS(ConfidenceGroup, (tokens, Size{1}), (confidence, 2.0), (accuracy, 3.0));
  EXPECT_FIELDS(Mistake, (sequence, Size{1}), (token, Size{2}), (gold, "a"s), (predicted, "b"s),
                (confidence, 3.0), (before, Names{"c"}), (word, "d"s), (after, Names{"e"}));
  EXPECT_FIELDS(Evaluation, (tokens, Size{1}), (correct_tokens, Size{2}), (sequences, Size{3}),
                (correct_sequences, Size{4}), (labels, std::vector<Score>(1)),
                (entities, std::vector<Score>(2)), (log_loss, 5.0), (calibration_error, 6.0),
                (confusions, std::vector<Confusion>{}), (reliability, Groups(1)),
                (coverage, Groups(2)), (mistakes, std::vector<Mistake>{}));
  EXPECT_FIELDS(Progress, (stage, "a"sv), (iteration, 1), (objective, 2.0), (gradient_norm, 3.0),
                (weight_norm, 4.0), (features, Size{5}), (active_features, Size{6}),
                (evaluations, 7), (step, 8.0), (seconds, 9.0), (dev, std::optional<Evaluation>{}));
  EXPECT_FIELDS(SamplerDiagnostics, (steps, 1), (step_size, 2.0), (r_hat, 3.0),
                (effective_draws, 4.0));
  EXPECT_FIELDS(TrainResult, (model, trained()), (stop_reason, StopReason::sampled),
                (objective, 1.0), (iterations, 2), (features, Size{3}), (seconds, 4.0),
                (serial_share, 5.0), (sampler, std::optional<SamplerDiagnostics>{}),
                (warnings, Names{"a"}));
  EXPECT_FIELDS(Trial, (c1, 1.0), (c2, 2.0), (log_loss, 3.0), (token_accuracy, 4.0),
                (entity_f1, std::optional{5.0}), (iterations, 6), (seconds, 7.0));
  EXPECT_FIELDS(TuneResult, (fit, TrainResult{trained()}), (best, Trial{}),
                (trials, std::vector<Trial>{}));
}

TEST(Release010, SequencesAndCorpora) {
  Sequence sequence = sentence();
  sequence.add_attribute("a").add_attribute("b", 0.5).allow_label("O");
  sequence.set_weight(2);
  sequence.set_origin("a.txt", 3);
  const TokenTexts& columns = sequence.columns();
  EXPECT_EQ(columns.at(1, 0), "York");
  EXPECT_FALSE(columns.empty());
  EXPECT_EQ(sequence.attributes().count(2), 2);
  EXPECT_EQ(sequence.value(2, 1), 0.5);
  EXPECT_EQ(sequence.labels().at(2, 0), sequence.allowed_labels().at(2, 0));
  EXPECT_EQ(std::tuple(sequence.size(), sequence.weight(), sequence.file(), sequence.line()),
            std::tuple(3, 2, "a.txt", 3));
  sequence.clear();
  EXPECT_TRUE(sequence.empty());

  Corpus corpus = four_sentences();
  EXPECT_EQ(std::tuple(corpus.sequences(), corpus.tokens(), corpus.attributes()),
            std::tuple(4, 12, 3));
  corpus.add_label("X");
  EXPECT_EQ(corpus.subset(std::vector<Size>{1}).labels(), (Names{"B-LOC", "I-LOC", "O", "X"}));
  EXPECT_EQ(Corpus().feature_template().syntax(), Syntax::builtin);
}

TEST(Release010, TemplatesAndReaders) {
  for (const FeatureTemplate& features :
       {FeatureTemplate(Syntax::crfpp, rules), FeatureTemplate(Syntax::crfpp, rules, "name"),
        FeatureTemplate::parse(rules, "name"), FeatureTemplate::load(File(rules).path),
        FeatureTemplate::load(File(rules).path, "CP932")}) {
    EXPECT_EQ(features.text(), rules);
    EXPECT_EQ(features.columns(), 1);
    EXPECT_TRUE(features.has_transitions());
  }
  EXPECT_EQ(FeatureTemplate(Syntax::builtin, "1").text(), "1");
  EXPECT_EQ(FeatureTemplate(Syntax::none, "").columns(), 0);
  EXPECT_EQ(format_of("a.conllu", {}), Format::conllu);

  const std::string text = "# id = 1\nNew B-LOC\nYork I-LOC\n";
  const File file(text);
  std::vector<SequenceReader> readers;
  readers.emplace_back(file.path);
  readers.emplace_back(file.path, ReadOptions{.model = trained()});
  readers.push_back(SequenceReader::from_text(text));
  readers.push_back(SequenceReader::from_text(text, {Format::columns}, "name"));
  for (SequenceReader& reader : readers) {
    SequenceBatch batch;
    ASSERT_TRUE(reader.read(batch));
    EXPECT_EQ(reader.format(), Format::columns);
    EXPECT_EQ(batch.sequences()[0].size(), 2);
    EXPECT_EQ(batch.line(0, 1), "York I-LOC");
    EXPECT_EQ(batch.lines_before(0, 0), "# id = 1\n");
  }
  Corpus corpus;
  read_into(corpus, std::vector{file.path});
  read_into(corpus, std::vector{file.path}, {.threads = 1});
  EXPECT_EQ(corpus.tokens(), 4);
}

TEST(Release010, CrfModel) {
  const Model model = trained().with_metadata("key", "value");
  const std::map<std::string, std::string>& metadata = model.metadata();
  EXPECT_EQ(metadata.at("key"), "value");
  EXPECT_EQ(metadata.at("c2"), "1");
  const Names& labels = model.labels();
  EXPECT_EQ(labels, (Names{"B-LOC", "I-LOC", "O"}));
  EXPECT_EQ(model.find_label("O"), std::optional<Size>(2));
  EXPECT_EQ(model.feature_template().syntax(), Syntax::crfpp);
  EXPECT_EQ(model.estimate(), Estimate::map);
  EXPECT_EQ(std::tuple(model.columns(), model.attribute_count(), model.draw_count()),
            std::tuple(1, 3, 0));
  const std::span<const double> weights = model.weights();
  ASSERT_EQ(weights.size(), 5);
  EXPECT_EQ(model.feature(0).attribute, model.attribute(0));
  EXPECT_EQ(model.with_weights({1, 2, 3, 4, 5}).feature(4).weight, 5);

  const File file;
  model.save(file.path);
  for (const Model& opened :
       {Model::load(file.path), Model::from_bytes(model.to_bytes()), open_model(file.path),
        open_model_bytes(model.to_bytes()), open_model_bytes(to_crfsuite_bytes(model), "name")}) {
    EXPECT_EQ(opened.weights()[0], weights[0]);
  }
  save_crfsuite(model, file.path);
  EXPECT_EQ(source_format(open_model(file.path)), ModelFormat::crfsuite);
  EXPECT_THROW(static_cast<void>(open_model_bytes("no model")), InputError);
}

TEST(Release010, Tagging) {
  const Tagger tagger(trained());
  const std::vector sequences(2, sentence());
  EXPECT_EQ(tagger.tag(sentence()), right);
  EXPECT_EQ(tagger.tag(sequences), tagger.tag(sequences, 1));
  EXPECT_EQ(Tagger(tagger.model(), {Decoder::marginal, Scheme::bio}).tag(sentence()), right);
  std::vector<Path> paths(2);
  const auto visit = [&](Size position, Prediction& found) { paths[position] = found.labels(); };
  tagger.predict(sequences, visit);
  tagger.predict(sequences, visit, 1);
  EXPECT_EQ(paths[1], right);

  Prediction prediction = tagger.predict(sentence());
  const double log_probability = prediction.log_probability(right);
  EXPECT_EQ(std::as_const(prediction).size(), 3);
  EXPECT_NEAR(std::as_const(prediction).score(right) - prediction.log_partition(), log_probability,
              1e-9);
  EXPECT_NEAR(prediction.nbest(2)[0].log_probability, log_probability, 1e-9);
  EXPECT_NEAR(prediction.span_probability(0, right), std::exp(log_probability), 1e-9);
  const std::span<const double> marginals = prediction.marginals();
  EXPECT_EQ(marginals[5], prediction.marginal(1, 2));
  EXPECT_EQ(prediction.sample(2).size(), prediction.sample(2, 1).size());
  EXPECT_EQ(prediction.entities(right)[0].end, 2);
  EXPECT_EQ(prediction.uncertainty()[0].reducible, 0);
  EXPECT_EQ(std::as_const(prediction).explain(right).size(), 5);
  EXPECT_NEAR(rank(tagger, sequences)[0].priority, labelling_priority(prediction), 1e-9);
  EXPECT_EQ(rank(tagger, sequences, 1)[0].position, 0);
}

TEST(Release010, Evaluation) {
  const Model model = trained();
  Evaluator evaluator{Tagger(model)};
  evaluator.add(std::vector{sentence()});
  evaluator.add(std::vector{sentence()}, 1);
  for (const Evaluation& perfect :
       {std::as_const(evaluator).result(), evaluate(model, four_sentences()),
        evaluate(model, four_sentences(), 1)}) {
    EXPECT_EQ(metric_value(perfect, Metric::entity_f1), 1);
    EXPECT_NE(html_report(perfect), html_report(perfect, "Title"));
  }
  const Evaluation scores = evaluate(std::vector<Names>{{"B-X", "O"}, {"B-X", "O"}},
                                     std::vector<Names>{{"B-X", "O"}, {"O", "O"}});
  EXPECT_EQ(scores.token_accuracy(), 0.75);
  EXPECT_EQ(scores.sequence_accuracy(), 0.5);
  const std::optional<Score> all = scores.all_entities();
  EXPECT_EQ(all.value().precision(), 1);
  EXPECT_EQ(all.value().recall(), 0.5);
  EXPECT_DOUBLE_EQ(all.value().f1(), 2.0 / 3);
}

TEST(Release010, Training) {
  const Corpus corpus = four_sentences();
  const TrainResult bayes =
      train(corpus, {.estimate = Estimate::bayes, .draws = 4, .sampler_steps = 40});
  EXPECT_EQ(bayes.model.draws(0).size(), 4);
  EXPECT_EQ(bayes.sampler.value().steps, 40);

  TrainOptions options;
  options.c2 = 0.5;
  options.dev = &corpus;
  options.on_progress = [](const Progress& progress) { return !progress.dev; };
  EXPECT_EQ(train(corpus, options).stop_reason, StopReason::cancelled);
  EXPECT_THROW(static_cast<void>(train(corpus, {.c2 = -1})), InvalidArgument);
  EXPECT_THROW(static_cast<void>(train(Corpus())), InputError);

  EXPECT_EQ(tune(corpus, {.c1 = {0}, .c2 = {0.1, 10}, .folds = 2}).best.c2, 0.1);
  EXPECT_THROW(static_cast<void>(tune(corpus)), InvalidArgument) << "four sequences, five folds";
}

TEST(Release010, DistributedTraining) {
  const Corpus corpus = four_sentences();
  distributed::Summary summary(corpus);
  summary.merge(distributed::Summary::from_bytes(summary.to_bytes()));
  EXPECT_EQ(summary.tokens(), 24);
  const distributed::Coordinator coordinator(std::move(summary), {});
  distributed::Worker first(corpus, coordinator.plan());
  distributed::Worker second(corpus, coordinator.plan(), 1);
  const auto sum = [&]<class Real>(std::span<const Real> variables, std::span<Real> gradient) {
    EXPECT_EQ(variables.size(), coordinator.variables());
    std::vector<Real> part(gradient.size());
    const double loss = first.evaluate(variables, gradient) + second.evaluate(variables, part);
    for (Size k = 0; k < part.size(); ++k) gradient[k] += part[k];
    return loss;
  };
  const TrainResult result =
      coordinator.train(distributed::ClusterSum<float>(sum), distributed::ClusterSum<double>(sum));
  Corpus both = corpus;
  both.add(std::vector(4, sentence()));
  EXPECT_NEAR(result.objective, train(both).objective, 1e-3);
}

}  // namespace
}  // namespace release_0_1_0_crf
