#include "suitei/regression/effects.h"

#include <memory>

#include "cli/common/console.h"
#include "cli/regress/arguments.h"
#include "cli/regress/commands.h"
#include "io/bytes/atomic_file.h"

namespace suitei::cli {

void add_regress_effects(Command parent) {
  struct Arguments {
    std::string model;
    TableArguments table;
    regression::EffectOptions options;
    std::string plot;
    bool json = false;
  };
  const auto arguments = std::make_shared<Arguments>();
  Command command = parent.add(
      "effects", "Average each predictor's effect over the rows, on the response's scale",
      "suitei regress effects model.suitei data.csv --of price --plot price.svg");
  command.required("MODEL", &arguments->model, "A model saved by `regress fit`");
  arguments->table.declare(command);
  command.option("--of", &arguments->options.of,
                 "A predictor's column; may be repeated (default: all)");
  declare_level(command, &arguments->options.level);
  command.option("--plot", &arguments->plot, "Draw each predictor's curve into this SVG file");
  command.writes(&arguments->plot);
  command.json(&arguments->json);

  command.run([arguments] {
    auto& [model, table, options, plot, json] = *arguments;
    options.curves = !plot.empty();
    const auto effects =
        regression::effects(regression::Model::load(model), table.file(), options, table.run());
    if (!plot.empty()) io::write_file(plot, effects.to_svg());
    if (plot != "-") print(json ? effects.to_json() : effects.to_text());
  });
}

}  // namespace suitei::cli
