#include "cli/regress/commands.h"

namespace suitei::cli {

void add_regress(Command program) {
  const Command parent =
      program.add("regress", "Linear and generalised linear regression",
                  "suitei regress fit data.csv 'y ~ poly(x, 3)' -o curve.suitei");
  add_regress_fit(parent);
  add_regress_predict(parent);
  add_regress_effects(parent);
  add_regress_eval(parent);
  add_regress_compare(parent);
  add_regress_test(parent);
  add_regress_check(parent);
  add_regress_update(parent);
  add_regress_merge(parent);
  add_regress_draw(parent);
  add_regress_plot(parent);
}

}  // namespace suitei::cli
