#include <fmt/core.h>

#include <array>
#include <cmath>

#include "cli/common/console.h"
#include "cli/common/outputs.h"
#include "cli/peers/commands.h"
#include "cli/peers/shared.h"
#include "suitei/crf/interop.h"
#include "suitei/error.h"
#include "suitei/version.h"

namespace suitei::cli {
namespace {

struct CrfLearnArguments {
  std::vector<std::string> files;
  std::string algorithm = "CRF";
  double cost = 1;
  int frequency = 1;
  double eta = 1e-4;
  int shrinking = 20;
  bool text_model = false;
  bool converts = false;
  crf::TrainOptions options;
};

crf::TrainOptions crf_learn_options(const CrfLearnArguments& arguments) {
  constexpr std::array<std::string_view, 4> algorithms{"CRF", "CRF-L2", "CRF-L1", "MIRA"};
  const std::string_view algorithm =
      algorithms.at(choose("--algorithm", arguments.algorithm, algorithms));
  if (algorithm == "MIRA") {
    throw InvalidArgument("--algorithm MIRA is not supported",
                          "the nearest is `suitei crf train --algorithm passive-aggressive`");
  }
  if (!(arguments.cost > 0)) throw InvalidArgument("--cost must be above 0");
  crf::TrainOptions options = arguments.options;
  options.features = crf::FeatureSet::all;
  options.c1 = algorithm == "CRF-L1" ? 1 / arguments.cost : 0;
  options.c2 = algorithm == "CRF-L1" ? 0 : 0.5 / arguments.cost;
  options.min_attribute_count = arguments.frequency;
  // CRF++ stops after three iterations that each gain less than eta.
  options.crfsuite_stopping = {1e-7, 3, arguments.eta};
  return options;
}

void run_crf_learn(const CrfLearnArguments& arguments) {
  const std::vector<std::string>& files = arguments.files;
  if (files.size() != (arguments.converts ? 2 : 3)) {
    throw InvalidArgument("crf_learn takes TEMPLATE TRAIN MODEL, or with --convert TEXT MODEL");
  }
  const std::string& output = files.back();
  std::vector<std::string> outputs{output};
  if (arguments.text_model) outputs.push_back(output + ".txt");
  check_outputs(std::span(files).first(files.size() - 1), outputs);
  if (arguments.converts)
    return crf::save_as(crf::open_model(files[0]), crf::ModelFormat::crfpp_binary, output);

  crf::TrainOptions options = crf_learn_options(arguments);
  const crf::Corpus corpus =
      read_peer_corpus(files[1], crf::FeatureTemplate::load(files[0], "bytes"), options.threads);
  options.on_progress = [&, before = 0.0](const crf::Progress& now) mutable {
    if (now.iteration == 0) {
      print(
          fmt::format("suitei {}, as crf_learn\n\nNumber of sentences: {}\nNumber of features:  "
                      "{}\nFreq:                {}\n"
                      "eta:                 {:.5f}\nC:                   {:.5f}\n",
                      version(), corpus.sequences(), now.features, arguments.frequency,
                      arguments.eta, arguments.cost));
    } else {
      print(fmt::format("iter={} act={} obj={:.5f} diff={:.5f}\n", now.iteration - 1,
                        options.c1 > 0 ? now.active_features : now.features, now.objective,
                        before == 0 ? 1 : std::abs(before - now.objective) / before));
      before = now.objective;
    }
    flush_output();
    return true;
  };
  const crf::TrainResult result = train_peer(corpus, options);
  crf::save_as(result.model, crf::ModelFormat::crfpp_binary, output);
  if (arguments.text_model)
    crf::save_as(result.model, crf::ModelFormat::crfpp_text, outputs.back());
  print(fmt::format("\nDone!{:.2f} s\n\n", result.seconds));
}

}  // namespace

void add_crf_learn(Command program) {
  const auto arguments = std::make_shared<CrfLearnArguments>();
  Command command = program.add("crf_learn", "Train as CRF++ does, and write its model",
                                "suitei crf_learn -c 4 template train.txt model");
  command.last_value_wins();
  command.required("FILES", &arguments->files, "TEMPLATE TRAIN MODEL");
  command.option("-a,--algorithm", &arguments->algorithm, "CRF, CRF-L2 or CRF-L1");
  command.option("-c,--cost", &arguments->cost, "The larger, the weaker the penalty");
  command.option("-f,--freq", &arguments->frequency, "Drop observations that occur fewer times");
  command.option("-e,--eta", &arguments->eta,
                 "Stop when three iterations gain less than this share");
  command.option("-m,--maxiter", &arguments->options.max_iterations,
                 "The most iterations; 0 is no limit");
  command.option("-p,--thread", &arguments->options.threads, "Threads to use; 0 uses every core");
  command.option("-H,--shrinking-size", &arguments->shrinking,
                 "As in CRF++, it has no effect on a CRF");
  command.flag("-t,--textmodel", &arguments->text_model, "Also write MODEL.txt");
  command.flag("-C,--convert", &arguments->converts,
               "Take TEXT MODEL, and write the binary form of a text model");
  command.version("-v,--version");
  command.run([arguments] { run_crf_learn(*arguments); });
}

}  // namespace suitei::cli
