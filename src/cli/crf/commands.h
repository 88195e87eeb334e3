#pragma once

#include "cli/common/command.h"

namespace suitei::cli {

/// Declares `suitei crf`, through the functions below. Each is in the file named for its command.
void add_crf(Command program);

void add_crf_train(Command parent);
void add_crf_tune(Command parent);
void add_crf_tag(Command parent);
void add_crf_eval(Command parent);
void add_crf_rank(Command parent);
void add_crf_audit(Command parent);

}  // namespace suitei::cli
