#include "suitei/crf/train.h"
#include "crf/corpus/corpus_data.h"
#include "crf/model/model_data.h"

#include <cmath>
#include <sstream>

#include "crf/train/random_corpus.h"
#include "support/files.h"
#include "support/simd.h"

namespace suitei::crf {
namespace {

using test::error_from;
using test::random_corpus;
using test::ready_made_corpus;
using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;

/// Sequences written as "word/label word/label", with the word as the only observation.
Corpus words(std::initializer_list<std::string> lines, const char* rules = "U:%x[0,0]\nB\n") {
  Corpus corpus(FeatureTemplate::parse(rules));
  for (const std::string& line : lines) {
    Sequence sequence;
    std::istringstream tokens(line);
    for (std::string token; tokens >> token;) {
      const std::size_t slash = token.find('/');
      sequence.add_token().add_column(token.substr(0, slash)).add_label(token.substr(slash + 1));
    }
    corpus.add(sequence);
  }
  return corpus;
}

Corpus foxes() {
  return words({"the/O red/B fox/I", "a/O fox/B ran/O", "red/B fox/I ran/O", "the/O fox/B"});
}

TrainOptions with(const std::function<void(TrainOptions&)>& change) {
  TrainOptions options;
  change(options);
  return options;
}

double weight_of(const Model& model, std::string_view attribute, std::string_view label) {
  for (std::size_t k = 0; k < model.weights().size(); ++k) {
    const Feature feature = model.feature(k);
    if (feature.attribute == attribute && model.labels()[feature.label] == label) {
      return feature.weight;
    }
  }
  return 0;
}

// The minima are those that CRFsuite, CRF++ and Wapiti all reach.
TEST(Train, ReachesThePeersMinima) {
  test::for_each_simd_target([] {
    TrainOptions options;
    options.c2 = 0.125;
    EXPECT_NEAR(train(foxes(), options).objective, 4.718639, 1e-6);
    options.features = FeatureSet::all;
    const TrainResult ridge = train(foxes(), options);
    EXPECT_NEAR(ridge.objective, 3.670271, 1e-6);
    EXPECT_NEAR(weight_of(ridge.model, "U:fox", "B"), 0.4204, 1e-4);
    options.c1 = 0.25;
    EXPECT_NEAR(train(foxes(), options).objective, 6.898216, 1e-6);
    options.c1 = 1;
    options.c2 = 0;
    const TrainResult lasso = train(foxes(), options);
    EXPECT_NEAR(lasso.objective, 10.628688, 1e-6);
    EXPECT_EQ(lasso.stop_reason, StopReason::converged);
    EXPECT_LT(lasso.model.weights().size(), lasso.features / 2);
  });
}

TEST(Train, MaximumLikelihoodGivesTheObservedFrequencies) {
  const TrainResult result =
      train(words({"a/X", "a/X", "a/X", "a/Y"}), with([](auto& o) { o.estimate = Estimate::ml; }));
  EXPECT_NEAR(weight_of(result.model, "U:a", "X") - weight_of(result.model, "U:a", "Y"),
              std::log(3), 1e-5);
  EXPECT_EQ(result.stop_reason, StopReason::converged);
  EXPECT_THAT(result.warnings, IsEmpty());
}

TEST(Train, MaximumLikelihoodWarnsOfSeparableData) {
  const TrainOptions ml = with([](auto& o) { o.estimate = Estimate::ml; });
  const TrainResult whole = train(words({"a/X b/Y", "b/Y a/X"}), ml);
  EXPECT_EQ(whole.stop_reason, StopReason::separable);
  EXPECT_THAT(whole.warnings,
              Contains(testing::Field(&Warning::message, HasSubstr("without bound"))));
  EXPECT_THAT(train(words({"a/X", "a/Y", "b/Y"}), ml).warnings,
              Contains(testing::Field(&Warning::message, HasSubstr("separable"))));
}

TEST(Train, RepeatsItsBytesAndFindsOneOptimumOnAnyThreads) {
  const Corpus corpus = random_corpus({.labels = 12, .sequences = 600, .longest = 20});
  const TrainOptions four = with([](auto& o) { o.threads = 4; });
  const TrainResult result = train(corpus, four);
  EXPECT_EQ(train(corpus, four).model.to_bytes(), result.model.to_bytes());
  const TrainResult tight =
      train(corpus, with([](auto& o) { o.threads = 1, o.tolerance = 1e-11; }));
  EXPECT_EQ(tight.stop_reason, StopReason::converged);
  EXPECT_LT(tight.objective, result.objective);
  EXPECT_NEAR(result.objective / tight.objective, 1, 5e-5);
}

TEST(Train, RealValuesOfAnySignAndScaleGiveTheSameLikelihood) {
  const auto fit = [](double scale) {
    Corpus corpus = ready_made_corpus();
    Random random(3);
    for (int i = 0; i < 60; ++i) {
      const double value = random.normal();
      Sequence sequence;
      sequence.add_token().add_attribute("bias").add_attribute("v", scale * (value - 2));
      corpus.add(sequence.add_label(value + random.normal() > 0 ? "A" : "B"));
    }
    return train(corpus, with([](auto& o) { o.estimate = Estimate::ml; }));
  };
  const double expected = fit(1).objective;
  EXPECT_LT(expected, 0.8 * 60 * std::log(2));
  for (const double scale : {-1.0, 1e-200, 1.7e9, 1e200}) {
    EXPECT_NEAR(fit(scale).objective, expected, 1e-7) << scale;
  }
}

TEST(Train, ConvergesBesideTimestamps) {
  std::vector<Sequence> sequences(2);
  sequences[0].add_token().add_attribute("t", 1.7e9).add_attribute("a").add_label("A");
  sequences[1].add_token().add_attribute("t", 1.6e9).add_attribute("b").add_label("B");
  const TrainResult result = train(ready_made_corpus(sequences));
  EXPECT_EQ(result.stop_reason, StopReason::converged);
  EXPECT_GT(weight_of(result.model, "a", "A"), 0.1);
}

TEST(Train, KeepsNegativeFeaturesUnlessAskedForCrfsuitesRule) {
  std::vector<Sequence> sequences(2);
  sequences[0].add_token().add_attribute("v", -2).add_label("A");
  sequences[1].add_token().add_attribute("u").add_label("B");
  const Corpus corpus = ready_made_corpus(sequences);
  EXPECT_LT(weight_of(train(corpus).model, "v", "A"), 0);
  const TrainResult dropped = train(corpus, with([](auto& o) { o.min_value_sum = 0; }));
  EXPECT_EQ(dropped.features, 1);
  EXPECT_THAT(dropped.warnings,
              Contains(testing::Field(&Warning::message, HasSubstr("sum below zero"))));
}

TEST(Train, CountsFeaturesUnderEachRule) {
  const auto count = [](const std::function<void(TrainOptions&)>& change) {
    return train(foxes(), with(change)).features;
  };
  EXPECT_EQ(count([](auto&) {}), 6 + 4);
  EXPECT_EQ(count([](auto& o) { o.transitions = FeatureSet::all; }), 6 + 9);
  EXPECT_EQ(count([](auto& o) { o.features = FeatureSet::all; }), 5 * 3 + 9);
  EXPECT_EQ(count([](auto& o) { o.min_feature_count = 2; }), 5 + 2);
  EXPECT_EQ(count([](auto& o) { o.features = FeatureSet::all, o.min_attribute_count = 2; }),
            4 * 3 + 9);
  EXPECT_THAT(train(foxes(),
                    with([](auto& o) { o.transitions = FeatureSet::all, o.min_feature_count = 1; }))
                  .warnings,
              Contains(testing::Field(&Warning::message, HasSubstr("cut-off"))));
}

TEST(Train, LearnsTransitionsThatDependOnTheInput) {
  const auto lines = {std::string("x/A same/A"), std::string("y/B same/B"),
                      std::string("x/A flip/B"), std::string("y/B flip/A")};
  const TrainOptions weak = with([](auto& o) { o.c2 = 0.01; });
  const Corpus corpus = words(lines, "U:%x[0,0]\nB1:%x[0,0]\n");
  EXPECT_EQ(evaluate(train(corpus, weak).model, corpus).token_accuracy(), 1);
  EXPECT_GT(train(words(lines), weak).objective, 4 * std::log(2));
}

TEST(Train, WarmStartGrowsTheModelAndReachesTheSameOptimumSooner) {
  std::vector<Sequence> sequences =
      test::random_sequences({.labels = 6, .sequences = 80, .longest = 8});
  TrainOptions warm;
  warm.warm_start = train(ready_made_corpus(sequences)).model;
  sequences.insert(sequences.begin(), Sequence().add_token().add_attribute("new").add_label("NEW"));
  const TrainResult cold = train(ready_made_corpus(sequences));
  const TrainResult result = train(ready_made_corpus(sequences), warm);
  EXPECT_EQ(result.features, cold.features);
  EXPECT_NEAR(result.objective, cold.objective, 1e-6);
  EXPECT_LT(result.iterations, cold.iterations);

  const Model only_new = train(ready_made_corpus(std::span(sequences).first(1)), warm).model;
  EXPECT_EQ(only_new.labels().size(), 7);
}

// A run with CRFsuite's rule takes no stochastic pass.
TEST(Train, AStochasticStartEndsAtTheSameMinimum) {
  for (const bool is_plain : {true, false}) {
    const Corpus corpus = random_corpus(
        {.labels = 4, .sequences = 4200, .longest = 9, .valued = !is_plain, .edges = !is_plain});
    TrainOptions options =
        with([&](auto& o) { o.c1 = is_plain ? 0 : 0.5, o.c2 = 1, o.threads = 2; });
    std::vector<double> gradient_norms;
    options.on_progress = [&](const Progress& progress) {
      gradient_norms.push_back(progress.gradient_norm);
      return true;
    };
    const TrainResult started = train(corpus, options);
    EXPECT_EQ(std::ranges::count(gradient_norms, 0.0), 11);
    EXPECT_EQ(started.stop_reason, StopReason::converged);
    EXPECT_EQ(train(corpus, options).objective, started.objective);
    options.crfsuite_stopping = CrfsuiteStopping{.delta = 1e-6};
    EXPECT_NEAR(started.objective / train(corpus, options).objective, 1, 1e-4);
  }
}

/// Words by Zipf's law. A third of them take a label that depends on the one before.
std::vector<Sequence> zipf_sentences(std::uint64_t labels) {
  Random random(5);
  std::vector<Sequence> sentences(2100);
  for (Sequence& sentence : sentences) {
    for (std::uint64_t left = 5 + random.below(11), label = 0; left > 0; --left) {
      const auto word = static_cast<std::uint64_t>(std::exp(8 * random.uniform()));
      label = random.below(50) == 0 ? random.below(labels)
                                    : (word / 3 + (word % 3 == 0 ? label : 0)) % labels;
      sentence.add_token().add_column(std::to_string(word)).add_label(std::to_string(label));
    }
  }
  return sentences;
}

constexpr const char* window_rules =
    "U0:%x[0,0]\nU1:%x[-1,0]\nU2:%x[1,0]\nU3:%x[-1,0]/%x[0,0]\nU4:%x[0,0]/%x[1,0]\nU5:bias\nB\n";

// With few labels a batch is large, and so is its step.
TEST(Train, AWarmUpThatDivergesGoesOnAtLowerRates) {
  Corpus corpus(FeatureTemplate::parse(window_rules));
  corpus.add(zipf_sentences(6));
  TrainOptions options = with([](auto& o) { o.c2 = 1, o.threads = 2; });
  int warm_up_passes = 0;
  options.on_progress = [&](const Progress& progress) {
    warm_up_passes += progress.step == 0 ? progress.evaluations : 0;
    return progress.iteration < 10;
  };
  static_cast<void>(train(corpus, options));
  EXPECT_GT(warm_up_passes, 10);
}

TEST(Train, ManyThreadsTakeAboutAsFewPassesAndRepeatTheirBytes) {
  const std::vector<Sequence> sequences = zipf_sentences(12);
  struct Run {
    TrainResult result;
    int passes;
  };
  const auto run = [&](int threads, const char* memory) {
    int passes = 0;
    int preconditioned_steps = 0;
    TrainOptions options = with([&](auto& o) { o.c2 = 1, o.threads = threads, o.memory = memory; });
    options.on_progress = [&](const Progress& progress) {
      passes += progress.evaluations;
      preconditioned_steps += progress.evaluations == 3 ? 1 : 0;
      return true;
    };
    Corpus corpus(FeatureTemplate::parse(window_rules));
    allow_streaming(corpus, options);
    corpus.add(sequences);
    EXPECT_EQ(corpus.streamable_data().is_streamed(), !options.memory.empty());
    TrainResult result = train(std::move(corpus), options);
    EXPECT_EQ(result.stop_reason, StopReason::converged);
    EXPECT_GE(preconditioned_steps, 3) << threads << " threads";
    return Run{std::move(result), passes};
  };
  const Run two = run(2, "");
  const Run many = run(16, "");
  const Run streamed = run(5, "3MB");
  EXPECT_EQ(run(16, "").result.model.to_bytes(), many.result.model.to_bytes());
  for (const Run* other : {&many, &streamed}) {
    EXPECT_NEAR(other->result.objective / two.result.objective, 1, 4e-5);
    EXPECT_LE(other->passes, 1.3 * two.passes);
  }
}

// From these weights the search needs the general lattice, after the corpus has lost its tokens.
TEST(Train, ACorpusThatIsGivenUpGivesTheSameModel) {
  const Corpus corpus = random_corpus({.labels = 4, .sequences = 30, .valued = true});
  TrainOptions options = with([](auto& o) { o.c2 = 1; });
  const TrainResult plain = train(corpus, options);
  std::vector<double> weights(plain.model.data().weights.size());
  for (Random random(3); double& weight : weights) weight = 500 * random.normal();
  options.warm_start = plain.model.with_weights(std::move(weights));
  const TrainResult found = train(Corpus(corpus), options);
  EXPECT_EQ(found.model.to_bytes(), train(corpus, options).model.to_bytes());
  EXPECT_EQ(found.sequences, corpus.sequences());
  EXPECT_NEAR(found.objective / plain.objective, 1, 1e-6);
}

TEST(Train, AStreamedCorpusGivesTheSameFit) {
  for (const bool is_plain : {true, false}) {
    const test::CorpusShape shape{.sequences = 150, .valued = !is_plain, .partial = !is_plain};
    const std::vector<Sequence> sequences = test::random_sequences(shape);
    TrainOptions options = with([](auto& o) { o.memory = "30kB", o.threads = 2; });
    Corpus streamed = test::ready_made_corpus();
    allow_streaming(streamed, options);
    streamed.add(sequences);
    ASSERT_GT(streamed.streamable_data().shards(), 3);
    const Corpus whole = test::ready_made_corpus(sequences);
    EXPECT_EQ(streamed.tokens(), whole.tokens());
    const TrainResult found = train(streamed, options);
    const TrainResult expected = train(whole, options);
    EXPECT_EQ(found.features, expected.features);
    EXPECT_NEAR(found.objective / expected.objective, 1, 1e-8);
    EXPECT_THROW(static_cast<void>(streamed.subset({})), MemoryError);
  }
}

TEST(Train, ALongSequenceKeepsEachTokensAttributes) {
  Sequence sequence;
  for (int t = 0; t < 9000; ++t) sequence.add_token().add_column(std::to_string(t)).add_label("A");
  Corpus corpus(FeatureTemplate::parse("U:%x[-1,0]/%x[1,0]\n"));
  corpus.add(sequence);
  const CorpusData& data = corpus.data();
  for (std::size_t t = 1; t + 1 < sequence.size(); ++t) {
    ASSERT_EQ(data.attributes[data.occurrences[data.token_starts[t]]],
              "U:" + std::to_string(t - 1) + "/" + std::to_string(t + 1));
  }
}

TEST(Train, ResumesFromACheckpoint) {
  const test::ScratchDirectory scratch;
  const Corpus corpus = random_corpus({.labels = 6, .sequences = 80, .longest = 8});
  const TrainResult whole = train(corpus);
  TrainOptions options;
  options.checkpoint = scratch.path() / "checkpoint";
  options.checkpoint_seconds = 0;
  options.on_progress = [&](const Progress& p) { return p.iteration < whole.iterations / 2; };
  const TrainResult half = train(corpus, options);
  EXPECT_EQ(half.stop_reason, StopReason::cancelled);
  options.on_progress = [&](const Progress& p) {
    EXPECT_LE(p.objective, half.objective);
    return true;
  };
  EXPECT_NEAR(train(corpus, options).objective, whole.objective, 1e-6);
}

TEST(Train, RefusesACheckpointOfAnotherRunAndLeavesIt) {
  const test::ScratchDirectory scratch;
  std::vector<Sequence> sequences = test::random_sequences({.sequences = 40, .valued = true});
  TrainOptions options;
  options.checkpoint = scratch.path() / "checkpoint";
  options.checkpoint_seconds = 0;
  const TrainResult first = train(ready_made_corpus(sequences), options);
  const auto refusal = [&](const TrainOptions& other) {
    return test::error_from<InputError>([&] { return train(ready_made_corpus(sequences), other); });
  };
  TrainOptions stronger = options;
  stronger.c2 = 3;
  EXPECT_THAT(refusal(stronger), testing::HasSubstr("c2 1, not 3"));

  std::ranges::reverse(sequences);
  options.max_iterations = 500;
  EXPECT_LT(train(ready_made_corpus(sequences), options).iterations, first.iterations / 2);
  sequences[3].set_weight(1.001 * sequences[3].weight());
  EXPECT_THAT(refusal(options), testing::HasSubstr("other data of the same size"));
  sequences.pop_back();
  EXPECT_THAT(refusal(options), testing::HasSubstr("tokens"));

  first.model.save(options.checkpoint);
  EXPECT_THAT(refusal(options), testing::HasSubstr("not the checkpoint of this run"));
  EXPECT_EQ(Model::load(options.checkpoint).metadata(), first.model.metadata());
}

TEST(Train, StopsEarlyAndKeepsTheBestModelForTheDevSet) {
  const Corpus dev = random_corpus({.sequences = 50, .seed = 2});
  std::vector<double> losses;
  TrainOptions options = with([&](auto& o) { o.c2 = 1e-4, o.dev = &dev, o.patience = 3; });
  options.on_progress = [&](const Progress& progress) {
    if (progress.dev) losses.push_back(progress.dev->log_loss);
    return true;
  };
  const TrainResult result = train(random_corpus({.sequences = 50}), options);
  EXPECT_EQ(result.stop_reason, StopReason::dev_score);
  EXPECT_EQ(std::ranges::min_element(losses), losses.end() - 4);
  EXPECT_NEAR(evaluate(result.model, dev).log_loss, std::ranges::min(losses), 1e-12);
}

TEST(Train, SaysWhenItHitsTheIterationLimit) {
  const TrainResult result = train(foxes(), with([](auto& o) { o.max_iterations = 2; }));
  EXPECT_EQ(result.iterations, 2);
  EXPECT_EQ(result.stop_reason, StopReason::max_iterations);
  EXPECT_THAT(result.warnings,
              Contains(testing::Field(&Warning::message, HasSubstr("did not converge"))));
}

TEST(Train, AcceptsOneLabelAndNoFeatures) {
  EXPECT_EQ(train(words({"a/X b/X"})).stop_reason, StopReason::converged);
  const TrainResult bare = train(foxes(), with([](auto& o) { o.min_feature_count = 99; }));
  EXPECT_NEAR(bare.objective, 11 * std::log(3), 1e-12);
  EXPECT_THAT(bare.warnings, Contains(testing::Field(&Warning::message, HasSubstr("no features"))));
}

TEST(Train, RefusesWhatItCannotFit) {
  EXPECT_THAT(error_from<InputError>([] { return train(Corpus()); }), HasSubstr("no sequence"));
  const auto refusal = [](const std::function<void(TrainOptions&)>& change) {
    return error_from<InvalidArgument>([&] { return train(foxes(), with(change)); });
  };
  EXPECT_THAT(refusal([](auto& o) { o.c2 = -1; }), HasSubstr("c2 must be"));
  EXPECT_THAT(refusal([](auto& o) { o.c1 = std::nan(""); }), HasSubstr("c1 must be"));
  EXPECT_THAT(refusal([](auto& o) { o.patience = 1; }), HasSubstr("dev set"));
}

TEST(Train, NamesTheTemplateLineThatCannotFit) {
  Corpus corpus(FeatureTemplate::parse("U:%x[0,0]\nB7:%x[0,0]\n", "big.template"));
  Sequence sequence;
  for (int i = 0; i < 5000; ++i) {
    sequence.add_token().add_column(std::to_string(i)).add_label(std::to_string(i % 3000));
  }
  corpus.add(sequence);
  EXPECT_THAT(error_from<MemoryError>([&] {
                return train(corpus, with([](auto& o) { o.features = FeatureSet::all; }));
              }),
              HasSubstr("big.template:2"));
}

}  // namespace
}  // namespace suitei::crf
