#include "crf/interop/crfsuite_log.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "base/stopwatch.h"
#include "crf/interop/crfsuite_layout.h"
#include "io/text/scanning.h"
#include "suitei/crf/interop.h"

namespace suitei::interop {
namespace {

class TrainingLog {
 public:
  TrainingLog(const CrfsuiteParameters& parameters, std::size_t sequences, const CrfsuiteLog& log)
      : parameters_(parameters),
        algorithm_(parameters.options().algorithm),
        sequences_(sequences),
        log_(log) {}

  void write(std::string_view lines) const {
    while (!lines.empty()) log_(std::string(take_line(lines)) + '\n');
  }

  void start() const { write("Feature generation\ntype: CRF1d\n" + listing("feature.")); }

  void progress(const crf::Progress& now) {
    if (now.iteration == 0) {
      features(now);
    } else {
      write(
          fmt::format("***** {} #{} *****\nLoss: {:f}\n{}"
                      "Seconds required for this iteration: {:.3f}\n{}\n",
                      algorithm_ == crf::Algorithm::sgd ? "Epoch" : "Iteration", now.iteration,
                      now.objective, figures(now), now.seconds - last_.seconds,
                      now.dev ? crfsuite_scores(*now.dev, now.dev->labels.size()) : ""));
      losses_.push_back(now.objective);
    }
    last_ = now;
  }

  void stop(const std::optional<crf::TrainResult>& result) const {
    write(fmt::format("{}Total seconds required for training: {:.3f}\n\n", outcome(result),
                      result ? result->seconds : 0));
  }

 private:
  /// The parameters whose name up to a dot is `group`; an empty one stands for those with no dot.
  [[nodiscard]] std::string listing(std::string_view group) const {
    std::string text;
    for (const CrfsuiteParameter& parameter : parameters_.all()) {
      if (parameter.name.substr(0, parameter.name.find('.') + 1) == group)
        text += fmt::format("{}: {}\n", parameter.name, parameter.text());
    }
    return text;
  }

  void features(const crf::Progress& now) const {
    for (int step = 0; step <= 50; ++step) log_(step % 5 == 0 ? std::to_string(step / 5) : ".");
    write(fmt::format("\nNumber of features: {}\nSeconds required: {:.3f}\n\n{}\n", now.features,
                      now.seconds, parameters_.title()));
    const auto text = [&](std::string_view name) { return parameters_[name].text(); };
    if (algorithm_ == crf::Algorithm::lbfgs) {
      // L-BFGS lists its parameters in another order, and two of them under other names.
      write(fmt::format(
          "c1: {}\nc2: {}\nnum_memories: {}\nmax_iterations: {}\nepsilon: {}\n"
          "stop: {}\ndelta: {}\nlinesearch: {}\nlinesearch.max_iterations: {}\n\n",
          text("c1"), text("c2"), text("num_memories"), text("max_iterations"), text("epsilon"),
          text("period"), text("delta"), text("linesearch"), text("max_linesearch")));
    } else {
      write(listing("") + '\n');
    }
    if (algorithm_ == crf::Algorithm::sgd)
      write("Calibrating the learning rate (eta)\n" + listing("calibration.") + '\n');
  }

  [[nodiscard]] std::string figures(const crf::Progress& now) const {
    if (algorithm_ == crf::Algorithm::lbfgs) {
      return fmt::format(
          "Feature norm: {:f}\nError norm: {:f}\nActive features: {}\n"
          "Line search trials: {}\nLine search step: {:f}\n",
          now.weight_norm, now.gradient_norm, now.active_features, now.evaluations, now.step);
    }
    if (algorithm_ != crf::Algorithm::sgd)
      return fmt::format("Feature norm: {:f}\n", now.weight_norm);
    std::string text;
    const int period = std::get<int>(parameters_["period"].value);
    if (0 < period && period < now.iteration && now.objective > 0) {
      text = fmt::format("Improvement ratio: {:f}\n",
                         losses_.at(losses_.size() - period) / now.objective - 1);
    }
    return text + fmt::format(
                      "Feature L2-norm: {:f}\nLearning rate (eta): {:f}\n"
                      "Total number of feature updates: {}\n",
                      now.weight_norm, now.step, now.iteration * sequences_);
  }

  /// The error codes are liblbfgs's: no variables, a failed line search, and a start at the
  /// minimum.
  [[nodiscard]] std::string outcome(const std::optional<crf::TrainResult>& result) const {
    using enum crf::StopReason;
    if (!result || result->features == 0) return "L-BFGS terminated with error code (-1020)\n";
    const crf::StopReason reason = result->stop_reason;
    const std::string_view cause = reason == max_iterations || reason == cancelled
                                       ? "maximum number of iterations"
                                       : "stopping criteria";
    if (algorithm_ == crf::Algorithm::sgd)
      return fmt::format("SGD terminated with the {}\nLoss: {:f}\n", cause, result->objective);
    if (algorithm_ != crf::Algorithm::lbfgs)
      return reason == converged ? "Terminated with the stopping criterion\n\n" : "";
    if (reason == no_progress) return "L-BFGS terminated with error code (-998)\n";
    if (last_.iteration == 0) return "L-BFGS terminated with error code (2)\n";
    const double epsilon = std::get<double>(parameters_["epsilon"].value);
    if (last_.gradient_norm <= epsilon * std::max(1.0, last_.weight_norm))
      return "L-BFGS resulted in convergence\n";
    return fmt::format("L-BFGS terminated with the {}\n", cause);
  }

  const CrfsuiteParameters& parameters_;
  crf::Algorithm algorithm_;
  std::size_t sequences_;
  const CrfsuiteLog& log_;
  crf::Progress last_;
  std::vector<double> losses_;
};

}  // namespace

std::optional<crf::TrainResult> train_as_crfsuite(const CrfsuiteParameters& parameters,
                                                  const crf::Corpus& corpus,
                                                  std::span<const int> groups, int holdout,
                                                  const std::filesystem::path& model,
                                                  const CrfsuiteLog& log) {
  std::vector<std::size_t> kept;
  std::vector<std::size_t> held;
  for (std::size_t i = 0; i < groups.size(); ++i)
    (holdout >= 0 && groups[i] == holdout ? held : kept).push_back(i);

  TrainingLog lines(parameters, kept.size(), log);
  if (holdout >= 0) lines.write(fmt::format("Holdout group: {}\n\n", holdout + 1));
  lines.start();
  crf::TrainOptions options = parameters.options();
  // A limit of 0 is the default to train(), but no pass at all to CRFsuite's online trainers.
  const bool proceeds = options.max_iterations != 0 || options.algorithm == crf::Algorithm::lbfgs;
  options.on_progress = [&](const crf::Progress& now) {
    lines.progress(now);
    return proceeds;
  };
  std::optional<crf::TrainResult> result;
  if (kept.empty()) {
    lines.progress({});
  } else if (held.empty()) {
    result = crf::train(corpus, options);
  } else {
    const crf::Corpus dev = corpus.subset(held);
    options.dev = &dev;
    result = crf::train(corpus.subset(kept), options);
  }
  lines.stop(result);
  if (!result || model.empty()) return result;

  lines.write("Storing the model\n");
  const Stopwatch stopwatch;
  crf::save_as(result->model, crf::ModelFormat::crfsuite, model);
  lines.write(fmt::format(
      "Number of active features: {0} ({1})\nNumber of active attributes: {2} ({3})\n"
      "Number of active labels: {4} ({4})\nWriting labels\nWriting attributes\n"
      "Writing feature references for transitions\nWriting feature references for attributes\n"
      "Seconds required: {5:.3f}\n\n",
      result->model.weights().size(), result->features, result->model.attribute_count(),
      corpus.attributes(), result->model.labels().size(), stopwatch.seconds()));
  return result;
}

std::string crfsuite_scores(const crf::Evaluation& evaluation, std::size_t labels) {
  std::string text = "Performance by label (#match, #model, #ref) (precision, recall, F1):\n";
  std::array<double, 3> means{};
  for (const crf::Score& score : std::span(evaluation.labels).first(labels)) {
    const std::array ratios{score.precision(), score.recall(), score.f1()};
    text += fmt::format("    {}: ({}, {}, {}) ", score.name, score.correct, score.predicted,
                        score.gold);
    text += score.gold == 0
                ? "(******, ******, ******)\n"
                : fmt::format("({:.4f}, {:.4f}, {:.4f})\n", ratios[0], ratios[1], ratios[2]);
    for (std::size_t i = 0; i < means.size(); ++i)
      means[i] += ratios[i] / static_cast<double>(labels);
  }
  return text + fmt::format(
                    "Macro-average precision, recall, F1: ({:f}, {:f}, {:f})\n"
                    "Item accuracy: {} / {} ({:.4f})\nInstance accuracy: {} / {} ({:.4f})\n",
                    means[0], means[1], means[2], evaluation.correct_tokens, evaluation.tokens,
                    evaluation.token_accuracy(), evaluation.correct_sequences, evaluation.sequences,
                    evaluation.sequence_accuracy());
}

std::string crfsuite_header_dump(std::string_view bytes) {
  CrfsuiteHeader header;
  std::memcpy(static_cast<void*>(&header), bytes.data(), std::min(bytes.size(), sizeof header));
  return fmt::format(
      "FILEHEADER = {{\n  magic: lCRF\n  size: {}\n  type: FOMC\n  version: {}\n"
      "  num_features: {}\n  num_labels: {}\n  num_attrs: {}\n  off_features: 0x{:X}\n"
      "  off_labels: 0x{:X}\n  off_attrs: 0x{:X}\n  off_labelrefs: 0x{:X}\n"
      "  off_attrrefs: 0x{:X}\n}}\n\n",
      header.file_size, header.version, header.unused, header.labels, header.attributes,
      header.features_at, header.labels_at, header.attributes_at, header.label_lists_at,
      header.attribute_lists_at);
}

std::string crfsuite_weights_dump(const crf::Model& model) {
  const std::vector<std::string>& labels = model.labels();
  std::string text = "LABELS = {\n";
  for (std::size_t i = 0; i < labels.size(); ++i) text += fmt::format("  {:5}: {}\n", i, labels[i]);
  text += "}\n\nATTRIBUTES = {\n";
  for (std::size_t i = 0; i < model.attribute_count(); ++i)
    text += fmt::format("  {:5}: {}\n", i, model.attribute(i));
  std::string transitions;
  std::string states;
  for (std::size_t k = 0; k < model.weights().size(); ++k) {
    const crf::Feature feature = model.feature(k);
    if (feature.previous_label) {
      transitions += fmt::format("  (1) {} --> {}: {:f}\n", labels[*feature.previous_label],
                                 labels[feature.label], feature.weight);
    } else {
      states += fmt::format("  (0) {} --> {}: {:f}\n", feature.attribute.value_or(""),
                            labels[feature.label], feature.weight);
    }
  }
  return text + "}\n\nTRANSITIONS = {\n" + transitions + "}\n\nSTATE_FEATURES = {\n" + states +
         "}\n\n";
}

}  // namespace suitei::interop
