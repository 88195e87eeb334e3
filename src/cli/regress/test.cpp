#include <memory>

#include "cli/common/console.h"
#include "cli/regress/arguments.h"
#include "cli/regress/commands.h"
#include "suitei/regression/check.h"

namespace suitei::cli {

void add_regress_test(Command parent) {
  struct Arguments {
    std::string model;
    std::vector<std::string> hypotheses;
    double level = 0.95;
    bool json = false;
  };
  const auto arguments = std::make_shared<Arguments>();
  Command command =
      parent.add("test", "Test linear hypotheses about the coefficients, singly and jointly",
                 "suitei regress test model.suitei 'shop[Osaka] - shop[Sapporo] = 0'");
  command.required("MODEL", &arguments->model, "An ml or bayes model saved by `regress fit`");
  command.required("HYPOTHESIS", &arguments->hypotheses,
                   "Equations in the terms, as the summary names them");
  declare_level(command, &arguments->level);
  command.json(&arguments->json);

  command.run([arguments] {
    const auto& [model, hypotheses, level, json] = *arguments;
    const auto tests =
        regression::test_contrasts(regression::Model::load(model), hypotheses, level);
    print(json ? tests.to_json() : tests.to_text());
  });
}

}  // namespace suitei::cli
