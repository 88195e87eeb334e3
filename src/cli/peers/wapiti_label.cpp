#include <fmt/core.h>

#include <numeric>

#include "cli/common/console.h"
#include "cli/peers/commands.h"
#include "cli/peers/shared.h"
#include "suitei/crf/interop.h"
#include "suitei/error.h"

namespace suitei::cli {
namespace {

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

}  // namespace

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
  command.reads({&arguments->input, &arguments->model});
  command.writes(&arguments->output);
  command.run([arguments] { run_wapiti_label(*arguments); });
}

}  // namespace suitei::cli
