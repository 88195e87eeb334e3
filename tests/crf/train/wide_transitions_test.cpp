#include "base/random.h"
#include "crf/train/fit.h"
#include "support/enumeration.h"
#include "support/files.h"

namespace suitei::crf {
namespace {

// Draws under a weak prior spread the transitions further than any mode does.
TEST(WideTransitions, StayOnTheFloatKernelWhileRowsAndColumnsAreNarrow) {
  Random random(1);
  Corpus corpus(FeatureTemplate::parse("U:%x[0,0]\nB\n"));
  for (int i = 0; i < 10; ++i) {
    Sequence sequence;
    for (int t = 0; t < 4; ++t) {
      sequence.add_token().add_column(std::to_string(random.below(5)));
      sequence.add_label(std::to_string(random.below(3)));
    }
    corpus.add(sequence);
  }
  TrainOptions options;
  options.features = FeatureSet::all;
  const Fit fit(corpus.data(), take_census(corpus.data()), options);
  const FeatureRows rows = fit.space().rows();
  Team team(1);
  Shard shard(corpus.data(), fit.space(), team);
  for (int trial = 0; trial < 10; ++trial) {
    std::vector<double> weights(rows.cells.size());
    for (double& weight : weights) weight = 40 * random.normal();
    for (auto [k, end] = rows.transition_row(); k < end; ++k) {
      weights[k] = 11.0 * rows.previous_label_of(rows.cells[k]) +
                   11.0 * rows.label_of(rows.cells[k]) + random.uniform();
    }
    double loss = 0;
    std::vector<double> expected(weights.size());
    for (std::size_t sequence = 0; sequence < corpus.sequences(); ++sequence) {
      const test::Enumeration paths(corpus.data(), sequence, rows, weights);
      loss += paths.loss();
      paths.add_gradient(expected);
    }
    const std::vector<double> variables = fit.space().to_variables(weights);
    const std::vector<float> x(variables.begin(), variables.end());
    std::vector<float> gradient(x.size());
    EXPECT_NEAR(shard.evaluate(x, gradient), loss, 1e-5 * loss);
    EXPECT_FALSE(shard.was_out_of_range());
    EXPECT_THAT(gradient,
                testing::Pointwise(testing::FloatNear(1e-3), fit.space().to_variables(expected)));
  }
}

}  // namespace
}  // namespace suitei::crf
