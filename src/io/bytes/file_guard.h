#pragma once

#include <filesystem>
#include <vector>

namespace suitei::io {

/// Keeps one command or call from overwriting a file that it reads, by whatever name or link. While
/// a guard lives, each file that its thread opens is noted, and each that it writes is compared
/// with those. Without a guard, the functions below do nothing.
class FileGuard {
 public:
  /// `inputs` are files that were read earlier, or by other means.
  explicit FileGuard(std::vector<std::filesystem::path> inputs = {});
  ~FileGuard();
  FileGuard(const FileGuard&) = delete;
  FileGuard& operator=(const FileGuard&) = delete;

  [[nodiscard]] const std::vector<std::filesystem::path>& inputs() const { return inputs_; }

  /// Throws InvalidArgument if the file is a declared output. "-" is standard input.
  static void note_input(const std::filesystem::path& path);
  /// Throws InvalidArgument if the file is an input.
  static void check_output(const std::filesystem::path& path);
  /// Says that the file will be written, so that the refusal comes before the work.
  static void declare_output(const std::filesystem::path& path);
  /// For a model that may be updated in place: from now on it does not count as an input.
  static void allow_replacing(const std::filesystem::path& path);

 private:
  FileGuard* outer_;
  std::vector<std::filesystem::path> inputs_;
  std::vector<std::filesystem::path> outputs_;
  std::vector<std::filesystem::path> replaceable_;
};

}  // namespace suitei::io
