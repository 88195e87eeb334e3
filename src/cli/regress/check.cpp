#include "suitei/regression/check.h"

#include <memory>

#include "cli/common/console.h"
#include "cli/regress/arguments.h"
#include "cli/regress/commands.h"
#include "io/bytes/atomic_file.h"

namespace suitei::cli {

void add_regress_check(Command parent) {
  struct Arguments {
    std::string model;
    TableArguments table;
    std::string report;
    std::string output;
    bool json = false;
  };
  const auto arguments = std::make_shared<Arguments>();
  Command command = parent.add(
      "check", "Find outlying and influential rows: residuals, leverage, Cook's distance",
      "suitei regress check model.suitei data.csv --report check.html");
  command.required("MODEL", &arguments->model, "A model saved by `regress fit`");
  arguments->table.declare(command);
  command.option("--report", &arguments->report,
                 "Write residual, QQ and leverage plots to this HTML file");
  command.option("-o,--output", &arguments->output, "Write every row's figures to this CSV file");
  command.json(&arguments->json);
  command.writes(&arguments->report);
  command.writes(&arguments->output);

  command.run([arguments] {
    const auto& [model, table, report, output, json] = *arguments;
    const auto check = regression::check(regression::Model::load(model), table.file(), table.run());
    if (!report.empty()) io::write_file(report, check.to_page());
    if (!output.empty()) io::write_file(output, check.to_csv());
    print_warnings(check.warnings);
    if (report != "-" && output != "-") print(json ? check.to_json() : check.to_text());
  });
}

}  // namespace suitei::cli
