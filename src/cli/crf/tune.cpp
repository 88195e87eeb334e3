#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <memory>

#include "base/stopwatch.h"
#include "base/text.h"
#include "cli/common/console.h"
#include "cli/crf/commands.h"
#include "cli/crf/training.h"
#include "io/text/json.h"
#include "suitei/crf/tune.h"
#include "suitei/error.h"

namespace suitei::cli {
namespace {

struct TuneRequest : CrfTraining {
  crf::TuneOptions tuning;
  std::vector<std::string> c1_lists;
  std::vector<std::string> c2_lists;
  bool hold_out_dev = false;
};

std::vector<double> parse_penalties(std::string_view flag, const std::vector<std::string>& lists) {
  std::vector<double> values;
  for (const std::string& list : lists) {
    for (std::size_t start = 0; start <= list.size();) {
      const char* const last = list.data() + std::min(list.find(',', start), list.size());
      const char* const first =
          std::find_if(list.data() + start, last, [](char c) { return c != ' '; });
      const auto [stop, error] = std::from_chars(first, last, values.emplace_back());
      if (error != std::errc() || stop != last) {
        throw InvalidArgument(
            fmt::format("{} takes numbers and commas, not '{}'", flag, printable(list)));
      }
      start = last - list.data() + 1;
    }
  }
  return values;
}

io::Json trial_json(const crf::Trial& trial) {
  return {{"c1", trial.c1},
          {"c2", trial.c2},
          {"log_loss", trial.log_loss},
          {"token_accuracy", trial.token_accuracy},
          {"entity_f1", trial.entity_f1 ? io::Json(*trial.entity_f1) : io::Json()},
          {"iterations", trial.iterations},
          {"seconds", trial.seconds}};
}

io::Json tuning_json(const crf::TuneResult& result, crf::Metric metric, double seconds) {
  io::Json trials = io::Json::array();
  for (const crf::Trial& trial : result.trials) trials.push_back(trial_json(trial));
  return {{"c1", result.best.c1},
          {"c2", result.best.c2},
          {"metric", to_string(metric)},
          {"best", trial_json(result.best)},
          {"trials", std::move(trials)},
          {"objective", result.fit.objective},
          {"iterations", result.fit.iterations},
          {"features", result.fit.features},
          {"stop_reason", to_string(result.fit.stop_reason)},
          {"seconds", seconds},
          {"warnings", result.fit.warnings}};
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
  return text + fmt::format("\nchose --c1 {} --c2 {} by held-out {}; {} features, {:.2f} s\n",
                            result.best.c1, result.best.c2, to_string(metric), result.fit.features,
                            seconds);
}

void run_tuning(TuneRequest& request) {
  crf::TuneOptions& tuning = request.tuning;
  tuning.c1 = parse_penalties("--c1", request.c1_lists);
  tuning.c2 = parse_penalties("--c2", request.c2_lists);
  tuning.refit_with_dev = !request.hold_out_dev;
  const crf::Corpus corpus = request.read_corpus();
  const std::optional<crf::Corpus> dev = request.read_dev(corpus);
  tuning.train = request.options;
  if (dev) tuning.train.dev = &*dev;
  int finished = 0;
  tuning.on_trial = [&](const crf::Trial&) { ++finished; };
  if (shows_progress()) {
    tuning.train.on_progress = [&](const crf::Progress& progress) {
      const std::string fit =
          progress.stage == "tune" ? fmt::format("trial {}", finished + 1) : "last fit";
      show_progress(fmt::format("{}  {} {}", fit,
                                progress.stage == "sample" ? "sampler step" : "iteration",
                                progress.iteration));
      return true;
    };
  }
  const Stopwatch stopwatch;
  const crf::TuneResult result = crf::tune(corpus, tuning);
  const double seconds = stopwatch.seconds();
  request.save(result.fit);
  print(request.json ? io::to_text(tuning_json(result, tuning.metric, seconds)) + '\n'
                     : tuning_text(result, tuning.metric, seconds));
}

}  // namespace

void add_crf_tune(Command parent) {
  Command command =
      parent.add("tune", "Choose c1 and c2 on held-out data, then fit all the data",
                 "suitei crf tune train.txt -o tagger.suitei\n"
                 "suitei crf tune train.txt --dev dev.txt -o tagger.suitei --metric entity-f1");
  const auto request = std::make_shared<TuneRequest>();
  request->declare(command);
  using enum crf::Metric;
  command.choice("--metric", &request->tuning.metric,
                 {{"log-loss", log_loss}, {"accuracy", accuracy}, {"entity-f1", entity_f1}},
                 "What to tune for");
  command.option("--c1", &request->c1_lists, "Values to try, such as 0,0.1 (default: search)");
  command.option("--c2", &request->c2_lists, "Values to try, such as 0.1,0.3,1 (default: search)");
  command.option("--folds", &request->tuning.folds,
                 "For cross-validation, which is used without --dev");
  command.flag("--hold-out-dev", &request->hold_out_dev, "Leave the dev set out of the last fit");
  command.choice("--estimate", &request->options.estimate,
                 {{"map", Estimate::map}, {"bayes", Estimate::bayes}},
                 "For the last fit; bayes keeps c1 at 0");
  command.run([request, command] {
    if (command.given(request->dev_files.empty() ? "--hold-out-dev" : "--folds")) {
      throw InvalidArgument(
          "--folds is for tuning without --dev, and --hold-out-dev for tuning with it");
    }
    run_tuning(*request);
  });
}

}  // namespace suitei::cli
