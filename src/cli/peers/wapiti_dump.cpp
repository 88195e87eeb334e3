#include <fmt/core.h>

#include "cli/peers/commands.h"
#include "crf/interop/observation_table.h"
#include "io/bytes/atomic_file.h"
#include "suitei/crf/interop.h"
#include "suitei/error.h"

namespace suitei::cli {
namespace {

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

}  // namespace

void add_wapiti_dump(Command wapiti) {
  const auto arguments = std::make_shared<WapitiDumpArguments>();
  Command command =
      wapiti.add("dump", "List a model's weights as Wapiti does", "suitei wapiti dump model");
  command.alias("d");
  command.option("MODEL", &arguments->model, "A model that reads columns");
  command.option("OUTPUT", &arguments->output, "The file to write");
  command.option("-p,--prec", &arguments->precision, "Decimal places");
  command.flag("--all", &arguments->all, "List an observation's zero weights too");
  command.reads({&arguments->model});
  command.writes(&arguments->output);
  command.run([arguments] { run_wapiti_dump(*arguments); });
}

}  // namespace suitei::cli
