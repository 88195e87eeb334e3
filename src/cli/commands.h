#pragma once

#include "cli/command.h"

/// Each function declares one command, and is defined in the file of that name.
namespace suitei::cli {

// suitei regress ...

// suitei crf ...
void add_crf_train(Command parent);
void add_crf_tag(Command crf);
void add_crf_eval(Command crf);
void add_crf_rank(Command crf);

// Commands for either kind of model.
void add_inspect(Command program);
void add_convert(Command program);

}  // namespace suitei::cli
