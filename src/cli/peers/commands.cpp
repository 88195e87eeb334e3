#include "cli/peers/commands.h"

namespace suitei::cli {

void add_peers(Command program) {
  Command crfsuite = program.add("crfsuite", "CRFsuite's command line",
                                 "suitei crfsuite learn -m model train.attributes");
  crfsuite.last_value_wins();
  add_crfsuite_learn(crfsuite);
  add_crfsuite_tag(crfsuite);
  add_crfsuite_dump(crfsuite);
  add_crf_learn(program);
  add_crf_test(program);
  Command wapiti = program.add("wapiti", "Wapiti's command line",
                               "suitei wapiti train -p patterns train.txt model");
  wapiti.last_value_wins();
  wapiti.version("--version");
  add_wapiti_train(wapiti);
  add_wapiti_label(wapiti);
  add_wapiti_dump(wapiti);
}

bool is_peer(std::string_view name) {
  return name == "crfsuite" || name == "crf_learn" || name == "crf_test" || name == "wapiti";
}

}  // namespace suitei::cli
