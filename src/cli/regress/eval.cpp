#include <memory>

#include "cli/common/console.h"
#include "cli/regress/arguments.h"
#include "cli/regress/commands.h"
#include "io/bytes/atomic_file.h"
#include "suitei/regression/evaluation.h"

namespace suitei::cli {

void add_regress_eval(Command parent) {
  struct Arguments {
    std::string model;
    TableArguments table;
    double level = 0.95;
    std::string report;
    bool json = false;
  };
  const auto arguments = std::make_shared<Arguments>();
  Command command = parent.add("eval", "Score a model's predictions of rows that have a response",
                               "suitei regress eval model.suitei test.csv --report scores.html");
  command.required("MODEL", &arguments->model, "A model saved by `regress fit`");
  arguments->table.declare(command);
  declare_level(command, &arguments->level);
  command.option("--report", &arguments->report,
                 "Write the scores, with plots of calibration and more, to this HTML file");
  command.writes(&arguments->report);
  command.json(&arguments->json);

  command.run([arguments] {
    const auto& [model, table, level, report, json] = *arguments;
    const auto scores =
        regression::evaluate(regression::Model::load(model), table.file(), level, table.run());
    if (!report.empty()) io::write_file(report, scores.to_page());
    print_warnings(scores.warnings);
    if (report != "-") print(json ? scores.to_json() : scores.to_text());
  });
}

}  // namespace suitei::cli
