#include <memory>

#include "cli/regress/arguments.h"
#include "cli/regress/commands.h"
#include "io/bytes/atomic_file.h"

namespace suitei::cli {

void add_regress_predict(Command parent) {
  struct Arguments {
    std::string model;
    TableArguments table;
    std::string output = "-";
    double level = 0.95;
    bool original_scale = false;
  };
  const auto arguments = std::make_shared<Arguments>();
  Command command = parent.add("predict", "Predict each row of a table, with intervals, as CSV",
                               "suitei regress predict model.suitei new.csv --level 0.9");
  command.required("MODEL", &arguments->model, "A model saved by `regress fit`");
  arguments->table.declare(command);
  command.option("-o,--output", &arguments->output, "Write the CSV to this file");
  command.writes(&arguments->output);
  declare_level(command, &arguments->level);
  command.flag("--original-scale", &arguments->original_scale,
               "For a response such as log(y): predict y itself");

  command.run([arguments] {
    const auto model = regression::Model::load(arguments->model);
    regression::RunOptions run = arguments->table.run();
    // A progress line would be mixed into the rows.
    if (arguments->output == "-") run.on_progress = nullptr;
    io::AtomicFile output(arguments->output);
    const auto warnings = model.predict_csv(
        arguments->table.file(), [&](std::string_view text) { output.write(text); },
        arguments->level, run, arguments->original_scale);
    output.commit();
    print_warnings(warnings);
  });
}

}  // namespace suitei::cli
