#include <fmt/core.h>

#include <memory>

#include "base/stopwatch.h"
#include "cli/common/console.h"
#include "cli/crf/commands.h"
#include "cli/crf/training.h"
#include "io/text/json.h"
#include "report/crf_results.h"
#include "suitei/crf/tune.h"
#include "suitei/error.h"

namespace suitei::cli {
namespace {

struct TuneRequest : CrfTraining {
  crf::TuneOptions tuning;
  bool hold_out_dev = false;
};

io::Json tuning_json(const crf::TuneResult& result, crf::Metric metric, double seconds) {
  io::Json trials = io::Json::array();
  for (const crf::Trial& trial : result.trials) trials.push_back(report::as_json(trial));
  return {{"c1", result.best.c1},
          {"c2", result.best.c2},
          {"recall_bias", result.recall_bias},
          {"metric", to_string(metric)},
          {"best", report::as_json(result.best)},
          {"trials", std::move(trials)},
          {"seconds", seconds}};
}

std::string tuning_text(const crf::TuneResult& result, crf::Metric metric, double seconds) {
  std::string text = "      c1        c2  log loss  accuracy  entity F1  iterations\n";
  for (const crf::Trial& trial : result.trials) {
    const bool is_best = trial.c1 == result.best.c1 && trial.c2 == result.best.c2;
    text += fmt::format("{:8g}  {:8g}  {:8.5f}  {:8.4f}  {:>9}  {:10}{}\n", trial.c1, trial.c2,
                        trial.log_loss, trial.token_accuracy,
                        trial.entity_f1 ? fmt::format("{:.4f}", *trial.entity_f1) : "-",
                        trial.iterations, is_best ? "  best" : "");
  }
  return text + fmt::format("\nchose --c1 {} --c2 {}{} by held-out {}; {} features, {:.2f} s\n",
                            result.best.c1, result.best.c2,
                            result.recall_bias == 0
                                ? ""
                                : fmt::format(" --recall-bias {}", result.recall_bias),
                            to_string(metric), result.fit.features, seconds);
}

void run_tuning(TuneRequest& request) {
  request.complete_job();
  crf::TuneOptions& tuning = request.tuning;
  tuning.refit_with_dev = !request.hold_out_dev;
  int finished = 0;
  tuning.on_trial = [&](const crf::Trial&) { ++finished; };
  if (shows_progress()) {
    request.job.options.on_progress = [&](const crf::Progress& progress) {
      const std::string trial =
          progress.stage == "tune" ? fmt::format("trial {}  ", finished + 1) : "";
      show_progress(trial + step_name(progress));
      return true;
    };
  }
  const Stopwatch stopwatch;
  const crf::TuneResult result = request.job.tune(tuning);
  const double seconds = stopwatch.seconds();
  request.finish(result.fit, tuning_json(result, tuning.metric, seconds),
                 tuning_text(result, tuning.metric, seconds));
}

}  // namespace

void add_crf_tune(Command parent) {
  Command command =
      parent.add("tune", "Choose c1 and c2 on held-out data, then fit all the data",
                 "suitei crf tune train.txt -o tagger.suitei\n"
                 "suitei crf tune train.txt --dev dev.txt -o tagger.suitei --metric entity-f1");
  const auto request = std::make_shared<TuneRequest>();
  request->declare(command);
  command.options(request->tuning.list(), {"refit_with_dev"});
  command.options(request->job.options.list(), {"memory", "algorithm", "c1", "c2", "patience",
                                                "dev_metric", "checkpoint", "checkpoint_seconds"});
  command.flag("--hold-out-dev", &request->hold_out_dev, "Leave the dev set out of the last fit");
  command.run([request, command] {
    if (command.given(request->dev_files.empty() ? "--hold-out-dev" : "--folds")) {
      throw InvalidArgument(
          "--folds is for tuning without --dev, and --hold-out-dev for tuning with it");
    }
    run_tuning(*request);
  });
}

}  // namespace suitei::cli
