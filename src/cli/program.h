#pragma once

namespace suitei::cli {

/// The whole command line, for the native program and for `python -m suitei`. Returns the exit
/// status.
[[nodiscard]] int run_suitei(int argc, char** argv);

}  // namespace suitei::cli
