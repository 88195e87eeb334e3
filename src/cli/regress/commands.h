#pragma once

#include "cli/common/command.h"

namespace suitei::cli {

/// Declares `suitei regress`, through the functions below. Each is in the file named for its
/// command.
void add_regress(Command program);

void add_regress_fit(Command parent);
void add_regress_predict(Command parent);
void add_regress_effects(Command parent);
void add_regress_eval(Command parent);
void add_regress_compare(Command parent);
void add_regress_test(Command parent);
void add_regress_check(Command parent);
void add_regress_update(Command parent);
void add_regress_merge(Command parent);
void add_regress_draw(Command parent);
void add_regress_plot(Command parent);

}  // namespace suitei::cli
