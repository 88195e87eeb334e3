#include "io/bytes/atomic_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <random>
#include <utility>

#include "base/platform.h"
#include "io/bytes/file_guard.h"
#include "suitei/error.h"

namespace suitei::io {

namespace fs = std::filesystem;

AtomicFile::AtomicFile(const fs::path& path)
    : name_(path == "-" ? "standard output" : path.string()) {
  if (path != "-") FileGuard::check_output(path);
  struct stat existing{};
  const bool exists = stat(path.c_str(), &existing) == 0;
  check(path == "-" || exists || (errno == ENOENT && !path.empty()));
  if (path == "-") {
    descriptor_ = dup(STDOUT_FILENO);
  } else if (exists && !S_ISREG(existing.st_mode)) {
    descriptor_ = open(path.c_str(), O_WRONLY | O_CLOEXEC);
  } else {
    check(!exists || access(path.c_str(), W_OK) == 0);
    // Replace the file that a link points to, not the link, and keep its permissions.
    target_ = exists ? fs::canonical(path) : path;
    temporary_ = target_.parent_path() / fmt::format(".suitei-{:08x}.tmp", std::random_device()());
    descriptor_ = platform::open_nameless(target_.parent_path());
    nameless_ = descriptor_ >= 0;
    if (!nameless_)
      descriptor_ = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (exists && descriptor_ >= 0) fchmod(descriptor_, existing.st_mode & 0777U);
  }
  check(descriptor_ >= 0);
}

AtomicFile::~AtomicFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void AtomicFile::check(bool succeeded) const {
  if (!succeeded) throw IoError("write", name_, errno);
}

void AtomicFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count =
        platform::uninterrupted([&] { return ::write(descriptor_, bytes.data(), bytes.size()); });
    check(count >= 0);
    bytes.remove_prefix(count);
  }
}

void AtomicFile::commit() {
  check(temporary_.empty() || fsync(descriptor_) == 0);
  check(!nameless_ || platform::give_name(descriptor_, temporary_));
  check(close(std::exchange(descriptor_, -1)) == 0);
  check(temporary_.empty() || std::rename(temporary_.c_str(), target_.c_str()) == 0);
  temporary_.clear();
}

void write_file(const fs::path& path, std::string_view bytes) {
  AtomicFile file(path);
  file.write(bytes);
  file.commit();
}

void check_writable(const fs::path& path) {
  // Opening and closing a pipe would end its reader's input.
  if (std::error_code ignored; !fs::is_fifo(path, ignored)) {
    const AtomicFile probe(path);
  }
}

}  // namespace suitei::io
