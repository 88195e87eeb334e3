#pragma once

#include "cli/common/command.h"

/// The commands for either kind of model. Each is in the file of that name.
namespace suitei::cli {

void add_inspect(Command program);
void add_convert(Command program);
/// `manual` and `completion`.
void add_manual(Command program);

}  // namespace suitei::cli
