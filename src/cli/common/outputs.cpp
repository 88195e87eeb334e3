#include "cli/common/outputs.h"

#include <filesystem>

#include "io/bytes/atomic_file.h"
#include "io/bytes/file_guard.h"
#include "suitei/error.h"

namespace suitei::cli {
namespace {

namespace fs = std::filesystem;

fs::path full_name(const fs::path& path) {
  std::error_code unreadable;
  return fs::weakly_canonical(fs::absolute(path), unreadable);
}

}  // namespace

void declare_outputs(std::span<const std::string> outputs) {
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    io::check_writable(outputs[i]);
    if (outputs[i] != "-") io::FileGuard::declare_output(outputs[i]);
    if (fs::is_character_file(outputs[i])) continue;
    for (const std::string& earlier : outputs.first(i)) {
      if (full_name(earlier) == full_name(outputs[i])) {
        throw InvalidArgument("two outputs would go to " + earlier, "give each its own name");
      }
    }
  }
}

}  // namespace suitei::cli
