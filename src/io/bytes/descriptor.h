#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "io/bytes/file_guard.h"
#include "suitei/error.h"

namespace suitei::io {

/// An open file that is read from; "-" is standard input.
class InputDescriptor {
 public:
  explicit InputDescriptor(const std::filesystem::path& path) {
    FileGuard::note_input(path);
    descriptor_ = path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
    if (descriptor_ < 0) throw IoError("open", path.string(), errno);
  }
  ~InputDescriptor() { close(descriptor_); }
  InputDescriptor(const InputDescriptor&) = delete;
  InputDescriptor& operator=(const InputDescriptor&) = delete;

  [[nodiscard]] int get() const { return descriptor_; }

 private:
  int descriptor_ = -1;
};

}  // namespace suitei::io
