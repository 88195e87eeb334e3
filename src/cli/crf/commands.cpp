#include "cli/crf/commands.h"

namespace suitei::cli {

void add_crf(Command program) {
  const Command parent = program.add("crf", "Sequence labelling with a linear-chain CRF",
                                     "suitei crf train train.txt -o tagger.suitei");
  add_crf_train(parent);
  add_crf_tune(parent);
  add_crf_tag(parent);
  add_crf_eval(parent);
  add_crf_rank(parent);
  add_crf_audit(parent);
}

}  // namespace suitei::cli
