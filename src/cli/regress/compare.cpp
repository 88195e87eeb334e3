#include <memory>

#include "cli/common/console.h"
#include "cli/regress/arguments.h"
#include "cli/regress/commands.h"
#include "suitei/regression/compare.h"

namespace suitei::cli {

void add_regress_compare(Command parent) {
  struct Arguments {
    TableArguments table;
    std::vector<std::string> formulas;
    PriorArguments prior;
    std::string output;
    bool json = false;
  };
  const auto arguments = std::make_shared<Arguments>();
  Command command =
      parent.add("compare", "Rank formulas by their evidence, with leave-one-out error",
                 "suitei regress compare data.csv 'y ~ poly(x, 1:9)' 'y ~ log(x)'");
  arguments->table.declare(command);
  command.required("FORMULA", &arguments->formulas,
                   "Formulas; a range like 1:9 stands for one for each value");
  arguments->prior.declare(command);
  command.option("-o,--output", &arguments->output, "Save the best model to this file");
  command.writes(&arguments->output);
  command.json(&arguments->json);

  command.run([arguments] {
    const auto& [table, texts, prior, output, json] = *arguments;
    std::vector<regression::Formula> formulas;
    for (const std::string& text : texts) formulas.push_back(prior.formula(text));
    const auto comparison = regression::compare(table.file(), formulas, prior.prior(), table.run());
    if (!output.empty()) comparison.candidates[0].model.save(output);
    print_warnings(comparison.warnings);
    if (output != "-") print(json ? comparison.to_json() : comparison.to_text());
  });
}

}  // namespace suitei::cli
