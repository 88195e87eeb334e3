#include <fmt/core.h>
#include <algorithm>

#include <array>
#include <numeric>

#include "base/random.h"
#include "cli/common/console.h"
#include "cli/peers/commands.h"
#include "cli/peers/crfsuite_parameters.h"
#include "cli/peers/shared.h"
#include "suitei/crf/interop.h"
#include "suitei/error.h"

namespace suitei::cli {
namespace {

struct CrfsuiteLearnArguments {
  std::vector<std::string> files;
  std::string type = "1d";
  std::string algorithm = "lbfgs";
  std::vector<std::string> settings;
  std::string model;
  int split = 0;
  int holdout = 0;
  bool cross_validates = false;
  bool logs_to_file = false;
  std::string log_base = "log.crfsuite";
  bool lists_parameters = false;
};

std::string crfsuite_iteration(const crf::Progress& now, crf::Algorithm algorithm, double seconds) {
  const bool is_sgd = algorithm == crf::Algorithm::sgd;
  std::string text = fmt::format("***** {} #{} *****\nLoss: {:f}\nFeature {}norm: {:f}\n",
                                 is_sgd ? "Epoch" : "Iteration", now.iteration, now.objective,
                                 is_sgd ? "L2-" : "", now.weight_norm);
  if (is_sgd) text += fmt::format("Learning rate (eta): {:f}\n", now.step);
  if (algorithm == crf::Algorithm::lbfgs) {
    text += fmt::format(
        "Error norm: {:f}\nActive features: {}\nLine search trials: {}\nLine search step: {:f}\n",
        now.gradient_norm, now.active_features, now.evaluations, now.step);
  }
  text += fmt::format("Seconds required for this iteration: {:.3f}\n", seconds);
  return text + (now.dev ? crfsuite_scores(*now.dev, now.dev->labels.size()) : "") + '\n';
}

crf::TrainResult learn_with_log(const crf::Corpus& corpus, const crf::Corpus* held,
                                const CrfsuiteParameters& parameters) {
  crf::TrainOptions options = parameters.options();
  options.dev = held;
  print("Feature generation\ntype: CRF1d\n" + parameters.listing(true));
  options.on_progress = [&, before = 0.0](const crf::Progress& now) mutable {
    print(now.iteration > 0
              ? crfsuite_iteration(now, options.algorithm, now.seconds - before)
              : fmt::format("0....1....2....3....4....5....6....7....8....9....10\nNumber of "
                            "features: {}\nSeconds required: {:.3f}\n\n{}\n{}\n",
                            now.features, now.seconds, parameters.title(),
                            parameters.listing(false)));
    flush_output();
    before = now.seconds;
    return true;
  };
  crf::TrainResult result = train_peer(corpus, options);
  if (options.algorithm == crf::Algorithm::lbfgs || options.algorithm == crf::Algorithm::sgd) {
    print(fmt::format(
        "{} terminated with the {}\n", options.algorithm == crf::Algorithm::sgd ? "SGD" : "L-BFGS",
        result.stop_reason == crf::StopReason::max_iterations ? "maximum number of iterations"
                                                              : "stopping criteria"));
  }
  print(fmt::format("Total seconds required for training: {:.3f}\n\n", result.seconds));
  return result;
}

/// Returns each sequence's group, from 1: that of its file, unless they are dealt out.
std::vector<int> read_groups(const CrfsuiteLearnArguments& arguments, crf::Corpus& corpus) {
  std::vector<int> groups;
  for (int group = 1; const std::string& file :
                      arguments.files.empty() ? std::vector<std::string>{"-"} : arguments.files) {
    crf::read_into(corpus, std::array{std::filesystem::path(file)}, peer_reading("crfsuite", true));
    groups.resize(corpus.sequences(), group++);
  }
  if (arguments.split > 0) {
    for (std::size_t i = 0; i < groups.size(); ++i)
      groups[i] = static_cast<int>(i % arguments.split) + 1;
    Random(0).shuffle(std::span(groups));
  }
  return groups;
}

void run_crfsuite_learn(const CrfsuiteLearnArguments& arguments) {
  if (arguments.type != "1d") throw InputError("--type must be 1d");
  if (arguments.logs_to_file)
    throw InvalidArgument("--log-to-file is not supported", "redirect standard output instead");
  CrfsuiteParameters parameters(arguments.algorithm);
  for (const std::string& setting : arguments.settings) parameters.set(setting);
  if (arguments.lists_parameters) return print(parameters.help());

  crf::Corpus corpus({crf::FeatureTemplate::Syntax::none, {}});
  const std::vector<int> groups = read_groups(arguments, corpus);
  const int count = std::ranges::max(groups);
  print(fmt::format(
      "Statistics the data set(s)\nNumber of data sets (groups): {}\nNumber of instances: "
      "{}\nNumber of items: {}\n"
      "Number of attributes: {}\nNumber of labels: {}\n\n",
      count, corpus.sequences(), corpus.tokens(), corpus.attributes(), corpus.labels().size()));
  const auto learn = [&](int holdout) {
    std::array<std::vector<std::size_t>, 2> parts;
    for (std::size_t i = 0; i < groups.size(); ++i)
      parts[groups[i] == holdout ? 1 : 0].push_back(i);
    if (parts[1].empty()) return learn_with_log(corpus, nullptr, parameters);
    print(fmt::format("Holdout group: {}\n\n", holdout));
    const crf::Corpus held = corpus.subset(parts[1]);
    return learn_with_log(corpus.subset(parts[0]), &held, parameters);
  };
  for (int group = 1; arguments.cross_validates && group <= count; ++group) {
    print(fmt::format("===== Cross validation ({}/{}) =====\n", group, count));
    learn(group);
  }
  if (arguments.cross_validates) return;
  const crf::TrainResult result = learn(arguments.holdout);
  if (arguments.model.empty()) return;
  crf::save_crfsuite(result.model, arguments.model);
  print(
      fmt::format("Storing the model\nNumber of active features: {0} ({1})\nNumber of active "
                  "attributes: {2} ({3})\nNumber of active labels: {4} ({4})\n\n",
                  result.model.weights().size(), result.features, result.model.attribute_count(),
                  corpus.attributes(), result.model.labels().size()));
}

}  // namespace

void add_crfsuite_learn(Command crfsuite) {
  const auto arguments = std::make_shared<CrfsuiteLearnArguments>();
  Command command = crfsuite.add("learn", "Train as CRFsuite does, and write its model",
                                 "suitei crfsuite learn -p c2=0.1 -m model train.attributes");
  command.option("DATA", &arguments->files,
                 "Attribute files, each a group (default: standard input)");
  command.option("-t,--type", &arguments->type, "Only 1d");
  command.option("-a,--algorithm", &arguments->algorithm, "lbfgs, l2sgd, ap, pa or arow");
  command.option("-p,--set", &arguments->settings, "NAME=VALUE; may be repeated");
  command.option("-m,--model", &arguments->model, "The model to write");
  command.option("-g,--split", &arguments->split, "Deal the sequences into this many groups");
  command.option("-e,--holdout", &arguments->holdout,
                 "Score on this group, from 1, instead of learning it");
  command.flag("-x,--cross-validate", &arguments->cross_validates, "Hold out each group in turn");
  command.flag("-l,--log-to-file", &arguments->logs_to_file, "Not supported");
  command.option("-L,--logbase", &arguments->log_base, "Only for --log-to-file");
  command.flag("-H,--help-params", &arguments->lists_parameters, "List the algorithm's parameters");
  command.reads({&arguments->files});
  command.writes(&arguments->model);
  command.run([arguments] { run_crfsuite_learn(*arguments); });
}

}  // namespace suitei::cli
