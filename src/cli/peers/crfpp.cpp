// CRF++'s two programs.

#include <fmt/core.h>

#include <array>
#include <cmath>

#include "cli/common/console.h"
#include "cli/common/outputs.h"
#include "cli/peers/commands.h"
#include "cli/peers/shared.h"
#include "crf/formats/line_parser.h"
#include "io/bytes/file_guard.h"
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
  declare_outputs(outputs);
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

struct CrfTestArguments {
  std::string model;
  std::vector<std::string> files;
  std::string output = "-";
  int nbest = 0;
  int verbose = 0;
  double cost_factor = 1;
};

void append_crfpp_path(const PeerSequence& tagged, const crf::Path& path, const crf::Model& model,
                       int verbose, std::string& text) {
  crf::Fields fields;
  for (std::size_t t = 0; t < path.size(); ++t, text += '\n') {
    crf::split_at_spaces(tagged.line(t), fields);
    for (const std::string_view field : fields) text.append(field) += '\t';
    text += model.labels()[path[t]];
    if (verbose >= 1) text += fmt::format("/{:f}", tagged.prediction.marginal(t, path[t]));
    for (std::size_t label = 0; verbose >= 2 && label < model.labels().size(); ++label) {
      text += fmt::format("\t{}/{:f}", model.labels()[label], tagged.prediction.marginal(t, label));
    }
  }
  text += '\n';
}

void run_crf_test(const CrfTestArguments& arguments) {
  // Before the first file's output can be appended to a later one.
  for (const std::string& file : arguments.files) io::FileGuard::note_input(file);
  if (!(arguments.cost_factor > 0)) throw InvalidArgument("--cost-factor must be above 0");
  crf::Model model = crf::open_model(arguments.model);
  if (arguments.cost_factor != 1) {
    std::vector<double> weights(model.weights().begin(), model.weights().end());
    for (double& weight : weights) weight *= arguments.cost_factor;
    model = model.with_weights(std::move(weights));
  }
  const auto describe = [&](const PeerSequence& tagged, std::string& text) {
    crf::Prediction& prediction = tagged.prediction;
    if (arguments.nbest <= 0) {
      if (arguments.verbose >= 1)
        text += fmt::format("# {:f}\n", std::exp(prediction.log_probability(prediction.labels())));
      return append_crfpp_path(tagged, prediction.labels(), model, arguments.verbose, text);
    }
    for (std::size_t rank = 0; const crf::ScoredPath& path : prediction.nbest(arguments.nbest)) {
      text += fmt::format("# {} {:f}\n", rank++, std::exp(path.log_probability));
      append_crfpp_path(tagged, path.labels, model, arguments.verbose, text);
    }
  };
  const crf::Tagger tagger(model);
  io::AtomicFile output(arguments.output);
  for (const std::string& file :
       arguments.files.empty() ? std::vector<std::string>{"-"} : arguments.files) {
    tag_for_peer(tagger, file, peer_reading("plain", false), describe, output);
  }
  output.commit();
}

void add_crf_test(Command program) {
  const auto arguments = std::make_shared<CrfTestArguments>();
  Command command =
      program.add("crf_test", "Tag as CRF++ does", "suitei crf_test -v1 -m model test.txt");
  command.last_value_wins();
  command.option("FILES", &arguments->files, "Column files (default: standard input)");
  command.required("-m,--model", &arguments->model, "A model with a template");
  command.option("-n,--nbest", &arguments->nbest, "Print this many of the likeliest labellings");
  command.option("-v,--verbose", &arguments->verbose,
                 "1 adds probabilities, and 2 those of every label");
  command.option("-c,--cost-factor", &arguments->cost_factor, "Multiplies every score");
  command.option("-o,--output", &arguments->output, "Write to this file");
  command.version("--version");
  command.writes(&arguments->output);
  command.run([arguments] { run_crf_test(*arguments); });
}

}  // namespace

void add_crfpp(Command program) {
  add_crf_learn(program);
  add_crf_test(program);
}

}  // namespace suitei::cli
