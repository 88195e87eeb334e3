#include <fmt/core.h>

#include <memory>
#include <utility>

#include "cli/common/console.h"
#include "cli/crf/commands.h"
#include "cli/crf/training.h"
#include "io/bytes/file_guard.h"
#include "io/text/json.h"
#include "report/crf_results.h"
#include "suitei/crf/interop.h"

namespace suitei::cli {
namespace {

struct TrainRequest : CrfTraining {
  std::optional<std::string> warm_start;
};

std::string progress_line(const crf::Progress& progress, crf::Metric metric) {
  if (progress.iteration == 0) return fmt::format("{} features", progress.features);
  if (progress.stage == "encode") return step_name(progress);
  std::string line = fmt::format("{}  objective {:.3f}  {:.1f} s", step_name(progress),
                                 progress.objective, progress.seconds);
  if (progress.dev) {
    line += fmt::format("  dev {} {:.4f}", to_string(metric), metric_value(*progress.dev, metric));
  }
  return line;
}

io::Json dev_entry(const crf::Progress& progress) {
  io::Json entry{{"iteration", progress.iteration},
                 {"objective", progress.objective},
                 {"log_loss", progress.dev->log_loss},
                 {"token_accuracy", progress.dev->token_accuracy()}};
  if (const auto entities = progress.dev->all_entities()) entry["entity_f1"] = entities->f1();
  return entry;
}

std::string training_text(const crf::TrainResult& result) {
  std::string text = fmt::format(
      "data        {} sequences, {} tokens, {} labels\n"
      "features    {} ({} not zero)\n"
      "objective   {:.9g}\n"
      "stopped     {} after {} iterations, {:.2f} s\n",
      result.sequences, result.tokens, result.model.labels().size(), result.features,
      report::as_json(result)["active_features"].get<std::size_t>(), result.objective,
      to_string(result.stop_reason), result.iterations, result.seconds);
  if (const auto& sampler = result.sampler) {
    text +=
        fmt::format("sampler     {} steps of {:.3g}, R-hat {:.3f}, {:.0f} effective draws\n",
                    sampler->steps, sampler->step_size, sampler->r_hat, sampler->effective_draws);
  }
  return text;
}

void run_training(TrainRequest& request) {
  request.complete_job();
  crf::TrainOptions& options = request.job.options;
  if (request.warm_start) {
    io::FileGuard::allow_replacing(*request.warm_start);
    options.warm_start = crf::open_model(*request.warm_start);
  }
  const bool has_dev = !request.dev_files.empty();
  io::Json dev_history = io::Json::array();
  if (has_dev || shows_progress()) {
    options.on_progress = [&](const crf::Progress& progress) {
      const std::string line = progress_line(progress, options.dev_metric);
      if (progress.dev) dev_history.push_back(dev_entry(progress));
      progress.dev ? print_note(line) : show_progress(line);
      return true;
    };
  }
  const crf::TrainResult result = request.job.train();
  io::Json json = io::Json::object();
  if (has_dev) json["dev"] = std::move(dev_history);
  request.finish(result, json, training_text(result));
}

}  // namespace

void add_crf_train(Command parent) {
  Command command = parent.add(
      "train", "Fit a CRF to labelled sequences",
      "suitei crf train train.txt -o tagger.suitei\n"
      "suitei crf train train.txt -o tagger.suitei --template features.template --c1 0.1");
  const auto request = std::make_shared<TrainRequest>();
  crf::TrainOptions& options = request->job.options;
  request->declare(command);
  command.options(options.list());
  command.options(options.online.list());
  command.option("--warm-start", &request->warm_start,
                 "A model from any toolkit to start from; its template is the default");
  command.run([request] { run_training(*request); });
}

}  // namespace suitei::cli
