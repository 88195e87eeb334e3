// CRFsuite's command line.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>

#include "base/random.h"
#include "base/stopwatch.h"
#include "cli/common/console.h"
#include "cli/peers/commands.h"
#include "cli/peers/shared.h"
#include "crf/interop/crfsuite_log.h"
#include "io/text/scanning.h"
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

void list_parameters(const interop::CrfsuiteParameters& parameters) {
  constexpr std::array types{"int", "int", "float", "string"};
  for (const interop::CrfsuiteParameter& parameter : parameters.all()) {
    print(fmt::format("{} {} = {};\n{}\n\n", types.at(parameter.value.index()), parameter.name,
                      parameter.text(), parameter.help));
  }
}

/// Returns each sequence's group, from 0: that of its file, unless they are dealt out.
std::vector<int> read_groups(const CrfsuiteLearnArguments& arguments, crf::Corpus& corpus) {
  std::vector<int> groups;
  for (int group = 0; const std::string& file :
                      arguments.files.empty() ? std::vector<std::string>{"-"} : arguments.files) {
    crf::read_into(corpus, std::array{std::filesystem::path(file)}, peer_reading("crfsuite", true));
    groups.resize(corpus.sequences(), group++);
  }
  if (arguments.split > 0) {
    for (std::size_t i = 0; i < groups.size(); ++i)
      groups[i] = static_cast<int>(i % arguments.split);
    Random(0).shuffle(std::span(groups));
  }
  return groups;
}

void run_crfsuite_learn(const CrfsuiteLearnArguments& arguments) {
  if (arguments.type != "1d") throw InputError("--type must be 1d");
  if (arguments.logs_to_file)
    throw InvalidArgument("--log-to-file is not supported", "redirect standard output instead");
  interop::CrfsuiteParameters parameters(arguments.algorithm);
  for (std::string_view setting : arguments.settings) {
    const std::string_view name = take_until(setting, '=');
    parameters.set(name, setting);
  }
  if (arguments.lists_parameters) return list_parameters(parameters);

  crf::Corpus corpus({crf::FeatureTemplate::Syntax::none, {}});
  const std::vector<int> groups = read_groups(arguments, corpus);
  const int count = groups.empty() ? 1 : std::ranges::max(groups) + 1;
  print(fmt::format(
      "Statistics the data set(s)\nNumber of data sets (groups): {}\nNumber of instances: "
      "{}\nNumber of items: {}\n"
      "Number of attributes: {}\nNumber of labels: {}\n\n",
      count, corpus.sequences(), corpus.tokens(), corpus.attributes(), corpus.labels().size()));
  print_review(corpus);
  const auto learn = [&](int holdout, const std::string& model) {
    const auto result = interop::train_as_crfsuite(parameters, corpus, groups, holdout, model,
                                                   [](std::string_view text) {
                                                     print(text);
                                                     flush_output();
                                                   });
    if (!result) throw InputError("there are no sequences to train on");
    print_warnings(*result);
  };
  if (!arguments.cross_validates) return learn(std::max(arguments.holdout, 0) - 1, arguments.model);
  for (int group = 0; group < count; ++group) {
    print(fmt::format("===== Cross validation ({}/{}) =====\n", group + 1, count));
    learn(group, "");
  }
}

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
  command.writes(&arguments->model);
  command.run([arguments] { run_crfsuite_learn(*arguments); });
}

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
  command.run([arguments] { run_crfsuite_tag(*arguments); });
}

void add_crfsuite_dump(Command crfsuite) {
  const auto model = std::make_shared<std::string>();
  Command command =
      crfsuite.add("dump", "List a model as CRFsuite does", "suitei crfsuite dump model");
  command.required("MODEL", model.get(), "A model");
  command.run([model] {
    const std::string bytes = crf::to_bytes(crf::open_model(*model), crf::ModelFormat::crfsuite);
    print(interop::crfsuite_header_dump(bytes));
    print(interop::crfsuite_weights_dump(crf::open_model_bytes(bytes)));
  });
}

}  // namespace

void add_crfsuite(Command program) {
  Command crfsuite = program.add("crfsuite", "CRFsuite's command line",
                                 "suitei crfsuite learn -m model train.attributes");
  crfsuite.last_value_wins();
  add_crfsuite_learn(crfsuite);
  add_crfsuite_tag(crfsuite);
  add_crfsuite_dump(crfsuite);
}

}  // namespace suitei::cli
