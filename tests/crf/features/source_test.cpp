#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <tuple>
#include <vector>

#include "base/random.h"
#include "base/string_table.h"
#include "crf/features/resources.h"
#include "suitei/crf/tagger.h"
#include "suitei/crf/train.h"
#include "suitei/error.h"

namespace suitei::crf {
namespace {

constexpr std::size_t context_width = 7;

/// Stands for an encoder: a token's values depend on its neighbour too, and some tokens have none.
/// Narrow values are those that DenseRows keeps in a byte.
std::vector<float> context_row(const Sequence& sequence, std::size_t t, bool is_narrow) {
  std::vector<float> row;
  if (sequence.word(t) == "w0") return row;
  Random own(hash_string(sequence.word(t)));
  Random before(t > 0 ? hash_string(sequence.word(t - 1)) : 0);
  for (std::size_t d = 0; d < context_width; ++d) {
    const double scale = d == 2 && !is_narrow ? 9 : 1;
    row.push_back(static_cast<float>(scale * (own.uniform() - 0.3 * before.uniform() - 0.35)));
    if (is_narrow) row.back() = DenseRows::step * std::round(row.back() / DenseRows::step);
  }
  return row;
}

class ContextRows final : public FeatureSource {
 public:
  explicit ContextRows(bool is_narrow) : is_narrow_(is_narrow) {}
  [[nodiscard]] std::string_view name() const override { return "context"; }
  [[nodiscard]] std::size_t dense_width() const override { return context_width; }
  void write_rows(const Sequence& sequence, float* rows, std::size_t stride) const override {
    for (std::size_t t = 0; t < sequence.size(); ++t)
      std::ranges::copy(context_row(sequence, t, is_narrow_), rows + t * stride);
  }

 private:
  bool is_narrow_;
};

/// The same sequences twice: bare, and with the source's values as ready-made attributes.
struct TwoWays {
  TwoWays(std::size_t count, std::size_t labels, bool is_awkward, bool is_narrow = true) {
    Random random(5);
    const auto below = [&](std::size_t end) { return random.bits() % end; };
    for (std::size_t i = 0; i < count; ++i) {
      Sequence words;
      for (std::size_t t = 1 + below(9); t > 0; --t)
        words.add_token().add_column("w" + std::to_string(below(30)));
      bare.emplace_back();
      spelled.emplace_back();
      for (std::size_t t = 0; t < words.size(); ++t) {
        const std::vector<float> row = context_row(words, t, is_narrow);
        const bool is_high = !row.empty() && row[0] > random.uniform() - 0.5;
        const std::string label = "L" + std::to_string(is_high ? 0 : below(labels));
        for (Sequence* out : {&bare.back(), &spelled.back()}) {
          out->add_token().add_column(words.word(t));
          if (!is_awkward || i % 5 != 0 || t != 1) out->add_label(label);
          if (is_awkward && i % 7 == 0) out->allow_label(label).allow_label("L0");
        }
        for (std::size_t d = 0; d < row.size(); ++d)
          spelled.back().add_attribute("context[" + std::to_string(d) + "]", row[d]);
      }
    }
    Resources resources;
    resources.set_source(std::make_shared<ContextRows>(is_narrow));
    with_rows = Corpus(plain.with_resources(resources));
    with_rows.add(bare);
    with_attributes.add(spelled);
  }

  FeatureTemplate plain = FeatureTemplate::parse("U0:%x[0,0]\nU1:%x[0,0]\nU2:%x[0,0]\nB\n");
  std::vector<Sequence> bare, spelled;
  Corpus with_rows, with_attributes{plain};
};

void expect_same_predictions(const TwoWays& data, const Model& dense, const Model& sparse,
                             double tolerance) {
  const Tagger by_rows(dense);
  const Tagger by_attributes(sparse);
  for (std::size_t i = 0; i < 15; ++i) {
    Prediction found = by_rows.predict(data.bare[i]);
    Prediction expected = by_attributes.predict(data.spelled[i]);
    const Path path = expected.labels();
    for (std::size_t t = 0; t < path.size(); ++t)
      EXPECT_NEAR(found.marginal(t, path[t]), expected.marginal(t, path[t]), tolerance);
    EXPECT_NEAR(found.score(path), expected.score(path), 20 * tolerance);
  }
  EXPECT_NEAR(evaluate(dense, data.with_rows).log_loss,
              evaluate(sparse, data.with_attributes).log_loss, tolerance);
}

TEST(DenseRows, GiveTheModelThatTheSameValuesGiveAsAttributes) {
  for (const auto& [labels, is_awkward, is_narrow] :
       {std::tuple{3, false, false}, {19, false, false}, {3, true, false}, {3, true, true}}) {
    const TwoWays data(60, labels, is_awkward, is_narrow);
    for (const Algorithm algorithm : {Algorithm::lbfgs, Algorithm::sgd, Algorithm::arow}) {
      SCOPED_TRACE(std::to_string(labels) + " labels, " + std::string(to_string(algorithm)));
      TrainOptions options;
      options.algorithm = algorithm;
      options.threads = 1;
      options.max_iterations = algorithm == Algorithm::lbfgs ? 0 : 2;
      options.online.calibration_max_trials = 2;
      const TrainResult dense = train(data.with_rows, options);
      const TrainResult sparse = train(data.with_attributes, options);
      EXPECT_EQ(dense.features, sparse.features);
      EXPECT_NEAR(dense.objective, sparse.objective, 1e-6 * sparse.objective);
      expect_same_predictions(data, dense.model, sparse.model, 2e-3);
    }
  }
}

TEST(DenseRows, TakePreconditionedStepsAndStreamFromDisk) {
  const TwoWays data(4200, 3, false);
  ASSERT_GT(data.with_rows.tokens(), 20'000U);
  TrainOptions options;
  options.threads = 2;
  TrainOptions exact = options;
  exact.tolerance = 1e-6;
  const TrainResult sparse = train(data.with_attributes, exact);
  EXPECT_NEAR(train(data.with_rows, options).objective, sparse.objective, 1e-4 * sparse.objective);

  options.memory = "5MB";
  Corpus streamed(data.with_rows.feature_template());
  allow_streaming(streamed, options);
  streamed.add(data.bare);
  EXPECT_THROW(static_cast<void>(streamed.data()), MemoryError);
  EXPECT_NEAR(train(streamed, options).objective, sparse.objective, 1e-4 * sparse.objective);
}

TEST(DenseRows, FollowTheirTokensIntoASubset) {
  const TwoWays data(30, 3, false);
  const std::vector<std::size_t> positions{29, 3, 17, 4, 8};
  const double expected = train(data.with_attributes.subset(positions)).objective;
  EXPECT_NEAR(train(data.with_rows.subset(positions)).objective, expected, 1e-8 * expected);
  EXPECT_THROW(static_cast<void>(evaluate(train(data.with_rows).model, data.with_attributes)),
               InvalidArgument);
}

}  // namespace
}  // namespace suitei::crf
