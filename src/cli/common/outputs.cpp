#include "cli/common/outputs.h"

#include <algorithm>
#include <filesystem>

#include "io/bytes/atomic_file.h"
#include "io/bytes/byte_source.h"
#include "suitei/error.h"

namespace suitei::cli {
namespace {

namespace fs = std::filesystem;

/// Pipes, terminals and /dev/null lose nothing by being written.
bool same_regular_file(const fs::path& first, const fs::path& second) {
  std::error_code absent;
  return fs::is_regular_file(first, absent) && fs::equivalent(first, second, absent);
}

fs::path full_name(const fs::path& path) {
  std::error_code unreadable;
  return fs::weakly_canonical(fs::absolute(path), unreadable);
}

}  // namespace

void check_outputs(std::span<const std::string> inputs, std::span<const std::string> outputs) {
  for (const std::string& input : inputs) {
    const auto overwrites = [&](const fs::path& output) {
      return same_regular_file(input == "-" ? "/dev/stdin" : input, output);
    };
    if (overwrites("/dev/stdout") || std::ranges::any_of(outputs, overwrites)) {
      throw InvalidArgument("the output would overwrite the input " + io::display_name(input),
                            "give the output another name");
    }
  }
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    io::check_writable(outputs[i]);
    if (fs::is_character_file(outputs[i])) continue;
    for (const std::string& earlier : outputs.first(i)) {
      if (full_name(earlier) == full_name(outputs[i])) {
        throw InvalidArgument("two outputs would go to " + earlier, "give each its own name");
      }
    }
  }
}

}  // namespace suitei::cli
