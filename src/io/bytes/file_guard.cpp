#include "io/bytes/file_guard.h"

#include <algorithm>
#include <span>
#include <utility>

#include "io/bytes/byte_source.h"
#include "suitei/error.h"

namespace suitei::io {
namespace {

namespace fs = std::filesystem;

thread_local FileGuard* current_guard = nullptr;

/// Pipes, terminals and /dev/null lose nothing by being written.
bool is_among(const fs::path& input, std::span<const fs::path> files) {
  const fs::path name = input == "-" ? "/dev/stdin" : input;
  return std::ranges::any_of(files, [&](const fs::path& file) {
    std::error_code absent;
    return fs::is_regular_file(file, absent) && fs::equivalent(name, file, absent);
  });
}

void refuse_if_among(const fs::path& input, std::span<const fs::path> outputs) {
  if (!is_among(input, outputs)) return;
  throw InvalidArgument("the output would overwrite the input " + display_name(input),
                        "give the output another name");
}

}  // namespace

FileGuard::FileGuard(std::vector<fs::path> inputs)
    : outer_(std::exchange(current_guard, this)), inputs_(std::move(inputs)) {}

FileGuard::~FileGuard() { current_guard = outer_; }

void FileGuard::note_input(const fs::path& path) {
  if (current_guard == nullptr || is_among(path, current_guard->replaceable_)) return;
  refuse_if_among(path, current_guard->outputs_);
  current_guard->inputs_.push_back(path);
}

void FileGuard::check_output(const fs::path& path) {
  if (current_guard == nullptr) return;
  for (const fs::path& input : current_guard->inputs_) refuse_if_among(input, {&path, 1});
}

void FileGuard::declare_output(const fs::path& path) {
  check_output(path);
  if (current_guard != nullptr) current_guard->outputs_.push_back(path);
}

void FileGuard::allow_replacing(const fs::path& path) {
  if (current_guard != nullptr) current_guard->replaceable_.push_back(path);
}

}  // namespace suitei::io
