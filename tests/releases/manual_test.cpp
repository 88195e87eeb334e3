// The C++ that the manuals of the releases showed, written as a user would have copied it.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cerrno>
#include <concepts>
#include <cstdint>
#include <string>
#include <vector>

#include "suitei/crf/interop.h"
#include "suitei/crf/reader.h"
#include "suitei/crf/segment.h"
#include "suitei/crf/tagger.h"
#include "suitei/crf/train.h"
#include "suitei/error.h"
#include "suitei/lattice.h"
#include "suitei/limits.h"
#include "suitei/regression/check.h"
#include "suitei/regression/model.h"
#include "support/files.h"

namespace {

namespace crf = suitei::crf;
namespace limits = suitei::limits;
namespace regression = suitei::regression;
using suitei::test::ScratchDirectory;
using suitei::test::source_path;

static_assert(std::derived_from<suitei::InvalidArgument, suitei::Error> &&
              std::derived_from<suitei::InputError, suitei::Error> &&
              std::derived_from<suitei::IoError, suitei::Error> &&
              std::derived_from<suitei::MemoryError, suitei::Error>);
static_assert(std::copyable<regression::Model> && std::copyable<crf::Model> &&
              std::copyable<crf::Tagger>);

// A limit may rise, but not fall.
static_assert(limits::line_bytes >= 64 << 20 && limits::expanded_bytes >= 256 << 20 &&
              limits::expansion_ratio >= 500 && limits::threads >= 1024 &&
              limits::table_columns >= 100'000 && limits::formula_bytes >= 1 << 20 &&
              limits::formula_depth >= 100 && limits::polynomial_degree >= 100 &&
              limits::regression_terms >= 10'000 && limits::compared_formulas >= 200);
static_assert(limits::crf_labels >= 10'000 && limits::crf_features >= 4'000'000'000 &&
              limits::crf_draws >= 10'000 && limits::crf_columns >= 1'000 &&
              limits::sequence_bytes >= 1 << 30 && limits::template_bytes >= 1 << 20 &&
              limits::template_rules >= 10'000 && limits::template_offset >= 1'000 &&
              limits::template_expressions >= 1'000 && limits::expression_bytes >= 256 &&
              limits::crf_nbest >= 100'000 && limits::crf_samples >= 1'000'000);
static_assert(limits::document_bytes >= 64 << 20 && limits::json_depth >= 100 &&
              limits::name_bytes >= 1'000 && limits::name_types >= 1'000 &&
              limits::vector_dimensions >= 4'096);

TEST(Manual, FitsAndPredictsACurve) {
  const ScratchDirectory scratch;
  const std::vector<double> x{0, 1, 2, 3, 4, 5, 6, 7};
  const std::vector<double> y{1.1, 1.4, 3.1, 5.4, 9.2, 13.4, 19.1, 25.4};
  regression::Table table(x.size());
  table.add("x", x).add("y", y);

  const regression::Model model = regression::fit(table, "y ~ poly(x, 2)");
  EXPECT_THAT(model.summary().to_text(), testing::HasSubstr("(Intercept)"));
  model.save(scratch.path() / "curve.suitei");

  const std::vector<double> new_x{2.5};
  regression::Table queries(new_x.size());
  queries.add("x", new_x);
  const regression::Prediction prediction = model.predict(queries).responses[0];
  EXPECT_NEAR(prediction.mean[0], 1 + 2.5 * 2.5 / 2, 0.1);
  EXPECT_GT(prediction.sd[0], 0);
}

TEST(Manual, TestsAndChecksAFitToAFile) {
  const ScratchDirectory scratch;
  const regression::CsvFile file{scratch.write("data.csv", "x,y\n1,2\n2,3\n3,5\n4,6\n")};
  regression::FitOptions options;
  options.estimate = suitei::Estimate::ml;
  options.errors.se = regression::StandardErrors::hc1;

  const regression::Model model = regression::fit(file, "y ~ x", options);
  EXPECT_NEAR(regression::test_contrasts(model, {"x = 1"}).contrasts[0].estimate, 0.4, 1e-12);
  EXPECT_NEAR(regression::check(model, file).responses[0].residuals[0], 0.1, 1e-12);
}

TEST(Manual, TrainsAndTags) {
  const ScratchDirectory scratch;
  crf::Corpus corpus;
  crf::read_into(corpus, {{scratch.write("train.txt", "私 代名詞\nは 助詞\n")}});

  crf::TrainOptions options;
  options.c2 = 0.1;
  const crf::Model model = crf::train(corpus, options).model;
  model.save(scratch.path() / "ja-pos.suitei");

  crf::Sequence sentence;
  for (const char* word : {"私", "は"}) sentence.add_token().add_column(word);
  crf::Prediction prediction = crf::Tagger(model).predict(sentence);
  const std::size_t label = prediction.labels()[sentence.size() - 1];
  EXPECT_EQ(model.labels()[label], "助詞");
  EXPECT_GT(prediction.marginal(1, label), 0.5);
}

TEST(Manual, ReadsAnnotationsAndLabelsText) {
  crf::SequenceReader reader(source_path("tests/releases/0.2.0/data/reviews.jsonl"));
  crf::SequenceBatch batch;
  ASSERT_TRUE(reader.read(batch));
  EXPECT_FALSE(batch.sequences().empty());

  const crf::Tagger tagger(
      crf::open_model(source_path("tests/releases/0.2.0/models/text-resources.suitei")));
  EXPECT_EQ(tagger.tag_text("We had the ramen in Sapporo").entities.size(), 2);
}

TEST(Manual, DecodesPlainScores) {
  const std::vector<float> emissions{1, 0, 0, 0.5};
  const std::vector<float> transitions{1, 0, 0, 1};
  const suitei::lattice::Scores<float> scores{
      .sequences = 1, .tokens = 2, .labels = 2, .emissions = emissions, .transitions = transitions};
  std::vector<std::int64_t> path(2, -1);
  suitei::lattice::viterbi(scores, path);
  EXPECT_THAT(path, testing::ElementsAre(0, 0));
}

TEST(Manual, GivesTheSystemsErrorCode) {
  try {
    static_cast<void>(crf::open_model(ScratchDirectory().path() / "absent"));
    FAIL();
  } catch (const suitei::IoError& error) {
    EXPECT_EQ(error.code(), ENOENT);
  }
}

}  // namespace
