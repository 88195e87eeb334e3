#include <array>
#include <cmath>
#include <numeric>

#include "suitei/crf/tagger.h"
#include "suitei/crf/train.h"
#include "support/files.h"

namespace suitei::crf {
namespace {

using testing::HasSubstr;

TrainOptions bayes_options(double c2, int draws, int steps = 0) {
  TrainOptions options;
  options.estimate = Estimate::bayes;
  options.c2 = c2;
  options.draws = draws;
  options.sampler_steps = steps;
  return options;
}

using Point = std::array<double, 3>;
using Function = std::function<double(const Point&)>;

/// Posterior means by the midpoint rule, over six prior standard deviations each way.
class Quadrature {
 public:
  Quadrature(double c2, const Function& likelihood) {
    constexpr int side = 40;
    const auto at = [&](int i) { return ((i % side + 0.5) / side - 0.5) * 12 / std::sqrt(2 * c2); };
    for (int i = 0; i < side * side * side; ++i) {
      const Point w{at(i), at(i / side), at(i / side / side)};
      const double mass = likelihood(w) * std::exp(-c2 * (w[0] * w[0] + w[1] * w[1] + w[2] * w[2]));
      if (mass > 1e-14) nodes_.emplace_back(w, mass);
      total_ += mass;
    }
  }

  [[nodiscard]] double mean(const Function& f) const {
    double sum = 0;
    for (const auto& [w, mass] : nodes_) sum += mass * f(w);
    return sum / total_;
  }

  /// Expects `estimate`, a mean over `draws`, within four standard errors of the mean of `f`.
  void expect_mean(double estimate, const Function& f, int draws) const {
    const double exact = mean(f);
    const double variance = mean([&](const Point& w) { return std::pow(f(w) - exact, 2); });
    EXPECT_NEAR(estimate, exact, 4 * std::sqrt(variance / draws));
  }

  void expect_moments(const Model& model) const {
    ASSERT_EQ(model.weights().size(), 3);
    const auto count = static_cast<int>(model.draw_count());
    for (std::size_t k = 0; k < 3; ++k) {
      const Function weight = [k](const Point& w) { return w.at(k); };
      expect_mean(model.weights()[k], weight, count);
      for (std::size_t j = 0; j <= k; ++j) {
        SCOPED_TRACE(testing::Message() << "covariance " << j << ", " << k);
        const double mean_k = mean(weight);
        const double mean_j = mean([j](const Point& w) { return w.at(j); });
        const std::vector<double> draws = model.draws(k);
        const double sum =
            std::inner_product(draws.begin(), draws.end(), model.draws(j).begin(), 0.0, std::plus{},
                               [&](double a, double b) { return (a - mean_k) * (b - mean_j); });
        expect_mean(
            sum / count, [&](const Point& w) { return (w.at(k) - mean_k) * (w.at(j) - mean_j); },
            count);
      }
    }
  }

 private:
  std::vector<std::pair<Point, double>> nodes_;
  double total_ = 0;
};

double logistic(double score) { return 1 / (1 + std::exp(-score)); }

Sequence pair_of(std::string_view first, std::string_view second) {
  Sequence sequence;
  sequence.add_token().add_attribute(first).add_label("A");
  sequence.add_token().add_attribute(second).add_label("B");
  return sequence;
}

/// The weights are a -> A, b -> B and the transition A -> B. Nothing contradicts them, so the
/// posterior is skewed and far from its mode.
Corpus chain_corpus() {
  Corpus corpus(FeatureTemplate::parse("B\n"));
  corpus.add(pair_of("a", "b"));
  corpus.add(pair_of("a", "b"));
  corpus.add(Sequence().add_token().add_attribute("a").add_label("A"));
  return corpus;
}

TEST(Posterior, MatchesNumericalIntegration) {
  const auto of_pair = [](const Point& w) {
    const double right = std::exp(w[0] + w[1] + w[2]);
    return right / (right + std::exp(w[0]) + std::exp(w[1]) + 1);
  };
  const auto swapped_pair = [](const Point& w) {
    return std::exp(w[2]) /
           (std::exp(w[0]) + std::exp(w[2]) + std::exp(w[0] + w[1]) + std::exp(w[1]));
  };
  constexpr int draws = 4000;
  for (const double c2 : {1.0, 0.1}) {
    SCOPED_TRACE(c2);
    const Quadrature exact(
        c2, [&](const Point& w) { return of_pair(w) * of_pair(w) * logistic(w[0]); });
    const TrainResult result = train(chain_corpus(), bayes_options(c2, draws, 30 * draws));
    EXPECT_EQ(result.stop_reason, StopReason::sampled);
    EXPECT_THAT(result.warnings, testing::IsEmpty());
    exact.expect_moments(result.model);
    const Tagger tagger(Model::from_bytes(result.model.to_bytes()));
    const Path path{0, 1};
    exact.expect_mean(std::exp(tagger.predict(pair_of("a", "b")).log_probability(path)), of_pair,
                      draws);
    exact.expect_mean(std::exp(tagger.predict(pair_of("b", "a")).log_probability(path)),
                      swapped_pair, draws);
    exact.expect_mean(
        tagger.predict(Sequence().add_token().add_attribute("b")).marginal(0, 1),
        [](const Point& w) { return logistic(w[1]); }, draws);
  }
}

TEST(Posterior, OfAttributesThatAlwaysOccurTogetherMatchesNumericalIntegration) {
  for (const double value : {1.0, 2.5}) {
    SCOPED_TRACE(value);
    Corpus corpus(FeatureTemplate::parse("B\n"));
    Sequence sequence;
    sequence.add_token().add_label("A");
    for (const char* name : {"x", "y", "z"}) sequence.add_attribute(name, value);
    sequence.set_weight(3);
    corpus.add(sequence);
    corpus.add_label("B");
    const Quadrature exact(
        0.5, [&](const Point& w) { return std::pow(logistic(value * (w[0] + w[1] + w[2])), 3); });
    exact.expect_moments(train(corpus, bayes_options(0.5, 3000, 90'000)).model);
  }
}

TEST(Posterior, TheSeedDecidesTheDraws) {
  TrainOptions options = bayes_options(1, 10, 200);
  const Model model = train(chain_corpus(), options).model;
  EXPECT_EQ(train(chain_corpus(), options).model.to_bytes(), model.to_bytes());
  options.seed = 1;
  EXPECT_NE(train(chain_corpus(), options).model.draws(0), model.draws(0));
}

TEST(Posterior, WarnsOfAChainThatIsTooShort) {
  const TrainResult result = train(chain_corpus(), bayes_options(0.01, 10, 20));
  EXPECT_THAT(result.warnings, testing::Contains(testing::Field(
                                   &Warning::message, HasSubstr("mixed poorly in 20 steps"))));
  EXPECT_THAT(test::error_from<InvalidArgument>(
                  [] { return train(chain_corpus(), bayes_options(1, 10, 19)); }),
              HasSubstr("at least 20 sampler steps"));
}

TEST(Posterior, CancellingKeepsTheDrawsSoFarOrTheMode) {
  const auto cancelled_at = [](int step) {
    TrainOptions options = bayes_options(1, 30, 360);
    options.on_progress = [&](const Progress& progress) {
      return progress.stage != "sample" || progress.iteration < step;
    };
    const TrainResult result = train(chain_corpus(), options);
    EXPECT_EQ(result.stop_reason, StopReason::cancelled);
    return result.model;
  };
  // 60 steps adapt, and then every tenth is kept.
  EXPECT_EQ(cancelled_at(250).draw_count(), 19);
  EXPECT_EQ(cancelled_at(250).estimate(), Estimate::bayes);
  EXPECT_EQ(cancelled_at(50).estimate(), Estimate::map);
  const Model mode = train(chain_corpus()).model;
  EXPECT_THAT(cancelled_at(50).weights(), testing::ElementsAreArray(mode.weights()));
}

TEST(Posterior, TakesValuesAndPriorsOfAnyScale) {
  for (const double value : {1e-100, 1e-6, 1e9, 1e100}) {
    for (const double c2 : {1e-12, 1.0, 1e12}) {
      SCOPED_TRACE(testing::Message() << value << ", " << c2);
      Corpus corpus(FeatureTemplate::parse("B\n"));
      for (int i = 0; i < 20; ++i) {
        corpus.add(Sequence().add_token().add_attribute("v", value).add_label(i < 15 ? "A" : "B"));
      }
      // The likelihood sees only d = value * (w_A - w_B), whose prior variance is value^2 / c2.
      const double variance = value * value / c2;
      const double reach = 8 * std::min(std::sqrt(variance), 1.0);
      std::array<double, 3> moments{};
      for (int i = -400; i <= 400; ++i) {
        const double d = reach * i / 400;
        const double p = 1 / (1 + std::exp(-d));
        const double mass = std::pow(p, 15) * std::pow(1 - p, 5) * std::exp(-d * d / variance / 2);
        for (int k = 0; k < 3; ++k) moments.at(k) += mass * std::pow(p - 0.5, k);
      }
      const double mean = moments[1] / moments[0];
      const double sd = std::sqrt(moments[2] / moments[0] - mean * mean);
      constexpr int draws = 400;
      const Tagger tagger(train(corpus, bayes_options(c2, draws, 10 * draws)).model);
      EXPECT_NEAR(tagger.predict(Sequence().add_token().add_attribute("v", value)).marginal(0, 0),
                  0.5 + mean, 4 * sd / std::sqrt(draws) + 1e-12);
    }
  }
}

}  // namespace
}  // namespace suitei::crf
