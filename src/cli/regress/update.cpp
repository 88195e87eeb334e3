#include <memory>

#include "cli/regress/arguments.h"
#include "cli/regress/commands.h"
#include "io/bytes/file_guard.h"

namespace suitei::cli {

void add_regress_update(Command parent) {
  struct Arguments {
    std::string model;
    TableArguments table;
    ResultArguments result;
  };
  const auto arguments = std::make_shared<Arguments>();
  Command command =
      parent.add("update", "Add rows to a model, as if it had been fitted on them all",
                 "suitei regress update model.suitei more.csv -o model.suitei");
  command.required("MODEL", &arguments->model,
                   "A model saved by `regress fit`; only -o changes a file");
  arguments->table.declare(command);
  arguments->result.declare(command);

  command.run([arguments] {
    const auto& [model, table, result] = *arguments;
    result.check();
    io::FileGuard::allow_replacing(model);
    result.deliver(regression::Model::load(model).update(table.file(), table.run()));
  });
}

}  // namespace suitei::cli
