#pragma once

#include <span>
#include <string>

namespace suitei::cli {

/// Throws InvalidArgument if an output, or standard output, is the same file as an input or another
/// output, by whatever name; and IoError if it cannot be written. "-" is the standard stream.
void check_outputs(std::span<const std::string> inputs, std::span<const std::string> outputs);

}  // namespace suitei::cli
