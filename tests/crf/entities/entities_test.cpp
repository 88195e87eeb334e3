#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <string>
#include <vector>

#include "base/random.h"
#include "crf/features/resources.h"
#include "crf/model/model_data.h"
#include "crf/tag/calibration.h"
#include "crf/text/entity_scheme.h"
#include "crf/text/layout.h"
#include "crf/text/span_labels.h"
#include "crf/text/unicode.h"
#include "suitei/crf/tagger.h"
#include "suitei/crf/train.h"

namespace suitei::crf {
namespace {

/// Spans start and end at any character, so they cut words, nest, cross and share their bounds.
Document document_with_any_spans(std::size_t parts, Random& random) {
  constexpr std::array pieces{"word", "200",     "g",   " ",   " ",   "\n",
                              "東京", "e\u0301", "...", "n't", "Ünï", "1,5"};
  Document document;
  for (std::size_t i = 0; i < parts; ++i) document.text += pieces[random.below(pieces.size())];
  const auto character_at = [&](std::size_t byte) {
    byte = std::min(byte, document.text.size());
    while (byte < document.text.size() && is_continuation(document.text[byte])) --byte;
    return byte;
  };
  std::set<Span> spans;
  for (std::size_t i = 0; i < parts / 5; ++i) {
    const std::size_t begin = character_at(random.below(document.text.size()));
    const Extent bytes =
        trim_spaces(document.text, {begin, character_at(begin + random.below(30))});
    if (bytes.begin < bytes.end) spans.insert({bytes, random.below(2) == 0 ? "X" : "Y"});
  }
  document.spans.emplace(spans.begin(), spans.end());
  return document;
}

/// What the labels of a piece mark, and the children of each span, in bytes of the piece.
std::vector<Span> spans_learnt_from(const Sequence& piece) {
  const std::vector<std::string> labels{"O", "B-X", "I-X", "B-Y", "I-Y"};
  const EntityScheme scheme(labels);
  Path path;
  std::set<std::size_t> bounds;
  for (std::size_t t = 0; t < piece.size(); ++t) {
    path.push_back(std::ranges::find(labels, piece.labels().at(t, 0)) - labels.begin());
    bounds.insert({piece.extent(t).begin, piece.extent(t).end});
  }
  std::vector<Span> spans;
  for (const auto [type, begin, end] : scheme.entities(path))
    spans.push_back({{piece.extent(begin).begin, piece.extent(end - 1).end},
                     std::string(scheme.type_name(type))});
  for (const SpanFamily& family : span_families(*piece.spans())) {
    std::size_t done = 0;
    for (const Span& child : family.children) {
      const auto [begin, end] = child.bytes;
      const bool overlaps = begin < family.parent.bytes.end && family.parent.bytes.begin < end;
      if (overlaps && begin >= done && bounds.contains(begin) && bounds.contains(end))
        spans.push_back(child);
      done = end;
    }
  }
  return spans;
}

TEST(Spans, SurviveTheWayToLabelsAndBack) {
  Random random(1);
  for (int round = 0; round < 30; ++round) {
    const Document document = document_with_any_spans(round < 28 ? 40 : 1800, random);
    const auto tokenizer = fit_tokenizer({&document, 1}, *unicode_tokenizer(), true);
    std::vector<Sequence> pieces;
    std::vector<SpanFault> faults;
    append_labelled_pieces(document, *tokenizer, pieces, faults);
    std::vector<Span> found;
    std::size_t offset = 0;
    for (const Sequence& piece : pieces) {
      for (const auto& [bytes, type] : spans_learnt_from(piece))
        found.push_back({{offset + bytes.begin, offset + bytes.end}, type});
      offset += piece.text().size();
    }
    std::ranges::sort(found);
    EXPECT_TRUE(found == *document.spans) << "round " << round;
  }
}

// Saved models depend on these answers.
TEST(Layout, TellsAWrappedLineFromOneThatEnds) {
  const auto at_bar = [](std::string text, std::string_view gap) {
    const std::size_t at = text.find('|');
    return gap_at(text.replace(at, 1, gap), {at, at + gap.size()});
  };
  const std::string full = "We walked down to the harbour and met John";
  EXPECT_EQ(at_bar(full + "|Smith there.", "\n"), Gap::wrap);
  EXPECT_EQ(at_bar(full + "|Smith there.", "\r\n  "), Gap::wrap);
  EXPECT_EQ(at_bar(full + "|Smith there.", "\n\n"), Gap::line);
  EXPECT_EQ(at_bar(full + "\nand Mary Brown|Peter Jones", "\n"), Gap::line);
  EXPECT_EQ(at_bar("John Smith|Mary Brown", "\n"), Gap::line);
  EXPECT_EQ(at_bar("a|b", ""), Gap::none);
  EXPECT_EQ(at_bar("a|b", "\u00A0"), Gap::space);
  EXPECT_EQ(at_bar("a|b", "\t"), Gap::tab);
}

void append_sentence(Document& document, Random& random, bool is_dense) {
  const std::array<std::string_view, 4> names{"Prof. Ada King", "Yahoo! Japan", "Oslo",
                                              "the Bank of\nNew York"};
  const std::array<std::string_view, 4> fillers{" met ", ". We saw the ", " and\n", " of Japan! "};
  const std::size_t name = random.below(names.size());
  const std::size_t begin = document.text.size();
  document.text += names[name];
  document.spans->push_back({{begin, document.text.size()}, name % 2 == 0 ? "X" : "Y"});
  document.text += is_dense ? " " : fillers[random.below(fillers.size())];
}

// The oracle is one lattice over the whole text.
TEST(LongDocument, HasTheEntitiesOfOneSequenceWhereverItIsCut) {
  Random random(2);
  Document training{.text = {}, .spans = std::vector<Span>()};
  for (int i = 0; i < 40; ++i) append_sentence(training, random, i > 30);
  Resources resources;
  resources.tokenizer = fit_tokenizer({&training, 1}, *unicode_tokenizer(), true);
  Corpus corpus(FeatureTemplate().with_resources(resources));
  std::vector<Sequence> pieces;
  std::vector<SpanFault> faults;
  append_labelled_pieces(training, *resources.tokenizer, pieces, faults);
  corpus.add(pieces, 1);
  TrainOptions options;
  options.c2 = 0.05;
  options.max_iterations = 20;
  options.threads = 1;
  const Tagger tagger(train(corpus, options).model);

  for (int round = 0; round < 4; ++round) {
    Document document{.text = {}, .spans = std::vector<Span>()};
    while (document.text.size() < (round == 0 ? 34'000U : 17'000U))
      append_sentence(document, random, round == 3);
    Sequence whole;
    whole.set_text(document.text);
    resources.tokenizer->split(whole);
    Prediction expected = tagger.predict(whole);
    const DocumentPrediction found = tagger.tag_text(document.text);
    ASSERT_TRUE(found.labels == expected.labels()) << "round " << round;
    const std::vector<Entity> entities = expected.entities(expected.labels());
    ASSERT_EQ(found.entities.size(), entities.size());
    ASSERT_GT(entities.size(), 500U);
    for (std::size_t i = 0; i < entities.size(); ++i) {
      ASSERT_EQ(found.bytes_of(found.entities[i]).begin, whole.extent(entities[i].begin).begin);
      ASSERT_NEAR(found.entities[i].probability, entities[i].probability, 0.01);
    }
  }
}

TEST(Calibration, RecoversTheMapThatMadeTheOutcomes) {
  Random random(3);
  std::vector<Judged> entities;
  for (int i = 0; i < 10'000; ++i) {
    const double x = 2 + 3 * random.normal();
    entities.push_back({x, random.uniform() < 1 / (1 + std::exp(0.7 - 0.4 * x))});
  }
  const Calibration map = Calibration::fit(entities);
  EXPECT_NEAR(map.slope, 0.4, 0.03);
  EXPECT_NEAR(map.intercept, -0.7, 0.09);
}

TEST(Calibration, KeepsTheOrderAndStaysFiniteOnOneSidedOutcomes) {
  EXPECT_GT(Calibration::fit(std::vector<Judged>(50, {12, false})).slope, 0);
  const Calibration sure = Calibration::fit(std::vector<Judged>(50, {2, true}));
  EXPECT_GT(sure.probability(2), 0.95);
  EXPECT_LT(sure.probability(2), 0.999);
}

TEST(ChangedWeights, AreThoseOfAModelBuiltWithThem) {
  const std::vector<WeightChange> changes{
      {"a", "B", 2}, {"a", "A", 3}, {"new", "C", 4}, {"b", "C", 5}, {"a", "B", 1}};
  const auto built = [&](std::size_t count) {
    ModelBuilder builder({"A", "B", "C"}, {FeatureTemplate::Syntax::none, ""});
    builder.add_state("a", 1, 0.5);
    builder.add_edge("b", 0, 1, 0.25);
    builder.add_transition(2, 0, -1);
    for (const auto& [attribute, state, amount] : std::span(changes).first(count))
      builder.add_state(attribute, state[0] - 'A', amount);
    return std::move(builder).build();
  };
  EXPECT_TRUE(with_changed_weights(built(0), changes).to_bytes() ==
              built(changes.size()).to_bytes());
}

}  // namespace
}  // namespace suitei::crf
