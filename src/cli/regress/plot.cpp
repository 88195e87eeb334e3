#include <memory>

#include "cli/regress/arguments.h"
#include "cli/regress/commands.h"
#include "io/bytes/atomic_file.h"
#include "suitei/regression/plot.h"

namespace suitei::cli {

void add_regress_plot(Command parent) {
  struct Arguments {
    TableArguments table;
    std::vector<std::string> models;
    std::string output;
    regression::PlotOptions options;
  };
  const auto arguments = std::make_shared<Arguments>();
  Command command = parent.add("plot", "Draw saved models side by side, as SVG",
                               "suitei regress plot data.csv ml.suitei bayes.suitei -o fits.svg");
  arguments->table.declare(command);
  command.required("MODEL", &arguments->models, "Models of the same response");
  command.required("-o,--output", &arguments->output, "The SVG file to write");
  command.option("--truth", &arguments->options.truth,
                 "A curve to compare with, such as 'x + sin(3*x)'");
  command.writes(&arguments->output);
  declare_level(command, &arguments->options.level);

  command.run([arguments] {
    const auto& [table, paths, output, options] = *arguments;
    std::vector<regression::Model> models;
    for (const std::string& path : paths) models.push_back(regression::Model::load(path));
    io::write_file(output, regression::plot(models, table.file(), options, table.run()));
  });
}

}  // namespace suitei::cli
