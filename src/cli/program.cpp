#include "cli/program.h"

#include <filesystem>
#include <vector>

#include "cli/commands.h"
#include "cli/crf/commands.h"
#include "cli/peers/commands.h"
#include "cli/regress/commands.h"

namespace suitei::cli {

int run_suitei(int argc, char** argv) {
  std::vector<char*> arguments(argv, argv + argc);
  std::string name = argc > 0 ? std::filesystem::path(argv[0]).filename() : "";
  if (is_peer(name)) arguments.insert(arguments.begin() + 1, name.data());
  return run_program(static_cast<int>(arguments.size()), arguments.data(), [](Command program) {
    add_regress(program);
    add_crf(program);
    add_inspect(program);
    add_convert(program);
    add_crfsuite(program);
    add_crfpp(program);
    add_wapiti(program);
    add_mecab(program);
    add_manual(program);
  });
}

}  // namespace suitei::cli
