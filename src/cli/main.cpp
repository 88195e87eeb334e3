#include "cli/commands.h"
#include "cli/crf/commands.h"
#include "cli/regress/commands.h"

int main(int argc, char** argv) {
  using namespace suitei::cli;
  return run_program(argc, argv, [](Command program) {
    add_regress(program);
    add_crf(program);
    add_inspect(program);
    add_convert(program);
  });
}
