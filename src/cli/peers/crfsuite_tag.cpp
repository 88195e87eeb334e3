#include <fmt/core.h>

#include <cmath>

#include "base/stopwatch.h"
#include "cli/peers/commands.h"
#include "cli/peers/shared.h"
#include "crf/interop/crfsuite_log.h"
#include "suitei/crf/interop.h"

namespace suitei::cli {
namespace {

struct CrfsuiteTagArguments {
  std::string model;
  std::string data = "-";
  bool reference = false;
  bool probability = false;
  bool marginal = false;
  bool all_marginals = false;
  bool tests = false;
  bool quiet = false;
};

void append_crfsuite_labels(const CrfsuiteTagArguments& arguments,
                            const std::vector<std::string>& names, const PeerSequence& tagged,
                            std::string& text) {
  crf::Prediction& prediction = tagged.prediction;
  const crf::Path& path = prediction.labels();
  if (arguments.probability) {
    text += fmt::format("@score\t{:f}\t{:f}\n@probability\t{:f}\n", prediction.score(path),
                        prediction.log_partition(), std::exp(prediction.log_probability(path)));
  }
  for (std::size_t t = 0; t < path.size(); ++t, text += '\n') {
    if (arguments.reference) text.append(tagged.sequence.labels().at(t, 0)) += '\t';
    text += names[path[t]];
    if (arguments.marginal) text += fmt::format(":{:f}", prediction.marginal(t, path[t]));
    for (std::size_t label = 0; arguments.all_marginals && label < names.size(); ++label) {
      text += fmt::format("\t{}:{:f}", names[label], prediction.marginal(t, label));
    }
  }
  text += '\n';
}

void run_crfsuite_tag(const CrfsuiteTagArguments& arguments) {
  const crf::Tagger tagger(crf::open_model(arguments.model));
  const std::vector<std::string>& names = tagger.model().labels();
  const auto describe = [&](const PeerSequence& tagged, std::string& text) {
    if (!arguments.quiet) append_crfsuite_labels(arguments, names, tagged, text);
  };
  const Stopwatch stopwatch;
  crf::Evaluator evaluator(tagger);
  io::AtomicFile output("-");
  tag_for_peer(tagger, arguments.data, peer_reading("crfsuite", true), describe, output,
               arguments.tests ? &evaluator : nullptr);
  if (arguments.tests) {
    const crf::Evaluation evaluation = evaluator.result();
    output.write(interop::crfsuite_scores(evaluation, names.size()));
    output.write(fmt::format("Elapsed time: {:f} [sec] ({:.1f} [instance/sec])\n",
                             stopwatch.seconds(),
                             static_cast<double>(evaluation.sequences) / stopwatch.seconds()));
  }
  output.commit();
}

}  // namespace

void add_crfsuite_tag(Command crfsuite) {
  const auto arguments = std::make_shared<CrfsuiteTagArguments>();
  Command command = crfsuite.add("tag", "Tag as CRFsuite does",
                                 "suitei crfsuite tag -q -t -m model test.attributes");
  command.option("DATA", &arguments->data, "An attribute file");
  command.required("-m,--model", &arguments->model, "A model that reads attributes");
  command.flag("-r,--reference", &arguments->reference, "Print the file's label before each");
  command.flag("-p,--probability", &arguments->probability,
               "Add each sequence's score and probability");
  command.flag("-i,--marginal", &arguments->marginal, "Add the probability of each token's label");
  command.flag("-l,--marginal-all", &arguments->all_marginals,
               "Add the probability of every label");
  command.flag("-t,--test", &arguments->tests, "Score the labels against the file's");
  command.flag("-q,--quiet", &arguments->quiet, "Print no labels");
  command.reads({&arguments->data, &arguments->model});
  command.run([arguments] { run_crfsuite_tag(*arguments); });
}

}  // namespace suitei::cli
