#include <gtest/gtest.h>

#include <cmath>
#include <map>
#include <string>
#include <vector>

#include "base/random.h"
#include "crf/train/words/lattice_likelihood.h"
#include "io/text/scanning.h"
#include "suitei/crf/interop.h"
#include "suitei/crf/tagger.h"
#include "support/files.h"

namespace suitei::crf {
namespace {

/// A dictionary that cuts 東京都 as 東京 都, and a corpus that prefers 東 京都.
class OverDictionary : public testing::Test {
 protected:
  OverDictionary() {
    const std::map<std::string, std::string> files{
        {"matrix.def", "3 3\n0 1 -300\n1 1 500\n1 2 -400\n2 1 100\n2 2 900\n2 0 200\n"},
        {"char.def",
         "DEFAULT 0 1 0\nSPACE 0 1 0\nKANJI 0 0 2\n0x0020 SPACE\n0x4E00..0x9FFF KANJI\n"},
        {"unk.def", "DEFAULT,1,1,3000,sign\nSPACE,1,1,3000,sign\nKANJI,1,1,4000,noun\n"},
        {"words.csv",
         "東京,1,1,900,noun\n京都,1,1,900,noun\n東,1,1,1200,noun\n都,2,2,700,suffix\n"
         "都,1,1,1500,noun\nへ,2,2,300,particle\n"}};
    for (const auto& [name, bytes] : files) static_cast<void>(folder.write(name, bytes));
    text.lexicons = {folder.path()};
    options.threads = 1;
  }

  /// Words with spaces between, each perhaps with a slash and its label.
  Sequence& add(std::string_view words) {
    Sequence& sentence = text.sentences.emplace_back();
    while (!words.empty()) {
      std::string_view label = take_until(words, ' ');
      sentence.add_token().add_column(take_until(label, '/'));
      if (!label.empty()) sentence.add_label(label);
    }
    return sentence;
  }

  static std::string written(const Model& model, std::string_view source, const Labelling& found) {
    std::string words;
    for (std::size_t t = 0; t < found.tokens.size(); ++t) {
      words.append(t > 0 ? " " : "").append(found.tokens[t].of(source)) += '/';
      words += model.labels()[found.labels[t]];
    }
    return words;
  }

  /// The probability of each analysis, by listing every path.
  static std::map<std::string, double> analyses(const Model& model, std::string_view source) {
    std::map<std::string, double> all;
    for (const Labelling& path : Tagger(model).tag_text(source, {.nbest = 1000}).nbest)
      all[written(model, source, path)] += std::exp(path.log_probability);
    return all;
  }

  test::ScratchDirectory folder;
  SegmentedText text;
  TrainOptions options;
};

TEST_F(OverDictionary, GradientMatchesFiniteDifferences) {
  add("東/noun 京都/noun へ/particle");
  add("東京/noun 都/suffix へ").set_weight(2.5);
  add("北海道民/noun へ/particle");
  add("東京都/?+ へ/particle 京都/?+");
  const AdaptedDictionary adapted =
      adapt_dictionary(mecab::Dictionary::open(folder.path()), text, {});
  Team team(2);
  const LatticeLikelihood likelihood(adapted, text.sentences, team);
  const std::size_t first = likelihood.features().first_weight();
  std::vector<double> weights(likelihood.features().size());
  Random random(1);
  for (double& weight : std::span(weights).subspan(first)) weight = 0.3 * random.normal();
  std::vector<double> gradient(weights.size());
  std::vector<double> unused(weights.size());
  likelihood.evaluate<double>(weights, gradient);
  // Each direction moves every weight, so it checks all the parts of the gradient together.
  for (int trial = 0; trial < 5; ++trial) {
    constexpr double step = 1e-6;
    std::vector<double> above = weights;
    std::vector<double> below = weights;
    double slope = 0;
    for (std::size_t at = first; at < weights.size(); ++at) {
      const double direction = random.normal();
      above[at] += step * direction;
      below[at] -= step * direction;
      slope += gradient[at] * direction;
    }
    const double rise =
        likelihood.evaluate<double>(above, unused) - likelihood.evaluate<double>(below, unused);
    EXPECT_GT(std::abs(slope), 0.01);
    EXPECT_NEAR(rise / (2 * step), slope, 1e-6);
  }
}

// Training scores a path by features, and tagging by costs that have the weights folded in.
TEST_F(OverDictionary, TheSavedModelHasTheLikelihoodThatTrainingReached) {
  for (int copy = 0; copy < 3; ++copy) add("東/noun 京都/noun へ/particle");
  options.c2 = 0;
  options.c1 = 1e-9;
  options.max_iterations = 1;
  const TrainResult result = train_over_dictionary(text, options);
  const Model model = Model::from_bytes(result.model.to_bytes());
  const std::map all = analyses(model, "東京都へ");
  double total = 0;
  for (const auto& [words, probability] : all) total += probability;
  EXPECT_NEAR(total, 1, 1e-12);
  EXPECT_GT(result.objective, 0.01);
  // Each cost is rounded to 1/800.
  EXPECT_NEAR(-3 * std::log(all.at("東/noun 京都/noun へ/particle")), result.objective, 0.02);
}

TEST_F(OverDictionary, ConfidenceAndSamplesOfABayesModelMatchItsListOfPaths) {
  add("東/noun 京都/noun へ/particle");
  add("東京/noun 都/suffix");
  options.estimate = Estimate::bayes;
  options.draws = 4;
  options.sampler_steps = 24;
  const Model model = Model::from_bytes(train_over_dictionary(text, options).model.to_bytes());
  EXPECT_EQ(model.estimate(), Estimate::bayes);
  constexpr std::string_view source = "東京都";
  constexpr int samples = 2000;
  const DocumentPrediction found =
      Tagger(model).tag_text(source, {.uncertainty = true, .samples = samples});
  const std::string best = written(model, source, found);
  const std::string first_word = best.substr(0, best.find(' ') + 1);
  std::map<std::string, double> shares;
  for (const Labelling& path : found.samples) shares[written(model, source, path)] += 1.0 / samples;
  double with_first_word = 0;
  for (const auto& [words, probability] : analyses(model, source)) {
    EXPECT_NEAR(shares[words], probability, 0.04) << words;
    if (words.starts_with(first_word)) with_first_word += probability;
  }
  EXPECT_NEAR(found.confidence.front(), with_first_word, 1e-12);
  EXPECT_GT(found.uncertainty.front().reducible, 0);
  EXPECT_LT(found.uncertainty.front().reducible, found.uncertainty.front().total);
}

TEST_F(OverDictionary, WordsThatAreCutAlreadyGetTheLatticesProbabilities) {
  const Model model = open_model(folder.path());
  const std::map all = analyses(model, "東京都");
  const double as_suffix = all.at("東京/noun 都/suffix");
  Prediction prediction = Tagger(model).predict(add("東京 都"));
  EXPECT_NEAR(prediction.marginal(1, *model.find_label("suffix")),
              as_suffix / (as_suffix + all.at("東京/noun 都/noun")), 1e-10);
}

}  // namespace
}  // namespace suitei::crf
