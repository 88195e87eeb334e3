#include <fmt/core.h>

#include <cmath>

#include "crf/tag/problem.h"
#include "crf/train/objective/labelled_lattice.h"
#include "support/files.h"
#include "support/simd.h"

namespace suitei::crf {
namespace {

/// Label counts on both sides of 2, 4 and 8 lanes, and of the widest tiles of each target.
std::vector<Shape> sizes() {
  std::vector<Shape> shapes;
  for (const std::size_t labels : {1, 2, 3, 4, 5}) shapes.push_back({labels, 5});
  for (const std::size_t labels : {7, 8, 9}) shapes.push_back({labels, 4});
  for (const std::size_t labels : {15, 16, 17}) shapes.push_back({labels, 3});
  for (const std::size_t labels : {24, 25, 32, 33, 47, 56, 64, 65}) shapes.push_back({labels, 2});
  shapes.push_back({9, 1});
  return shapes;
}

void expect_matches_enumeration(const Shape& shape) {
  SCOPED_TRACE(
      fmt::format("{} labels, {} tokens, seed {}", shape.labels, shape.tokens, shape.seed));
  const Problem problem(shape);
  const Model& model = problem.model();
  const test::Enumeration oracle = problem.enumerate();
  const std::vector<double> marginals = oracle.marginals();
  const double loss = oracle.loss();
  std::vector<double> gradient(model.weights().size(), 0.25);
  oracle.add_gradient(gradient);
  const double tolerance = 1e-12 * std::max(shape.state_scale, shape.transition_scale);

  test::for_each_simd_target([&] {
    Prediction prediction = Tagger(model).predict(problem.sequence());
    EXPECT_NEAR(prediction.score(prediction.labels()), oracle.paths().front().score, tolerance);
    EXPECT_NEAR(prediction.log_partition(), oracle.log_partition(), tolerance);
    expect_all_near(prediction.marginals(), marginals, tolerance);

    LabelledLattice exact(problem.corpus().data(), model.data().rows);
    exact.set_weights(model.weights());
    EXPECT_NEAR(exact.add(0, {}), loss, tolerance);
    std::vector<double> actual(gradient.size(), 0.25);
    EXPECT_NEAR(exact.add(0, actual), loss, tolerance);
    expect_all_near(actual, gradient, tolerance);
  });
}

TEST(Lattice, MatchesEnumeration) {
  for (const Shape& shape : sizes()) expect_matches_enumeration(shape);
}

TEST(Lattice, MatchesEnumerationWithTransitionsThatDependOnTheInput) {
  for (Shape shape : sizes()) {
    for (const double edges : {0.1, 1.0}) {
      shape.edges = edges;
      expect_matches_enumeration(shape);
    }
  }
}

TEST(Lattice, MatchesEnumerationWithAllowedAndUnknownLabels) {
  for (Shape shape : sizes()) {
    shape.restricted = 0.5;
    shape.unknown = 0.5;
    for (const double edges : {0.0, 0.05, 0.6}) {
      shape.edges = edges;
      ++shape.seed;
      expect_matches_enumeration(shape);
    }
  }
}

TEST(Lattice, MatchesEnumerationForExtremeWeights) {
  std::uint64_t seed = 0;
  for (const double state_scale : {1.0, 200.0, 1e6}) {
    for (const double transition_scale : {1.0, 15.0, 300.0, 1e6}) {
      for (const double edges : {0.0, 0.1, 1.0}) {
        for (const std::size_t labels : {3, 9}) {
          expect_matches_enumeration({.labels = labels,
                                      .tokens = labels == 3 ? 6U : 3U,
                                      .edges = edges,
                                      .restricted = 0.2,
                                      .unknown = 0.3,
                                      .state_scale = state_scale,
                                      .transition_scale = transition_scale,
                                      .seed = ++seed});
        }
      }
    }
  }
}

TEST(Lattice, WeightsNearTheLargestFloatGiveTheBestPathAllTheMass) {
  const Problem problem(
      {.labels = 5, .tokens = 4, .edges = 0.5, .state_scale = 1e300, .transition_scale = 1e300});
  Prediction prediction = Tagger(problem.model()).predict(problem.sequence());
  const test::Enumeration oracle = problem.enumerate();
  EXPECT_EQ(prediction.labels(), oracle.paths().front().path);
  expect_all_near(prediction.marginals(), oracle.marginals(), 1e-12);
}

TEST(Lattice, GradientMatchesFiniteDifferences) {
  for (const std::size_t labels : {2, 5, 9}) {
    const Problem problem(
        {.labels = labels, .tokens = 12, .edges = 0.2, .restricted = 0.3, .unknown = 0.3});
    std::vector<double> weights(problem.model().weights().begin(), problem.model().weights().end());
    test::for_each_simd_target([&] {
      LabelledLattice exact(problem.corpus().data(), problem.model().data().rows);
      std::vector<double> gradient(weights.size());
      exact.set_weights(weights);
      exact.add(0, gradient);
      const auto loss_at = [&](std::size_t k, double step) {
        std::vector<double> moved = weights;
        moved[k] += step;
        exact.set_weights(moved);
        return exact.add(0, {});
      };
      for (std::size_t k = 0; k < weights.size(); ++k) {
        ASSERT_NEAR(gradient[k], (loss_at(k, 1e-5) - loss_at(k, -1e-5)) / 2e-5, 1e-7) << k;
      }
    });
  }
}

TEST(Lattice, ALargeValueGivesFiniteMarginals) {
  ModelBuilder builder({"A", "B"}, no_template());
  builder.add_state("x", 1, 1);
  const Tagger tagger(std::move(builder).build());
  Sequence sequence;
  sequence.add_token().add_attribute("x", 2024).add_token().add_attribute("x", -1.7e18);
  sequence.add_token().add_attribute("x", std::log(3));
  Prediction prediction = tagger.predict(sequence);
  EXPECT_EQ(prediction.labels(), (Path{1, 0, 1}));
  expect_all_near(prediction.marginals(), std::vector{0.0, 1.0, 1.0, 0.0, 0.25, 0.75}, 1e-15);
  EXPECT_NEAR(prediction.log_probability(Path{0, 0, 1}), -2024 + std::log(0.75), 1e-12);
}

TEST(Lattice, AScorePastTheRangeOfFloatsIsAnError) {
  ModelBuilder builder({"A", "B"}, no_template());
  builder.add_state("x", 1, 1e200);
  const Tagger tagger(std::move(builder).build());
  Sequence sequence;
  sequence.add_token().add_token().add_attribute("x", 1e200);
  EXPECT_THAT(test::error_from<InputError>([&] { return tagger.tag(sequence); }),
              testing::StartsWith("position 1: its scores are too large"));
}

// With weight w for staying and no other feature, the chain is Markov with known probabilities.
TEST(Lattice, AMillionTokensHaveTheKnownPartitionFunction) {
  constexpr std::size_t tokens = 1'000'000;
  Sequence sequence;
  for (std::size_t t = 0; t < tokens; ++t) sequence.add_token();
  for (const double stay : {1.0, 100.0}) {
    ModelBuilder builder({"A", "B"}, no_template());
    builder.add_transition(0, 0, stay);
    builder.add_transition(1, 1, stay);
    Prediction prediction = Tagger(std::move(builder).build()).predict(sequence);
    const double step = std::log1p(std::exp(-stay));
    EXPECT_NEAR(prediction.log_partition() / (std::log(2) + (tokens - 1) * (stay + step)), 1,
                1e-12);
    EXPECT_NEAR(prediction.log_probability(prediction.labels()), -std::log(2) - (tokens - 1) * step,
                1e-5);
    EXPECT_NEAR(prediction.marginal(0, 0), 0.5, 1e-9);
  }
}

TEST(Lattice, AThousandLabelsWithFewAllowedMatchEnumeration) {
  expect_matches_enumeration({.labels = 1000, .tokens = 5, .edges = 0.001, .restricted = 1});
}

}  // namespace
}  // namespace suitei::crf
