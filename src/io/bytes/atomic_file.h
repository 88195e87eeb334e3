#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace suitei::io {

/// Writes beside the target and renames on commit(), so that a failure or a kill leaves an earlier
/// file whole. "-" (standard output), devices and pipes are written directly. Throws IoError,
/// and InvalidArgument for an input of the present FileGuard.
class AtomicFile {
 public:
  explicit AtomicFile(const std::filesystem::path& path);
  ~AtomicFile();
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;

  void write(std::string_view bytes);
  void commit();

 private:
  void check(bool succeeded) const;

  std::string name_;
  std::filesystem::path target_;
  std::filesystem::path temporary_;
  int descriptor_ = -1;
  /// Whether the file has no name until commit(), so that not even a kill leaves it behind.
  bool nameless_ = false;
};

void write_file(const std::filesystem::path& path, std::string_view bytes);

/// Throws the IoError that writing `path` would, and leaves nothing behind.
void check_writable(const std::filesystem::path& path);

}  // namespace suitei::io
