#pragma once

#include <span>
#include <string>

namespace suitei::cli {

/// Tells the command's FileGuard of files that it will write; "-" is standard output. Throws
/// InvalidArgument if two are the same file, by whatever name, and IoError if one cannot be
/// written.
void declare_outputs(std::span<const std::string> outputs);

}  // namespace suitei::cli
