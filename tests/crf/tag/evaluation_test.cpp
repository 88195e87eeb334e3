#include "suitei/crf/evaluation.h"

#include <cmath>
#include <sstream>

#include "crf/tag/problem.h"
#include "support/files.h"

namespace suitei::crf {
namespace {

using Lists = std::vector<std::vector<std::string>>;

Lists split(const std::string& text) {
  std::istringstream stream(text);
  return {{std::istream_iterator<std::string>(stream), {}}};
}

/// The numbers of correct, predicted and gold entities.
std::vector<std::size_t> entity_counts(const std::string& gold, const std::string& predicted) {
  const Score score = evaluate(split(gold), split(predicted)).all_entities().value_or(Score{});
  return {score.correct, score.predicted, score.gold};
}

TEST(Evaluation, ReadsEntitiesInEveryScheme) {
  using testing::ElementsAre;
  EXPECT_THAT(entity_counts("B-A I-A O B-B", "B-A I-A O B-A"), ElementsAre(1, 2, 2));
  EXPECT_THAT(entity_counts("I-A I-A B-A O I-B", "I-A I-A I-A O I-B"), ElementsAre(1, 2, 3));
  EXPECT_THAT(entity_counts("B-A E-A S-A B-A E-A", "B-A E-A B-A I-A E-A"), ElementsAre(1, 2, 3));
  EXPECT_THAT(entity_counts("B-A L-A U-A", "B-A L-A O"), ElementsAre(1, 1, 2));
  EXPECT_THAT(entity_counts("B-A I-A", "B-A I-B"), ElementsAre(0, 2, 1));
  EXPECT_THAT(entity_counts("O B-A I-A", "O I-A I-A"), ElementsAre(1, 1, 1));
  EXPECT_THAT(entity_counts("B I B", "B I I"), ElementsAre(0, 1, 2));
  EXPECT_THAT(entity_counts("B-地名 I-地名 OTHER", "B-地名 I-地名 OTHER"), ElementsAre(1, 1, 1));
}

TEST(Evaluation, PartsOfSpeechAreNoEntities) {
  const Evaluation evaluation = evaluate(split("S I NOUN B"), split("S I VERB B"));
  EXPECT_FALSE(evaluation.all_entities());
  EXPECT_EQ(metric_value(evaluation, from_string<Metric>("metric", "Accuracy")), 0.75);
  EXPECT_THROW(static_cast<void>(metric_value(evaluation, Metric::entity_f1)), InvalidArgument);
  EXPECT_TRUE(std::isnan(evaluation.log_loss));
}

TEST(Evaluation, CountsLabelsAndSequences) {
  const Evaluation evaluation =
      evaluate(Lists{{"A", "A"}, {"A", "B"}}, Lists{{"A", "B"}, {"A", "B"}});
  EXPECT_EQ(evaluation.sequence_accuracy(), 0.5);
  EXPECT_EQ(evaluation.labels[0].precision(), 1);
  EXPECT_DOUBLE_EQ(evaluation.labels[0].recall(), 2.0 / 3);
  EXPECT_DOUBLE_EQ(evaluation.labels[1].f1(), 2.0 / 3);
  ASSERT_EQ(evaluation.confusions.size(), 3);
  EXPECT_EQ(evaluation.confusions[1].predicted, 1);
  EXPECT_THAT(test::error_from([] { return evaluate(Lists{{"A"}}, Lists{{"A", "B"}}); }),
              testing::HasSubstr("sequence 0 has 1 gold labels but 2 predicted"));
}

/// Attribute x with value v gives label A the probability 1 / (1 + e^-v).
Model logistic_model() {
  ModelBuilder builder({"A", "B"}, no_template());
  builder.add_state("x", 0, 1);
  return std::move(builder).build();
}

Evaluation evaluate_sequence(const Model& model, const Sequence& sequence) {
  Evaluator evaluator{Tagger(model)};
  evaluator.add({&sequence, 1});
  return evaluator.result();
}

TEST(Evaluation, AGoldLabelThatTheModelLacksIsAnErrorAndAnUnknownOneIsSkipped) {
  Sequence sequence;
  sequence.add_token().add_label("NEW").add_token().add_token().add_label("A");
  const Evaluation evaluation = evaluate_sequence(logistic_model(), sequence);
  EXPECT_EQ(evaluation.tokens, 2);
  EXPECT_EQ(evaluation.correct_tokens, 1);
  EXPECT_EQ(evaluation.labels.back().name, "NEW");
  EXPECT_NEAR(evaluation.log_loss, -(std::log(1e-15) + std::log(0.5)) / 2, 1e-12);
}

TEST(Evaluation, CalibrationUsesFifteenBinsOfEqualCount) {
  // Bin b holds two tokens of one confidence; in the first five bins one of them is wrong.
  Sequence sequence;
  double gaps = 0;
  for (int bin = 14; bin >= 0; --bin) {
    const double p = 0.55 + 0.03 * bin;
    for (const char* label : {"A", bin < 5 ? "B" : "A"}) {
      sequence.add_token().add_column(std::to_string(bin)).add_label(label);
      sequence.add_attribute("x", std::log(p / (1 - p)));
    }
    gaps += std::abs(p - (bin < 5 ? 0.5 : 1));
  }
  const Evaluation evaluation = evaluate_sequence(logistic_model(), sequence);
  EXPECT_NEAR(evaluation.calibration_error, gaps / 15, 1e-12);
  EXPECT_EQ(evaluation.coverage.front().accuracy, 1);
  EXPECT_EQ(evaluation.coverage.back().tokens, 30);
  EXPECT_EQ(evaluation.coverage.back().accuracy, evaluation.token_accuracy());
  ASSERT_EQ(evaluation.mistakes.size(), 5);
  EXPECT_EQ(evaluation.mistakes[0].word, "4");
  EXPECT_NEAR(evaluation.mistakes[0].confidence, 0.67, 1e-12);
}

TEST(Evaluation, ACorpusWithItsOwnIdsScoresLikeItsSequences) {
  const std::vector<std::string> names{"O", "B-X", "I-X"};
  const Model model = Problem({.tokens = 4, .names = names, .edges = 0.3}).model();
  Corpus corpus(no_template());
  corpus.add_label("B-NEW");
  Evaluator evaluator{Tagger(model)};
  for (std::uint64_t seed = 1; seed < 40; ++seed) {
    Sequence sequence =
        Problem({.tokens = 6, .names = names, .restricted = 0.2, .seed = seed}).sequence();
    sequence.add_token().add_attribute("unseen").add_label("B-NEW");
    corpus.add(sequence);
    evaluator.add({&sequence, 1});
  }
  const Evaluation expected = evaluator.result();
  const Evaluation actual = evaluate(model, corpus, 3);
  EXPECT_EQ(actual.tokens, 39 * 7);
  for (const Metric metric : {Metric::log_loss, Metric::accuracy, Metric::entity_f1}) {
    EXPECT_EQ(metric_value(actual, metric), metric_value(expected, metric)) << to_string(metric);
  }
  EXPECT_EQ(actual.calibration_error, expected.calibration_error);
}

}  // namespace
}  // namespace suitei::crf
