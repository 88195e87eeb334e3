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
#include "suitei/crf/warnings.h"
#include "suitei/estimate.h"
#include "suitei/limits.h"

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

[[nodiscard]] Names names_of(Algorithm kind);
[[nodiscard]] inline Names names_of(FeatureSet /*kind*/) {
  static constexpr std::string_view names[]{"observed", "all"};
  return names;
}
[[nodiscard]] inline Names names_of(StopReason /*kind*/) {
  static constexpr std::string_view names[]{"converged", "max_iterations", "no_progress",
                                            "dev_score", "separable",      "cancelled",
                                            "sampled"};
  return names;
}

/// The state after an iteration. Iteration 0 is reported once the features are known, with only
/// `features` and `seconds` set.
struct Progress {
  /// "optimize"; "sample" for the second stage of a Bayes fit; "tune" in a trial of tune(); or
  /// "segment" while an analyser learns its word boundaries.
  std::string_view stage = "optimize";
  int iteration = 0;
  double objective = 0;
  double gradient_norm = 0;
  double weight_norm = 0;
  std::size_t features = 0;
  /// Those whose weight is not 0.
  std::size_t active_features = 0;
  /// Passes over the data in this iteration.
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
  double epsilon = 0;
  double calibration_eta = 0.1;
  double calibration_rate = 2;
  int calibration_samples = 1000;
  int calibration_candidates = 10;
  int calibration_max_trials = 20;
  int pa_type = 1;
  double pa_c = 1;
  bool pa_error_sensitive = true;
  bool pa_averaging = true;
  double arow_variance = 1;
  double arow_gamma = 1;

  [[nodiscard]] Options list() {
    return {
        {"epsilon", &epsilon,
         "Perceptron, passive-aggressive, AROW: stop when an epoch's mean loss is this low",
         at_least(0)},
        {"calibration_eta", &calibration_eta, "SGD: the first learning rate to try", above(0)},
        {"calibration_rate", &calibration_rate, "SGD: the factor between rates tried", above(1)},
        {"calibration_samples", &calibration_samples, "SGD: sequences in a trial", above(0)},
        {"calibration_candidates", &calibration_candidates, "SGD: good rates to find", above(0)},
        {"calibration_max_trials", &calibration_max_trials, "SGD: most rates to try", above(0)},
        {"pa_type", &pa_type, "Passive-aggressive: 0 has no slack, 1 caps the step, 2 damps it",
         between(0, 2)},
        {"pa_c", &pa_c, "Passive-aggressive: how far a step may go",
         pa_type == 0 ? Bounds{} : above(0)},
        {"pa_error_sensitive", &pa_error_sensitive,
         "Passive-aggressive: ask for a margin of the root of the number of errors, not 1"},
        {"pa_averaging", &pa_averaging, "Passive-aggressive: keep the mean of the weights"},
        {"arow_variance", &arow_variance, "AROW: each weight's initial variance", above(0)},
        {"arow_gamma", &arow_gamma, "AROW: how slowly the variances shrink", above(0)},
    };
  }
};

/// A field without a comment is described in list().
struct TrainOptions {
  Estimate estimate = Estimate::map;
  Algorithm algorithm = Algorithm::lbfgs;
  double c1 = 0;
  std::optional<double> c2;

  FeatureSet features = FeatureSet::observed;
  std::optional<FeatureSet> transitions;
  double min_attribute_count = 0;
  double min_feature_count = 0;
  std::optional<double> min_value_sum;

  int max_iterations = 0;
  double tolerance = 0;
  /// Replaces `tolerance`.
  std::optional<CrfsuiteStopping> crfsuite_stopping;
  int memories = 0;
  OnlineOptions online;

  int draws = 40;
  int sampler_steps = 0;

  /// Scored after each iteration, into Progress::dev. It must outlive the call.
  const Corpus* dev = nullptr;
  int patience = 0;
  Metric dev_metric = Metric::log_loss;

  /// Starts from this model's weights, and keeps its labels and features beside the new ones.
  std::optional<Model> warm_start;
  std::filesystem::path checkpoint;
  double checkpoint_seconds = 60;

  std::uint64_t seed = 0;
  int threads = 0;
  /// Read by allow_streaming().
  std::string memory;

  /// Called on the calling thread; return false to stop and keep the model. May throw.
  std::function<bool(const Progress&)> on_progress;

  [[nodiscard]] Options list() {
    return {
        {"estimate", &estimate,
         "Maximum likelihood, the most probable weights, or draws from the posterior"},
        {"algorithm", &algorithm, "The trainer"},
        {"c1", &c1, "Adds c1 * sum |w| to the objective, which sets many weights to 0",
         at_least(0)},
        {"c2", &c2,
         "Adds c2 * sum w^2 to the objective: a Gaussian prior of variance 1 / (2 * c2) (default: "
         "1, or by the data for the built-in features)",
         at_least(0)},
        {"features", &features, "Pair attributes with the labels they are seen with, or with all"},
        {"transitions", &transitions,
         "The same for pairs of adjacent labels (default: as features)"},
        {"min_attribute_count", &min_attribute_count,
         "Drop attributes that occur fewer times, like CRF++'s -f", at_least(0)},
        {"min_feature_count", &min_feature_count,
         "Drop features seen fewer times with their labels", at_least(0)},
        {"min_value_sum", &min_value_sum,
         "Drop features whose values sum to less, like CRFsuite's feature.minfreq"},
        {"max_iterations", &max_iterations,
         "By default no limit for L-BFGS, 1,000 epochs for SGD, and 100 for the others",
         unset_or_up_to()},
        {"tolerance", &tolerance,
         "L-BFGS stops when the objective is within this share of its minimum (default: by the "
         "features and the size of the data; see the guide to training)",
         unset_or_up_to(1)},
        {"memories", &memories, "Past steps that L-BFGS keeps (default: by the number of features)",
         unset_or_up_to(1000)},
        {"draws", &draws, "Bayes: draws to keep in the model", between(2, limits::crf_draws)},
        {"sampler_steps", &sampler_steps,
         "Bayes: steps of the sampler, each one gradient (default: by the size of the data)",
         unset_or_up_to()},
        {"patience", &patience,
         "Stop after this many iterations without a better dev score, and keep the best",
         unset_or_up_to()},
        {"dev_metric", &dev_metric, "The score that patience watches"},
        {"checkpoint", &checkpoint,
         "A model file to rewrite while training, and to resume from if it exists"},
        {"checkpoint_seconds", &checkpoint_seconds, "Time between checkpoints", at_least(0)},
        {"memory", &memory,
         "A size such as 4GB; a corpus too large for it streams from disk (default: all that the "
         "process may use)"},
        {"seed", &seed, "Seeds the sampler, the shuffling and the choice of folds"},
        {"threads", &threads, "Threads to use (default: every core)",
         unset_or_up_to(limits::threads)},
    };
  }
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
  /// The size of the training data.
  std::size_t sequences = 0;
  std::size_t tokens = 0;
  /// All that were trained. The model leaves out those that ended at 0.
  std::size_t features = 0;
  double seconds = 0;
  /// The share of the optimiser's time in which only one thread could work.
  double serial_share = 0;
  std::optional<SamplerDiagnostics> sampler = {};
  std::vector<Warning> warnings = {};
};

/// Call it before adding sequences. If they then outgrow `options.memory`, the corpus keeps them in
/// a temporary file, and serves only train(). The features must still fit in memory.
void allow_streaming(Corpus& corpus, const TrainOptions& options = {});

/// Fits a CRF. The same corpus, options and thread count give the same model, byte for byte.
/// Throws InvalidArgument for an option out of range, InputError for a corpus with no labelled
/// token, and MemoryError if the features cannot fit. Not converging is reported, not thrown.
[[nodiscard]] TrainResult train(const Corpus& corpus, const TrainOptions& options = {});
/// The same in less memory: it frees the corpus's tokens as soon as it can.
[[nodiscard]] TrainResult train(Corpus&& corpus, const TrainOptions& options = {});

}  // namespace suitei::crf
