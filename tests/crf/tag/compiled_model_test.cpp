#include "crf/compiled/compiled_model.h"

#include <fmt/core.h>

#include "crf/features/builtin.h"
#include "crf/tag/prediction_state.h"
#include "crf/tag/problem.h"
#include "support/simd.h"

namespace suitei::crf {
namespace {

using Syntax = FeatureTemplate::Syntax;

/// Some words look like the stand-ins for positions outside a sequence, hold a separator, or change
/// when folded. Without a template they are attributes, some with the value 0.
Sequence random_text(Random& random, std::size_t tokens, const FeatureTemplate& features) {
  const std::vector<std::string> words{"a", "A",  "_B-1", "_x+1",     "a/b", "b/",
                                       "",  "ab", "b",    "か\u3099", "が",  "B2"};
  Sequence sequence;
  for (std::size_t t = 0; t < tokens; ++t) {
    sequence.add_token();
    if (features.syntax() == Syntax::none) {
      for (std::size_t n = random.below(7); n > 0; --n)
        sequence.add_attribute(words[random.below(words.size())], random.below(5) == 0 ? 0 : 1);
    } else {
      sequence.add_column(words[random.below(words.size())]).add_column(words[random.below(3)]);
    }
  }
  return sequence;
}

std::vector<FeatureTemplate> awkward_templates() {
  return {
      FeatureTemplate(),
      no_template(),
      FeatureTemplate(Syntax::crfpp,
                      "U\nU:%x[-3,0]\nU:%x[2,0]\nU1:%x[1,1]/%x[-1,0]\nU2:%x[0,0]/%x[0,1]/%x[0,0]\n"
                      "U3:%x[-2,1]/%x[-1,1]/%x[4,1]\nU4:%x[1,1]/%x[2,1]!\nU5%x[0,0]%x[1,0]\n"
                      "U55:%x[-1,0]/%x[0,0]\nU6:%x[0,0]/%x[1,0]\nU6:%x[0,0]/%x[1,0]\nB"),
      FeatureTemplate(Syntax::crfpp, "U0:%x[0,1]\nB1:%x[0,0]/%x[-1,1]\nU2:%x[1,0]"),
      FeatureTemplate(Syntax::wapiti, "u:%X[-6,0]%t[1,0,\"\\u\"]\nu1:%m[5,0,\"^.\"]\nu2:%x[0,1]"),
      FeatureTemplate(Syntax::wapiti, "*:%x[-1,0]\nb:%x[0,1]")};
}

/// It knows the attributes of `text`, some with one label and some with all.
Model random_model(const FeatureTemplate& features, const Sequence& text,
                   std::vector<std::string> labels, Random& random, double scale = 1) {
  const std::uint32_t count = labels.size();
  ModelBuilder builder(std::move(labels), features);
  AttributeList list;
  extract_attributes(features, text, list);
  for (const AttributeList::Item& item : list.items) {
    for (std::size_t n = random.below(8) == 0 ? count : 1; n > 0; --n) {
      if ((item.pairing & pairs_with_label) != 0)
        builder.add_state(list.name(item), random.below(count), scale * random.normal());
    }
    if ((item.pairing & pairs_with_transition) != 0)
      builder.add_edge(list.name(item), random.below(count), random.below(count), random.normal());
  }
  for (std::uint32_t cell = 0; cell < count * count; ++cell)
    builder.add_transition(cell / count, cell % count, random.normal());
  ModelData data = std::move(builder).build().data();
  data.columns = features.syntax() == Syntax::none ? 0 : text.columns().count(0);
  return seal(std::move(data));
}

std::vector<std::string> numbered_labels(std::size_t count) {
  std::vector<std::string> labels(count);
  for (std::size_t y = 0; y < count; ++y) labels[y] = std::to_string(y);
  return labels;
}

Tagger compiled_tagger(const Model& model, const TaggerOptions& options = {}) {
  const Tagger tagger(model, options);
  Team team(2);
  for (const std::optional<CompiledModel>& compiled : tagger.data()->compiled) {
    if (!compiled) continue;
    EXPECT_NE(compiled->tables<double>(0, {1'000'000, &team}), nullptr);
    if (compiled->suits_floats()) {
      EXPECT_NE(compiled->tables<float>(1'000'000), nullptr);
    }
  }
  return tagger;
}

/// The first of nbest() comes from the Viterbi in doubles, and score() adds up the attributes by
/// name, with their weights as they are.
void expect_as_without_tables(const Tagger& tagger, const Sequence& sequence,
                              const TaggerOptions& options = {}) {
  const Tagger fresh(tagger.model(), options);
  Prediction plain = fresh.predict(sequence);
  const ScoredPath best = plain.nbest(1).front();
  const Path labels = tagger.tag(sequence);
  ASSERT_EQ(labels, plain.labels());
  ASSERT_NEAR(plain.score(labels), plain.score(best.labels), 1e-9);

  Prediction compiled = tagger.predict(sequence);
  ASSERT_EQ(compiled.log_partition(), plain.log_partition());
  ASSERT_TRUE(std::ranges::equal(compiled.marginals(), plain.marginals()));
  ASSERT_NEAR(compiled.log_probability(labels) + compiled.log_partition(), compiled.score(labels),
              1e-9);
  ASSERT_FALSE(fresh.data()->compiled[0]->has_tables());
}

TEST(CompiledModel, GivesTheLabelsAndTheVeryBitsOfTheGeneralPath) {
  test::for_each_simd_target([] {
    Random random(1);
    for (const FeatureTemplate& features : awkward_templates()) {
      for (const std::size_t labels : {2, 17}) {
        SCOPED_TRACE(features.text());
        const Tagger tagger = compiled_tagger(random_model(
            features, random_text(random, 25, features), numbered_labels(labels), random));
        for (const std::size_t tokens : {1, 2, 5, 12, labels == 2 ? 140 : 9}) {
          Sequence sequence = random_text(random, tokens, features);
          if (tokens == 5) sequence.allow_label("1");
          if (tokens == 12) sequence.add_attribute("U1:a/a", 0.5);
          ASSERT_NO_FATAL_FAILURE(expect_as_without_tables(tagger, sequence));
        }
      }
    }
  });
}

TEST(CompiledModel, KeepsToBansAndToTheRecallBias) {
  Random random(2);
  const FeatureTemplate features = awkward_templates()[2];
  const Model model = random_model(features, random_text(random, 40, features),
                                   {"O", "B-X", "I-X", "E-X", "S-X"}, random);
  const Tagger tagger = compiled_tagger(model, {.scheme = Scheme::bioes});
  const Tagger biased = compiled_tagger(model, {.recall_bias = 3, .scheme = Scheme::bioes});
  for (int round = 0; round < 20; ++round) {
    const Sequence sequence = random_text(random, 1 + random.below(3), features);
    expect_as_without_tables(tagger, sequence, {.scheme = Scheme::bioes});
    Prediction prediction = tagger.predict(sequence);
    const auto biased_score = [&](const Path& path) {
      return prediction.log_probability(path) + 3.0 * std::ssize(prediction.entities(path));
    };
    double best = impossible;
    for (const ScoredPath& path : prediction.nbest(125))
      best = std::max(best, biased_score(path.labels));
    EXPECT_NEAR(biased_score(biased.tag(sequence)), best, 1e-9);
  }
}

TEST(CompiledModel, TellsLabelsApartThatFloatsCannot) {
  const FeatureTemplate features(Syntax::crfpp, "U0:%x[0,0]\nU1:%x[1,0]");
  for (const double lead : {1e-9, -1e-9}) {
    ModelBuilder builder({"A", "B"}, features);
    builder.add_state("U0:x", 0, 5);
    builder.add_state("U0:x", 1, 5 + lead);
    Sequence sequence;
    sequence.add_token().add_column("x").add_token().add_column("x");
    EXPECT_EQ(compiled_tagger(std::move(builder).build()).tag(sequence), Path(2, lead > 0 ? 1 : 0));
  }
}

TEST(CompiledModel, AddsUpALeadThatFloatsLoseAtEveryToken) {
  const FeatureTemplate features(Syntax::crfpp, "U0:%x[0,0]");
  for (const int tokens : {1000, 8000}) {
    ModelBuilder builder({"A", "B"}, features);
    builder.add_state("U0:x", 0, 48);
    builder.add_state("U0:x", 1, 48 + 1.8e-6);
    builder.add_state("U0:start", 0, 1.5e-6 * tokens);
    builder.add_transition(0, 1, -20);
    builder.add_transition(1, 0, -20);
    Sequence sequence;
    for (int t = 0; t < tokens; ++t) sequence.add_token().add_column(t == 0 ? "start" : "x");
    EXPECT_EQ(compiled_tagger(std::move(builder).build()).tag(sequence), Path(tokens, 1));
  }
}

TEST(CompiledModel, AHugeWeightDoesNotBlurTheOthers) {
  Random random(3);
  const FeatureTemplate features = awkward_templates()[2];
  const Model small =
      random_model(features, random_text(random, 30, features), numbered_labels(3), random);
  const std::array huge{WeightChange{"U6:never/met", "0", -1e15}};
  const Tagger tagger = compiled_tagger(with_changed_weights(small, huge));
  const Sequence sequence = random_text(random, 10, features);
  expect_as_without_tables(tagger, sequence);
  EXPECT_NEAR(tagger.predict(sequence).log_partition(),
              Tagger(small).predict(sequence).log_partition(), 1e-10);
}

TEST(CompiledModel, TellsShortWordsInManyColumnsApart) {
  Random random(7);
  constexpr int columns = 20;
  std::string lines;
  for (int c = 0; c < columns; ++c) lines += fmt::format("U{0}:%x[0,{0}]\n", c);
  Sequence text;
  for (char letter = 'a'; letter <= 'z'; ++letter) {
    text.add_token();
    for (int c = 0; c < columns; ++c) text.add_column(std::string("ab") + letter);
  }
  const FeatureTemplate features(Syntax::crfpp, lines);
  expect_as_without_tables(
      compiled_tagger(random_model(features, text, numbered_labels(2), random)), text);
}

TEST(CompiledModel, StaysRightAfterItsWordsFill) {
  Random random(4);
  const FeatureTemplate features(Syntax::crfpp, "U0:%x[0,0]\nU1:%x[0,1]/%x[1,1]\nU2:%x[-1,0]");
  const Tagger tagger = compiled_tagger(
      random_model(features, random_text(random, 30, features), numbered_labels(2), random));
  const Sequence known = random_text(random, 20, features);
  const Path before = tagger.tag(known);
  Sequence strange;
  for (int t = 0; t < 34'000; ++t)
    strange.add_token().add_column(std::to_string(t)).add_column(std::to_string(t));
  EXPECT_EQ(tagger.tag(strange).size(), strange.size());
  EXPECT_EQ(tagger.tag(known), before);
  expect_as_without_tables(tagger, known);
}

TEST(CompiledModel, IsMadeOnlyOnceThereIsTextEnough) {
  Random random(5);
  const FeatureTemplate features = awkward_templates()[2];
  const Model model =
      random_model(features, random_text(random, 30, features), numbered_labels(3), random);
  std::vector<Sequence> sequences(200);
  for (Sequence& sequence : sequences) sequence = random_text(random, 10, features);
  const Tagger one_by_one(model);
  std::vector<Path> paths{one_by_one.tag(sequences.front())};
  EXPECT_FALSE(one_by_one.data()->compiled[0]->has_tables());
  for (const Sequence& sequence : std::span(sequences).subspan(1))
    paths.push_back(one_by_one.tag(sequence));
  EXPECT_TRUE(one_by_one.data()->compiled[0]->has_tables());
  for (const int threads : {1, 3, 40}) EXPECT_EQ(Tagger(model).tag(sequences, threads), paths);
}

TEST(CompiledModel, LeavesTheUnusualAlone) {
  Random random(6);
  const auto serves = [&](const FeatureTemplate& features, const auto& change) {
    Sequence sequence = random_text(random, 3, features);
    const Tagger tagger(random_model(features, sequence, numbered_labels(2), random));
    change(sequence);
    return tagger.data()->compiled[0]->serves(sequence, {0, sequence.size()});
  };
  for (const char* text : {"u:%x[@1,0]", "u:%x[100,0]"})
    EXPECT_FALSE(serves(FeatureTemplate(Syntax::wapiti, text), [](Sequence&) {})) << text;
  EXPECT_TRUE(serves(FeatureTemplate(), [](Sequence&) {}));
  EXPECT_FALSE(serves(FeatureTemplate(), [](Sequence& text) { text.add_column("third"); }));
  EXPECT_FALSE(serves(FeatureTemplate(), [](Sequence& text) { text.add_token().add_column("a"); }));
  EXPECT_FALSE(serves(no_template(), [](Sequence& text) { text.add_attribute("a", 2); }));
}

}  // namespace
}  // namespace suitei::crf
