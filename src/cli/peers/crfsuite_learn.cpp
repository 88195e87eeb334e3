#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/random.h"
#include "cli/common/console.h"
#include "cli/peers/commands.h"
#include "cli/peers/shared.h"
#include "crf/interop/crfsuite_log.h"
#include "io/text/scanning.h"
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
