#include <fmt/core.h>

#include <array>

#include "cli/common/console.h"
#include "cli/peers/commands.h"
#include "cli/peers/shared.h"
#include "suitei/crf/interop.h"
#include "suitei/error.h"

namespace suitei::cli {
namespace {

struct WapitiTrainArguments {
  std::string input = "-";
  std::string output = "-";
  std::string type = "crf";
  std::string algorithm = "l-bfgs";
  std::optional<std::string> patterns;
  std::optional<std::string> development;
  std::optional<std::string> start;
  double rho1 = 0.5;
  double rho2 = 0.0001;
  std::optional<double> stop_share;
  int objective_window = 5;
  crf::TrainOptions options;
  std::optional<std::string> unused;
  bool unused_flag = false;
};

constexpr std::array wapiti_refused_options{"--sstate", "--rstate"};
constexpr std::array wapiti_refused_flags{"--me", "--clip"};

crf::TrainOptions wapiti_options(const WapitiTrainArguments& arguments, const Command& command) {
  for (const auto& names : {wapiti_refused_options, wapiti_refused_flags}) {
    for (const std::string name : names) {
      if (command.given(name)) throw InvalidArgument(name + " is not supported");
    }
  }
  if (arguments.type != "crf")
    throw InvalidArgument("--type " + arguments.type + " is not supported, only crf");
  // They all minimise one objective, apart from the L2 term that sgd-l1 lacks.
  constexpr std::array<std::string_view, 6> algorithms{"sgd-l1", "l-bfgs", "bcd",
                                                       "rprop",  "rprop+", "rprop-"};
  crf::TrainOptions options = arguments.options;
  options.features = crf::FeatureSet::all;
  options.c1 = arguments.rho1;
  options.c2 = choose("--algo", arguments.algorithm, algorithms) == 0 ? 0 : arguments.rho2 / 2;
  if (arguments.stop_share)
    options.crfsuite_stopping = {1e-5, std::max(arguments.objective_window - 1, 0),
                                 *arguments.stop_share};
  if (arguments.start) options.warm_start = crf::open_model(*arguments.start);
  return options;
}

/// As in Wapiti, new patterns follow those of the model to start from.
crf::FeatureTemplate wapiti_patterns(const WapitiTrainArguments& arguments,
                                     const crf::TrainOptions& options) {
  std::string text = options.warm_start ? options.warm_start->feature_template().text() : "";
  if (arguments.patterns) text += crf::FeatureTemplate::load(*arguments.patterns, "bytes").text();
  return {crf::FeatureTemplate::Syntax::wapiti, text, arguments.patterns.value_or("patterns")};
}

void run_wapiti_train(const WapitiTrainArguments& arguments, const Command& command) {
  crf::TrainOptions options = wapiti_options(arguments, command);
  const crf::Corpus corpus =
      read_peer_corpus(arguments.input, wapiti_patterns(arguments, options), options.threads);
  std::optional<crf::Corpus> development;
  if (arguments.development) {
    options.dev = &development.emplace(
        read_peer_corpus(*arguments.development, corpus.feature_template(), options.threads));
  }
  options.on_progress = [&, before = 0.0](const crf::Progress& now) mutable {
    const std::string errors =
        now.dev ? fmt::format(" err={:5.2f}%/{:5.2f}%", 100 - 100 * now.dev->token_accuracy(),
                              100 - 100 * now.dev->sequence_accuracy())
                : "";
    print_note(now.iteration == 0
                   ? fmt::format("* Summary\n    nb train:    {}\n    nb labels:   {}\n    nb "
                                 "blocks:   {}\n    nb features: {}\n* Train the model with l-bfgs",
                                 corpus.sequences(), corpus.labels().size(), corpus.attributes(),
                                 now.features)
                   : fmt::format("  [{:4}] obj={:<10.2f} act={:<8}{} time={:.2f}s/{:.2f}s",
                                 now.iteration, now.objective, now.active_features, errors,
                                 now.seconds - before, now.seconds));
    before = now.seconds;
    return true;
  };
  const crf::TrainResult result = train_peer(corpus, options);
  print_note("* Save the model");
  crf::save_as(result.model, crf::ModelFormat::wapiti, arguments.output);
  print_note("* Done");
}

}  // namespace

void add_wapiti_train(Command wapiti) {
  const auto arguments = std::make_shared<WapitiTrainArguments>();
  Command command = wapiti.add("train", "Train as Wapiti does, and write its model",
                               "suitei wapiti train -p patterns train.txt model");
  command.alias("t");
  command.option("INPUT", &arguments->input, "Labelled columns");
  command.option("OUTPUT", &arguments->output, "The model to write");
  command.option("-T,--type", &arguments->type, "Only crf");
  command.option("-a,--algo", &arguments->algorithm,
                 "Whichever is named, L-BFGS minimises its objective");
  command.option("-p,--pattern", &arguments->patterns,
                 "The patterns (default: each column is an observation)");
  command.option("-d,--devel", &arguments->development,
                 "Labelled columns to score after each iteration");
  command.option("-m,--model", &arguments->start, "A model to start from");
  command.option("-1,--rho1", &arguments->rho1, "Adds rho1 * sum |w|");
  command.option("-2,--rho2", &arguments->rho2, "Adds rho2 / 2 * sum w^2");
  command.option("-i,--maxiter", &arguments->options.max_iterations,
                 "The most iterations; 0 is no limit");
  command.option("-e,--stopeps", &arguments->stop_share,
                 "Stop when the objective gains less than this share (default: at the optimum)");
  command.option("-o,--objwin", &arguments->objective_window,
                 "The iterations over which --stopeps looks");
  command.option("-t,--nthread", &arguments->options.threads, "Threads to use; 0 uses every core");
  command.option("--histsz", &arguments->options.memories,
                 "Past steps that L-BFGS keeps; 0 chooses");
  for (const char* names : {"-w,--stopwin", "-j,--jobsize", "--maxls", "--eta0", "--alpha",
                            "--kappa", "--stpmin", "--stpmax", "--stpinc", "--stpdec"}) {
    command.option(names, &arguments->unused, "No effect on the optimum");
  }
  for (const char* names : {"-c,--compact", "-s,--sparse", "--cutoff"})
    command.flag(names, &arguments->unused_flag, "No effect on the optimum");
  for (const char* name : wapiti_refused_options)
    command.option(name, &arguments->unused, "Not supported");
  for (const char* name : wapiti_refused_flags)
    command.flag(name, &arguments->unused_flag, "Not supported");
  command.reads({&arguments->input, &arguments->patterns, &arguments->development});
  command.writes(&arguments->output);
  command.run([arguments, command] { run_wapiti_train(*arguments, command); });
}

}  // namespace suitei::cli
