#include "crf/train/objective/monitor.h"

#include "base/interrupt.h"
#include "crf/train/objective/weights_model.h"

namespace suitei::crf {

Monitor::Monitor(const Vocabulary& vocabulary, const FeatureRows& rows, const TrainOptions& options,
                 const Stopwatch& stopwatch, Checkpoint checkpoint)
    : vocabulary_(vocabulary),
      rows_(rows),
      options_(options),
      stopwatch_(stopwatch),
      checkpoint_(std::move(checkpoint)) {
  observe({}, nullptr);
}

bool Monitor::observe(Progress progress, const std::function<std::vector<double>()>& weights) {
  InterruptScope::poll();
  const bool checkpoint_due = checkpoint_.is_due(since_checkpoint_.seconds());
  if (weights && (checkpoint_due || options_.dev != nullptr)) {
    std::vector<double> current = weights();
    const Model model = view_as_model(vocabulary_, rows_, current);
    if (checkpoint_due) {
      checkpoint_.save(model);
      since_checkpoint_ = {};
    }
    if (options_.dev != nullptr) progress.dev = evaluate(model, *options_.dev, options_.threads);
    if (options_.patience > 0) judge(progress, std::move(current));
  }
  progress.features = rows_.cells.size();
  progress.seconds = stopwatch_.seconds();
  if (options_.on_progress && !options_.on_progress(progress)) stop_reason_ = StopReason::cancelled;
  return !stop_reason_;
}

void Monitor::judge(const Progress& progress, std::vector<double> weights) {
  const Metric metric = options_.dev_metric;
  const double score = (higher_is_better(metric) ? 1 : -1) * metric_value(*progress.dev, metric);
  if (best_iteration_ == 0 || score > best_score_) {
    best_score_ = score;
    best_iteration_ = progress.iteration;
    best_weights_ = std::move(weights);
  } else if (progress.iteration - best_iteration_ >= options_.patience) {
    stop_reason_ = StopReason::dev_score;
  }
}

}  // namespace suitei::crf
