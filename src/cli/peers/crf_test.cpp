#include <fmt/core.h>

#include <cmath>

#include "cli/peers/commands.h"
#include "cli/peers/shared.h"
#include "crf/formats/line_parser.h"
#include "suitei/crf/interop.h"
#include "suitei/error.h"

namespace suitei::cli {
namespace {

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

}  // namespace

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
  command.reads({&arguments->files, &arguments->model});
  command.writes(&arguments->output);
  command.run([arguments] { run_crf_test(*arguments); });
}

}  // namespace suitei::cli
