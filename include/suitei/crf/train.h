#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "suitei/crf/corpus.h"
#include "suitei/crf/evaluation.h"
#include "suitei/crf/model.h"
#include "suitei/estimate.h"

namespace suitei::crf {

enum class Algorithm {
  lbfgs,               ///< L-BFGS, or OWL-QN if c1 > 0.
  sgd,                 ///< Stochastic gradient descent with the c2 penalty.
  perceptron,          ///< Averaged perceptron.
  passive_aggressive,  ///< Crammer et al. 2006.
  arow,                ///< Adaptive regularisation of weights (Crammer et al. 2009).
};

/// Which pairs of an attribute and labels get a weight.
enum class FeatureSet {
  observed,  ///< Those in the training data, as in CRFsuite.
  all,       ///< Every pair, as in CRF++ and Wapiti.
};

enum class StopReason {
  converged,
  max_iterations,
  no_progress,  ///< No step lowers the objective, though it has not converged.
  dev_score,    ///< The dev set stopped improving.
  separable,    ///< The likelihood has no maximum: the weights grow without bound.
  cancelled,    ///< `on_progress` returned false.
  sampled,      ///< The sampler took all its draws.
};

/// The state after an iteration. Iteration 0 is reported once the features are known, with only
/// `features` and `seconds` set.
struct Progress {
  /// "optimize", or "sample" for the second stage of a Bayes fit.
  std::string_view stage = "optimize";
  int iteration = 0;
  double objective = 0;
  double gradient_norm = 0;
  double weight_norm = 0;
  std::size_t features = 0;
  /// Those whose weight is not 0.
  std::size_t active_features = 0;
  /// Evaluations of the objective in this iteration.
  int evaluations = 0;
  /// The line search's step, or the learning rate.
  double step = 0;
  /// Since training began.
  double seconds = 0;
  std::optional<Evaluation> dev;
};

/// CRFsuite's rules for stopping L-BFGS: when |gradient| <= epsilon * max(1, |weights|), or when
/// `period` iterations lower the objective by less than `delta` of itself. SGD uses the second.
struct CrfsuiteStopping {
  double epsilon = 1e-5;
  int period = 10;
  double delta = 1e-5;
};

/// For the trainers that update after each sequence. The defaults are CRFsuite's.
struct OnlineOptions {
  /// Perceptron, passive-aggressive and AROW stop when the mean loss of an epoch is below this.
  double epsilon = 0;

  /// SGD tries learning rates from `calibration_eta`, up and down by factors of
  /// `calibration_rate`, on `calibration_samples` sequences.
  double calibration_eta = 0.1;
  double calibration_rate = 2;
  int calibration_samples = 1000;
  int calibration_candidates = 10;
  int calibration_max_trials = 20;

  /// Passive-aggressive: 0 has no slack, 1 caps the step at `pa_c`, and 2 damps it by `pa_c`.
  int pa_type = 1;
  double pa_c = 1;
  /// Asks for a margin of the square root of the number of errors instead of 1.
  bool pa_error_sensitive = true;
  bool pa_averaging = true;

  /// AROW: each weight's initial variance, and how slowly that shrinks.
  double arow_variance = 1;
  double arow_gamma = 1;
};

struct TrainOptions {
  /// `ml` ignores c1 and c2. `bayes` needs c1 = 0 and c2 > 0.
  Estimate estimate = Estimate::map;
  Algorithm algorithm = Algorithm::lbfgs;

  /// Adds c1 * sum |w| to the summed negative log-likelihood, which sets many weights to 0.
  double c1 = 0;
  /// Adds c2 * sum w^2: a Gaussian prior of variance 1 / (2 * c2).
  double c2 = 1;

  FeatureSet features = FeatureSet::observed;
  /// For plain transitions; the same as `features` if not set.
  std::optional<FeatureSet> transitions;
  /// Drops attributes that occur fewer times, like CRF++'s -f.
  double min_attribute_count = 0;
  /// Drops features whose attribute occurs fewer times with their labels.
  double min_feature_count = 0;
  /// CRFsuite's feature.minfreq: drops features whose values sum to less, and so, even at 0,
  /// those with mostly negative values.
  std::optional<double> min_value_sum;

  /// 0 leaves it to the algorithm: no limit for L-BFGS, 1,000 epochs for SGD, and 100 for others.
  int max_iterations = 0;
  /// L-BFGS stops when the objective is estimated to be within this share of its minimum. 0
  /// chooses 2e-5, or 1e-10 for a corpus so small that it takes no time.
  double tolerance = 0;
  /// Replaces `tolerance`.
  std::optional<CrfsuiteStopping> crfsuite_stopping;
  /// How many past steps L-BFGS remembers; 0 chooses by the number of features.
  int memories = 0;
  OnlineOptions online;

  /// Bayes: how many draws to keep, and the sampler's gradients in all (0 chooses).
  int draws = 40;
  int sampler_steps = 0;

  /// Scored after each iteration, into Progress::dev. It must outlive the call.
  const Corpus* dev = nullptr;
  /// If positive, stops after this many iterations without a better `dev_metric`, and returns
  /// the best model.
  int patience = 0;
  Metric dev_metric = Metric::log_loss;

  /// Starts from this model's weights, and keeps its labels and features beside the new ones.
  std::optional<Model> warm_start;
  /// A model file that is rewritten every `checkpoint_seconds`. If it exists already, training
  /// resumes from it.
  std::filesystem::path checkpoint;
  double checkpoint_seconds = 60;

  std::uint64_t seed = 0;
  /// Zero uses every core available to the process.
  int threads = 0;

  /// Called on the calling thread; return false to stop and keep the model. May throw.
  std::function<bool(const Progress&)> on_progress;
};

/// How well the sampler's chain mixed.
struct SamplerDiagnostics {
  int steps = 0;
  double step_size = 0;
  /// Split R-hat over the monitored quantities; near 1 once the chain has settled.
  double r_hat = 0;
  double effective_draws = 0;
};

struct TrainResult {
  Model model;
  StopReason stop_reason = StopReason::converged;
  /// For L-BFGS and SGD, the penalised negative log-likelihood of the final weights, in float64;
  /// for Bayes, that at the mode; otherwise the last epoch's loss.
  double objective = 0;
  int iterations = 0;
  /// All that were trained. The model leaves out those that ended at 0.
  std::size_t features = 0;
  double seconds = 0;
  /// The share of the optimiser's time in which only one thread could work.
  double serial_share = 0;
  std::optional<SamplerDiagnostics> sampler = {};
  std::vector<std::string> warnings = {};
};

/// Fits a CRF. The same corpus, options and thread count give the same model, byte for byte.
/// Throws InvalidArgument for an option out of range, InputError for a corpus with no labelled
/// token, and MemoryError if the features cannot fit. Not converging is reported, not thrown.
[[nodiscard]] TrainResult train(const Corpus& corpus, const TrainOptions& options = {});

// Names as on the command line, in any letter case, with "-" or "_". Others throw InvalidArgument.
[[nodiscard]] std::string_view to_string(StopReason reason);
[[nodiscard]] std::string_view to_string(Algorithm algorithm);
[[nodiscard]] Algorithm parse_algorithm(std::string_view name);
[[nodiscard]] FeatureSet parse_feature_set(std::string_view name);

}  // namespace suitei::crf
