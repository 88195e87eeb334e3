#pragma once

#include "cli/command.h"

/// Each function declares one command, and is defined in the file of that name.
namespace suitei::cli {

// suitei regress ...

// suitei crf ...
void add_crf_train(Command parent);

// Commands for either kind of model.
void add_convert(Command program);

}  // namespace suitei::cli
