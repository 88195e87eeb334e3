#pragma once

#include "cli/command.h"

/// Each function declares one command, and is defined in the file of that name.
namespace suitei::cli {

// suitei regress ...
void add_regress_fit(Command parent);
void add_regress_predict(Command parent);
void add_regress_compare(Command parent);
void add_regress_update(Command parent);
void add_regress_merge(Command parent);
void add_regress_draw(Command parent);
void add_regress_plot(Command parent);

// suitei crf ...
void add_crf_train(Command parent);
void add_crf_tune(Command parent);
void add_crf_tag(Command crf);
void add_crf_eval(Command crf);
void add_crf_rank(Command crf);

// Commands for either kind of model.
void add_inspect(Command program);
void add_convert(Command program);

}  // namespace suitei::cli
