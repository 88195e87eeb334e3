#include "cli/commands.h"

namespace suitei::cli {
namespace {

void add_regress_commands(Command regress) {
  add_regress_fit(regress);
  add_regress_predict(regress);
  add_regress_compare(regress);
  add_regress_update(regress);
  add_regress_merge(regress);
  add_regress_draw(regress);
  add_regress_plot(regress);
}

void add_crf_commands(Command crf) {
  add_crf_train(crf);
  add_crf_tune(crf);
  add_crf_tag(crf);
  add_crf_eval(crf);
  add_crf_rank(crf);
}

void add_commands(Command program) {
  add_regress_commands(program.add("regress", "Linear regression",
                                   "suitei regress fit data.csv 'y ~ poly(x, 3)' -o curve.suitei"));
  add_crf_commands(program.add("crf", "Sequence labelling with a linear-chain CRF",
                               "suitei crf train train.txt -o tagger.suitei"));
  add_inspect(program);
  add_convert(program);
}

}  // namespace
}  // namespace suitei::cli

int main(int argc, char** argv) {
  return suitei::cli::run_program(argc, argv, suitei::cli::add_commands);
}
