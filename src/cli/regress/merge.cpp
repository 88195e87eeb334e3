#include <memory>

#include "cli/regress/arguments.h"
#include "cli/regress/commands.h"
#include "io/bytes/file_guard.h"
#include "suitei/error.h"

namespace suitei::cli {

void add_regress_merge(Command parent) {
  struct Arguments {
    std::vector<std::string> models;
    ResultArguments result;
  };
  const auto arguments = std::make_shared<Arguments>();
  Command command =
      parent.add("merge", "Combine models of one formula into the fit on all their rows",
                 "suitei regress merge east.suitei west.suitei -o all.suitei");
  command.required("MODEL", &arguments->models, "Models fitted on different rows");
  arguments->result.declare(command);
  command.quiet();

  command.run([arguments] {
    arguments->result.check();
    for (const std::string& path : arguments->models) io::FileGuard::allow_replacing(path);
    auto merged = regression::Model::load(arguments->models[0]);
    for (const std::string& path : std::span(arguments->models).subspan(1)) {
      try {
        merged = merged.merge(regression::Model::load(path));
      } catch (const InvalidArgument& error) {
        throw InputError({path}, error.what());
      }
    }
    arguments->result.deliver(merged);
  });
}

}  // namespace suitei::cli
