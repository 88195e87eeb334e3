#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/random.h"
#include "crf/train/fit.h"
#include "crf/train/trainers.h"
#include "support/enumeration.h"
#include "support/files.h"

namespace suitei::crf {
namespace {

using test::Enumeration;
using testing::DoubleNear;
using testing::HasSubstr;
using testing::Pointwise;
using Vector = std::vector<double>;

/// Weighted sequences with real values, some unknown labels and, if asked, transitions that depend
/// on the word.
Corpus random_corpus(std::uint64_t seed, bool with_edges) {
  Random random(seed);
  Corpus corpus(
      FeatureTemplate::parse(with_edges ? "U:%x[0,0]\nB1:%x[0,0]\nB\n" : "U:%x[0,0]\nB\n"));
  for (int i = 0; i < 8; ++i) {
    Sequence sequence;
    for (std::uint64_t left = 1 + random.below(3); left > 0; --left) {
      sequence.add_token().add_column(std::to_string(random.below(4)));
      sequence.add_attribute("v", random.normal());
      for (std::uint64_t labels = (random.below(8) + 4) / 5; labels > 0; --labels) {
        sequence.add_label(std::to_string(random.below(3)));
      }
    }
    sequence.set_weight(0.5 + random.uniform());
    corpus.add(sequence);
  }
  return corpus;
}

double dot(const Vector& a, const Vector& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

/// The update rules with dense vectors, and every path listed.
class NaiveTrainer {
 public:
  NaiveTrainer(const CorpusData& corpus, const FeatureRows& rows, const TrainOptions& options)
      : corpus_(corpus),
        rows_(rows),
        options_(options),
        random_(options.seed),
        order_(corpus.sequences()) {
    std::iota(order_.begin(), order_.end(), 0);
  }

  Vector sgd(const Vector& start) {
    random_.shuffle(std::span(order_));
    const double rate = calibrated_rate(start);
    Vector w = start;
    std::vector<std::pair<double, Vector>> epochs;
    for (int epoch = 0; epoch < options_.max_iterations; ++epoch) {
      random_.shuffle(std::span(order_));
      const double loss = sgd_pass(w, order_, rate, epoch * static_cast<double>(order_.size()));
      epochs.emplace_back(loss, w);
    }
    return std::ranges::min(epochs).second;
  }

  Vector by_mistakes(Vector w) {
    Vector variances(w.size(), options_.online.arow_variance);
    Vector sum = w;
    double count = 1;
    for (int epoch = 0; epoch < options_.max_iterations; ++epoch) {
      random_.shuffle(std::span(order_));
      for (const std::size_t sequence : order_) {
        learn(sequence, w, variances);
        std::ranges::transform(sum, w, sum.begin(), std::plus{});
        ++count;
      }
    }
    if (options_.algorithm == Algorithm::arow || !options_.online.pa_averaging) return w;
    for (double& value : sum) value /= count;
    return sum;
  }

 private:
  [[nodiscard]] double lambda() const {
    return 2 * options_.c2.value_or(1) / static_cast<double>(order_.size());
  }

  double sgd_pass(Vector& w, std::span<const std::size_t> sequences, double first_rate,
                  double time) const {
    double loss = 0;
    for (const std::size_t sequence : sequences) {
      const double rate = first_rate / (1 + first_rate * lambda() * time++);
      for (double& value : w) value *= 1 - rate * lambda();
      const Enumeration paths(corpus_, sequence, rows_, w);
      Vector gradient(w.size());
      paths.add_gradient(gradient);
      loss += paths.loss();
      for (std::size_t k = 0; k < w.size(); ++k) w[k] -= rate * gradient[k];
    }
    return loss + lambda() / 2 * static_cast<double>(sequences.size()) * dot(w, w);
  }

  [[nodiscard]] double calibrated_rate(const Vector& start) const {
    const OnlineOptions& online = options_.online;
    const auto sample = std::span(order_).first(online.calibration_samples);
    Vector w = start;
    const double baseline = sgd_pass(w, sample, 0, 0);
    std::vector<std::pair<double, double>> trials;
    const auto is_good = [&](int power) {
      const double rate = online.calibration_eta * std::pow(online.calibration_rate, power);
      w = start;
      return trials.emplace_back(sgd_pass(w, sample, rate, 0), rate).first < baseline;
    };
    int power = 0;
    while (power < online.calibration_candidates && is_good(power)) ++power;
    for (int good = 0, down = 1; good < online.calibration_candidates &&
                                 std::ssize(trials) < online.calibration_max_trials - 1;
         ++down) {
      good += is_good(-down) ? 1 : 0;
    }
    return std::ranges::min(trials).second;
  }

  [[nodiscard]] Vector features_of(std::size_t sequence, const test::Path& path) const {
    Vector counts(rows_.cells.size());
    for (std::size_t t = 0; t < path.size(); ++t) {
      const auto add = [&](Range row, double value) {
        for (auto [k, end] = row; k < end; ++k) {
          const bool is_pair = t > 0 && rows_.cells[k] == rows_.edge_cell(path[t - 1], path[t]);
          if (is_pair || rows_.cells[k] == path[t]) counts[k] += value;
        }
      };
      for (auto [i, end] = corpus_.occurrences_of(corpus_.sequence_starts[sequence] + t); i < end;
           ++i) {
        add(rows_.row(corpus_.occurrences[i]), corpus_.value(i));
      }
      add(rows_.transition_row(), 1);
    }
    return counts;
  }

  [[nodiscard]] double errors_of(std::size_t sequence, const test::Path& path) const {
    double errors = 0;
    for (std::size_t t = 0; t < path.size(); ++t) {
      const auto labels = corpus_.labels_of(corpus_.sequence_starts[sequence] + t);
      if (!labels.empty() && std::ranges::count(labels, path[t]) == 0) ++errors;
    }
    return errors;
  }

  void learn(std::size_t sequence, Vector& w, Vector& variances) const {
    const OnlineOptions& online = options_.online;
    const Enumeration all(corpus_, sequence, rows_, w);
    const Enumeration::Entry& best = all.paths().front();
    const Enumeration::Entry& gold = *std::ranges::find_if(
        all.paths(), [&](const auto& entry) { return errors_of(sequence, entry.path) == 0; });
    const double errors = errors_of(sequence, best.path);
    if (errors == 0) return;
    Vector delta = features_of(sequence, gold.path);
    std::ranges::transform(delta, features_of(sequence, best.path), delta.begin(), std::minus{});
    const auto lead = static_cast<double>(best.score - gold.score);
    const double loss = lead + (online.pa_error_sensitive ? std::sqrt(errors) : 1);
    const double square = dot(delta, delta);
    const std::array taus{loss / square, std::min(online.pa_c, loss / square),
                          loss / (square + 1 / (2 * online.pa_c))};
    double spread = online.arow_gamma;
    for (std::size_t k = 0; k < w.size(); ++k) {
      delta[k] *= corpus_.sequence_weights[sequence];
      spread += variances[k] * delta[k] * delta[k];
    }
    for (std::size_t k = 0; k < w.size(); ++k) {
      if (options_.algorithm == Algorithm::arow) {
        w[k] += (lead + errors) / spread * variances[k] * delta[k];
        variances[k] /= 1 + variances[k] * delta[k] * delta[k] / online.arow_gamma;
      } else {
        w[k] +=
            (options_.algorithm == Algorithm::perceptron ? 1 : taus.at(online.pa_type)) * delta[k];
      }
    }
  }

  const CorpusData& corpus_;
  FeatureRows rows_;
  TrainOptions options_;
  Random random_;
  std::vector<std::size_t> order_;
};

/// From random weights, so that no two paths tie.
void expect_naive_weights(TrainOptions options) {
  options.max_iterations = 3;
  for (options.seed = 0; options.seed < 8; ++options.seed) {
    SCOPED_TRACE(options.seed);
    options.features = options.seed % 4 < 2 ? FeatureSet::observed : FeatureSet::all;
    const Corpus corpus = random_corpus(options.seed, options.seed % 2 == 1);
    const Fit fit(corpus.data(), take_census(corpus.data()), options);
    const FeatureRows rows = fit.space().rows();
    Vector weights(rows.cells.size());
    std::ranges::generate(weights,
                          [random = Random(options.seed, 1)]() mutable { return random.normal(); });
    NaiveTrainer naive(corpus.data(), rows, options);
    const Vector expected =
        options.algorithm == Algorithm::sgd ? naive.sgd(weights) : naive.by_mistakes(weights);
    Task task = fit.start();
    task.start = weights;
    const Solution found = trainer_of(options.algorithm).solve(task, corpus.data());
    EXPECT_THAT(found.weights, Pointwise(DoubleNear(1e-9), expected));
    EXPECT_GT(found.iterations, 0);
  }
}

TrainOptions options_for(Algorithm algorithm) {
  TrainOptions options;
  options.c2 = 1;
  options.algorithm = algorithm;
  return options;
}

constexpr std::array online_algorithms{Algorithm::sgd, Algorithm::perceptron,
                                       Algorithm::passive_aggressive, Algorithm::arow};

TEST(Online, SgdAndItsCalibrationFollowTheRules) {
  TrainOptions options = options_for(Algorithm::sgd);
  options.online.calibration_samples = 6;
  for (const int candidates : {2, 10}) {
    options.online.calibration_candidates = candidates;
    options.c2 = 0.1 * candidates;
    expect_naive_weights(options);
  }
}

TEST(Online, PerceptronFollowsTheRules) {
  expect_naive_weights(options_for(Algorithm::perceptron));
}

TEST(Online, PassiveAggressiveFollowsTheRules) {
  TrainOptions options = options_for(Algorithm::passive_aggressive);
  options.online.pa_c = 0.4;
  for (int variant = 0; variant < 6; ++variant) {
    options.online.pa_type = variant % 3;
    options.online.pa_error_sensitive = variant % 2 == 0;
    options.online.pa_averaging = variant < 3;
    expect_naive_weights(options);
  }
}

TEST(Online, ArowFollowsTheRules) {
  TrainOptions options = options_for(Algorithm::arow);
  options.online.arow_variance = 0.7;
  options.online.arow_gamma = 2;
  expect_naive_weights(options);
}

TEST(Online, SgdReachesTheOptimumOfLbfgs) {
  const Corpus corpus = random_corpus(3, true);
  const double optimum = train(corpus).objective;
  TrainOptions options = options_for(Algorithm::sgd);
  options.crfsuite_stopping = {.period = 0};
  EXPECT_NEAR(train(corpus, options).objective, optimum, 2e-3 * optimum);
}

TEST(Online, TheSeedDecidesTheModel) {
  const Corpus corpus = random_corpus(1, false);
  for (const Algorithm algorithm : online_algorithms) {
    TrainOptions options = options_for(algorithm);
    options.max_iterations = 2;
    const std::string bytes = train(corpus, options).model.to_bytes();
    EXPECT_EQ(train(corpus, options).model.to_bytes(), bytes);
    options.seed = 1;
    EXPECT_NE(train(corpus, options).model.to_bytes(), bytes);
  }
}

TEST(Online, StopsWhenAskedOrWithinEpsilon) {
  const Corpus corpus = random_corpus(1, false);
  for (const Algorithm algorithm : online_algorithms) {
    TrainOptions options = options_for(algorithm);
    options.on_progress = [](const Progress& progress) { return progress.iteration < 2; };
    const TrainResult cancelled = train(corpus, options);
    EXPECT_EQ(cancelled.stop_reason, StopReason::cancelled);
    EXPECT_EQ(cancelled.iterations, 2);

    options = options_for(algorithm);
    options.online.epsilon = 100;
    options.crfsuite_stopping = {.period = 3, .delta = 100};
    const TrainResult converged = train(corpus, options);
    EXPECT_EQ(converged.stop_reason, StopReason::converged);
    EXPECT_EQ(converged.iterations, algorithm == Algorithm::sgd ? 4 : 1);
  }
}

Corpus two_tokens(double first, double second) {
  Corpus corpus(FeatureTemplate::parse("B\n"));
  corpus.add(Sequence().add_token().add_attribute("v", first).add_label("A"));
  corpus.add(Sequence().add_token().add_attribute("v", second).add_label("B"));
  return corpus;
}

TEST(Online, BadlyScaledValuesAreNeverSilent) {
  EXPECT_THAT(test::error_from<InputError>([] {
                return train(two_tokens(1e200, 2e200), options_for(Algorithm::perceptron));
              }),
              HasSubstr("perceptron diverged"));
  EXPECT_THAT(train(two_tokens(1.7e9, 1.6e9), options_for(Algorithm::sgd)).warnings,
              testing::Contains(testing::Field(&Warning::message, HasSubstr("did not converge"))));
}

TEST(Online, PathsWithEqualFeaturesGiveNoStep) {
  TrainOptions options = options_for(Algorithm::passive_aggressive);
  options.online.pa_type = 0;
  EXPECT_THAT(train(two_tokens(0, 0), options).model.weights(), testing::IsEmpty());
}

TEST(Online, RefusesOptionsOutOfRange) {
  const auto error_for = [](Algorithm algorithm, const OnlineOptions& online) {
    TrainOptions options = options_for(algorithm);
    options.online = online;
    return test::error_from<InvalidArgument>([&] { return train(two_tokens(1, -1), options); });
  };
  EXPECT_THAT(error_for(Algorithm::sgd, {.calibration_rate = 1}), HasSubstr("calibration_rate"));
  EXPECT_THAT(error_for(Algorithm::perceptron, {.epsilon = -1}), HasSubstr("epsilon"));
  EXPECT_THAT(error_for(Algorithm::passive_aggressive, {.pa_type = 3}), HasSubstr("from 0 to 2"));
  EXPECT_THAT(error_for(Algorithm::arow, {.arow_gamma = 0}), HasSubstr("arow_gamma"));
}

}  // namespace
}  // namespace suitei::crf
