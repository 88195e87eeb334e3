#include <memory>

#include "cli/common/console.h"
#include "cli/peers/commands.h"
#include "crf/interop/crfsuite_log.h"
#include "suitei/crf/interop.h"

namespace suitei::cli {

void add_crfsuite_dump(Command crfsuite) {
  const auto model = std::make_shared<std::string>();
  Command command =
      crfsuite.add("dump", "List a model as CRFsuite does", "suitei crfsuite dump model");
  command.required("MODEL", model.get(), "A model");
  command.reads({model.get()});
  command.run([model] {
    const std::string bytes = crf::to_bytes(crf::open_model(*model), crf::ModelFormat::crfsuite);
    print(interop::crfsuite_header_dump(bytes));
    print(interop::crfsuite_weights_dump(crf::open_model_bytes(bytes)));
  });
}

}  // namespace suitei::cli
