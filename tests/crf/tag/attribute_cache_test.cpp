#include "crf/tag/attribute_cache.h"

#include "crf/features/builtin.h"
#include "crf/tag/problem.h"

namespace suitei::crf {
namespace {

using Syntax = FeatureTemplate::Syntax;

/// Words that look like the stand-ins for positions outside a sequence, or that change when folded.
Sequence random_text(Random& random, std::size_t tokens) {
  const std::vector<std::string> words{"a", "A", "_B-1",     "_x+1", "a/b",
                                       "b", "",  "か\u3099", "が",   "B2"};
  Sequence sequence;
  for (std::size_t t = 0; t < tokens; ++t) {
    sequence.add_token().add_column(words[random.below(words.size())]);
    sequence.add_column(words[random.below(3)]);
  }
  return sequence;
}

Model model_knowing(const FeatureTemplate& features, const Sequence& sequence) {
  AttributeList list;
  extract_attributes(features, sequence, list);
  ModelBuilder builder({"A", "B"}, features);
  for (const AttributeList::Item& item : list.items) builder.add_state(list.name(item), 1, 1);
  ModelData data = std::move(builder).build().data();
  data.columns = 2;
  return seal(std::move(data));
}

void expect_same_as_spelled(const Model& model, AttributeCache& cache, const Sequence& sequence,
                            Range tokens) {
  AttributeList list;
  extract_attributes(model.feature_template(), sequence, tokens, list);
  std::vector<std::uint32_t> expected;
  for (const AttributeList::Item& item : list.items) {
    expected.push_back(model.data().attributes.find(list.name(item)));
  }
  ASSERT_TRUE(cache.serves(sequence, {0, sequence.size()}));
  ASSERT_TRUE(std::ranges::equal(cache.find(sequence, tokens), expected));
}

TEST(AttributeCache, FindsWhatSpellingEveryNameFinds) {
  for (const FeatureTemplate& features :
       {FeatureTemplate(),
        FeatureTemplate(
            Syntax::crfpp,
            "U\nU:%x[-3,0]\nU:%x[2,0]\nU1:%x[1,1]/%x[-1,0]\nU2:%x[0,0]/%x[0,1]/%x[0,0]\n"
            "U3:%x[-2,1]/%x[-1,1]/%x[4,1]\nU4:%x[1,1]/%x[2,1]!"),
        FeatureTemplate(Syntax::wapiti,
                        "*:%X[-6,0]%t[1,0,\"\\u\"]\nu:%m[5,0,\"^.\"]\nb:%x[0,1]")}) {
    Random random(1);
    const Model model = model_knowing(features, random_text(random, 12));
    AttributeCache of_words(model.data());
    AttributeCache of_characters(model.data(), true);
    for (int round = 0; round < 200; ++round) {
      const Sequence sequence = random_text(random, 1 + random.below(12));
      const std::size_t begin = round % 2 == 0 ? 0 : random.below(sequence.size());
      const std::size_t end = begin + 1 + random.below(sequence.size() - begin);
      expect_same_as_spelled(model, is_by_characters(sequence) ? of_characters : of_words, sequence,
                             {begin, end});
    }
  }
}

TEST(AttributeCache, StaysRightAfterItFills) {
  Random random(2);
  const Model model = model_knowing(FeatureTemplate(Syntax::crfpp, "U:%x[0,0]/%x[1,1]\nU1:%x[0,0]"),
                                    random_text(random, 30));
  AttributeCache cache(model.data());
  for (char letter = 'a'; letter < 'm'; ++letter) {
    Sequence sequence = random_text(random, 20);
    sequence.add_token().add_column(std::string(2'000'000, letter)).add_column("a");
    expect_same_as_spelled(model, cache, sequence, {0, sequence.size()});
  }
}

// score() adds up the named attributes one by one. The rows fill, and long words empty the cache.
TEST(AttributeCache, SummedRowsScoreAsTheAttributesDoWhateverCameBefore) {
  Random random(4);
  const FeatureTemplate features(
      Syntax::wapiti,
      "u1:%x[0,0]\nu2:%m[0,0,\"^.\"]\nu3:%m[0,0,\".$\"]\nu4:%x[-1,0]\nu5:%m[-1,0,\"^..?\"]\n"
      "u6:%m[-1,0,\".$\"]\nu7:%x[0,0]/%x[1,0]\nu8:%x[2,0]");
  const auto numbers = [&](std::size_t tokens) {
    Sequence sequence;
    for (std::size_t t = 0; t < tokens; ++t)
      sequence.add_token().add_column(std::to_string(random.below(1 + random.below(20'000))));
    return sequence;
  };
  std::vector<std::string> labels(250);
  for (std::size_t y = 0; y < labels.size(); ++y) labels[y] = std::to_string(y);
  ModelBuilder builder(labels, features);
  AttributeList list;
  extract_attributes(features, numbers(1000), list);
  for (const AttributeList::Item& item : list.items)
    builder.add_state(list.name(item), random.below(labels.size()), 0.1 * random.normal());
  const Model model = std::move(builder).build();

  const Tagger tagger(model);
  for (int round = 0; round < 40; ++round) {
    Sequence sequence = numbers(300);
    if (round % 3 == 0) sequence.allow_label("3").allow_label("7");
    if (round == 30) sequence.add_token().add_column(std::string(16'000'000, '1'));
    Prediction prediction = tagger.predict(sequence);
    if (round % 6 != 2 && round != 33) continue;
    const Path& path = prediction.labels();
    EXPECT_NEAR(prediction.log_probability(path) + prediction.log_partition(),
                prediction.score(path), 1e-9);
    EXPECT_EQ(prediction.log_partition(), Tagger(model).predict(sequence).log_partition());
  }
}

TEST(AttributeCache, LeavesTheUnusualAlone) {
  Random random(3);
  Sequence sequence = random_text(random, 3);
  for (const char* text : {"u:%x[@1,0]", "u:%x[100,0]"}) {
    const Model model = model_knowing(FeatureTemplate(Syntax::wapiti, text), sequence);
    EXPECT_FALSE(AttributeCache(model.data()).serves(sequence, {0, sequence.size()})) << text;
  }
  const Model model = model_knowing(FeatureTemplate(), sequence);
  EXPECT_FALSE(AttributeCache(model.data())
                   .serves(Sequence(sequence).add_column("third"), {0, sequence.size()}));
}

}  // namespace
}  // namespace suitei::crf
