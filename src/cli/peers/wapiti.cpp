// Wapiti's command line.

#include <fmt/core.h>

#include <array>
#include <numeric>

#include "cli/common/console.h"
#include "cli/peers/commands.h"
#include "cli/peers/shared.h"
#include "crf/interop/observations.h"
#include "io/bytes/atomic_file.h"
#include "io/bytes/file_guard.h"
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
  if (arguments.start) {
    io::FileGuard::allow_replacing(*arguments.start);
    options.warm_start = crf::open_model(*arguments.start);
  }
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
  command.writes(&arguments->output);
  command.run([arguments, command] { run_wapiti_train(*arguments, command); });
}

struct WapitiLabelArguments {
  std::string model;
  std::string input = "-";
  std::string output = "-";
  int nbest = 1;
  bool labels_only = false;
  bool scores = false;
  bool posterior = false;
  bool checks = false;
  bool forces = false;
};

/// Each token's marginal and their product, or else its raw score and their sum.
std::pair<std::vector<double>, double> wapiti_scores(crf::Prediction& prediction,
                                                     const crf::Path& path, bool posterior) {
  std::vector<double> scores(path.size());
  if (!posterior) {
    for (const crf::Contribution& part : prediction.explain(path)) scores[part.token] += part.score;
    return {scores, prediction.score(path)};
  }
  for (std::size_t t = 0; t < path.size(); ++t) scores[t] = prediction.marginal(t, path[t]);
  return {scores, std::accumulate(scores.begin(), scores.end(), 1.0, std::multiplies{})};
}

void append_wapiti_path(const WapitiLabelArguments& arguments, const crf::Model& model,
                        const PeerSequence& tagged, const crf::Path& path, std::size_t rank,
                        std::string& text) {
  std::pair<std::vector<double>, double> scores;
  if (arguments.scores) {
    scores = wapiti_scores(tagged.prediction, path, arguments.posterior);
    text += fmt::format("# {} {:f}\n", rank, scores.second);
  }
  for (std::size_t t = 0; t < path.size(); ++t, text += '\n') {
    if (!arguments.labels_only) text.append(tagged.line(t)) += '\t';
    text += model.labels()[path[t]];
    if (arguments.scores)
      text += fmt::format("\t{}/{:f}", model.labels()[path[t]], scores.first[t]);
  }
  text += '\n';
}

void print_wapiti_errors(const crf::Evaluation& evaluation) {
  print_note(
      fmt::format("    Nb sequences  : {}\n    Token error   : {:5.2f}%\n    Sequence error: "
                  "{:5.2f}%\n* Per label statistics",
                  evaluation.sequences, 100 - 100 * evaluation.token_accuracy(),
                  100 - 100 * evaluation.sequence_accuracy()));
  for (const crf::Score& score : evaluation.labels) {
    print_note(fmt::format("    {:<6}  Pr={:.2f}  Rc={:.2f}  F1={:.2f}", score.name,
                           score.precision(), score.recall(), score.f1()));
  }
}

void run_wapiti_label(const WapitiLabelArguments& arguments) {
  if (arguments.checks && arguments.forces) throw InvalidArgument("--force excludes --check");
  if (arguments.posterior && arguments.nbest > 1)
    throw InvalidArgument("--nbest is not supported with --post");
  const crf::Model model = crf::open_model(arguments.model);
  const crf::Tagger tagger(
      model, {.decoder = arguments.posterior ? crf::Decoder::marginal : crf::Decoder::viterbi,
              .keep_labels = arguments.forces});
  const auto describe = [&](const PeerSequence& tagged, std::string& text) {
    if (arguments.nbest <= 1)
      return append_wapiti_path(arguments, model, tagged, tagged.prediction.labels(), 0, text);
    for (std::size_t rank = 0;
         const crf::ScoredPath& path : tagged.prediction.nbest(arguments.nbest)) {
      append_wapiti_path(arguments, model, tagged, path.labels, rank++, text);
    }
  };
  crf::Evaluator evaluator(tagger);
  io::AtomicFile output(arguments.output);
  tag_for_peer(tagger, arguments.input, peer_reading("plain", arguments.checks || arguments.forces),
               describe, output, arguments.checks ? &evaluator : nullptr);
  output.commit();
  if (arguments.checks) print_wapiti_errors(evaluator.result());
}

void add_wapiti_label(Command wapiti) {
  const auto arguments = std::make_shared<WapitiLabelArguments>();
  Command command =
      wapiti.add("label", "Tag as Wapiti does", "suitei wapiti label -m model test.txt");
  command.alias("l");
  command.option("INPUT", &arguments->input, "Columns");
  command.option("OUTPUT", &arguments->output, "The file to write");
  command.required("-m,--model", &arguments->model, "A model that reads columns");
  command.option("-n,--nbest", &arguments->nbest, "Print this many of the likeliest labellings");
  command.flag("-l,--label", &arguments->labels_only, "Print the labels alone");
  command.flag("-s,--score", &arguments->scores, "Add scores, or with --post marginals");
  command.flag("-p,--post", &arguments->posterior, "Choose the likeliest label for each token");
  command.flag("-c,--check", &arguments->checks, "Score the labels against the last column");
  command.flag("--force", &arguments->forces,
               "Keep the labels of the last column that the model knows");
  command.writes(&arguments->output);
  command.run([arguments] { run_wapiti_label(*arguments); });
}

struct WapitiDumpArguments {
  std::string model = "-";
  std::string output = "-";
  int precision = 5;
  bool all = false;
};

void run_wapiti_dump(const WapitiDumpArguments& arguments) {
  if (arguments.precision < 0 || arguments.precision > 99)
    throw InvalidArgument("--prec must be from 0 to 99");
  const interop::ObservationTable table(crf::open_model(arguments.model),
                                        crf::FeatureTemplate::Syntax::wapiti);
  const std::size_t labels = table.labels.size();
  std::string text;
  for (const auto& [name, own] : table.weights) {
    const std::size_t unigrams = name.starts_with('b') ? 0 : labels;
    auto next = own.begin();
    for (std::size_t index = 0; index < table.owned_by(name); ++index) {
      const double weight = next != own.end() && next->first == index ? next++->second : 0;
      if (weight == 0 && !arguments.all) continue;
      text += fmt::format("{}\t{}\t{}\t{:.{}f}\n", name,
                          index < unigrams ? "#" : table.labels[(index - unigrams) / labels],
                          table.labels[index % labels], weight, arguments.precision);
    }
    text += '\n';
  }
  io::write_file(arguments.output, text);
}

void add_wapiti_dump(Command wapiti) {
  const auto arguments = std::make_shared<WapitiDumpArguments>();
  Command command =
      wapiti.add("dump", "List a model's weights as Wapiti does", "suitei wapiti dump model");
  command.alias("d");
  command.option("MODEL", &arguments->model, "A model that reads columns");
  command.option("OUTPUT", &arguments->output, "The file to write");
  command.option("-p,--prec", &arguments->precision, "Decimal places");
  command.flag("--all", &arguments->all, "List an observation's zero weights too");
  command.writes(&arguments->output);
  command.run([arguments] { run_wapiti_dump(*arguments); });
}

}  // namespace

void add_wapiti(Command program) {
  Command wapiti = program.add("wapiti", "Wapiti's command line",
                               "suitei wapiti train -p patterns train.txt model");
  wapiti.last_value_wins();
  wapiti.version("--version");
  add_wapiti_train(wapiti);
  add_wapiti_label(wapiti);
  add_wapiti_dump(wapiti);
}

}  // namespace suitei::cli
