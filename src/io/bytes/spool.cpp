#include "io/bytes/spool.h"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <string>

#include "base/platform.h"
#include "suitei/error.h"

namespace suitei::io {
namespace {

/// /tmp is often memory, which would defeat the purpose.
std::filesystem::path spool_folder() {
  const char* given = std::getenv("TMPDIR");
  return given != nullptr && *given != '\0' ? given : "/var/tmp";
}

}  // namespace

Spool::Spool() : folder_(spool_folder()), descriptor_(platform::open_nameless(folder_)) {
  if (descriptor_ >= 0) return;
  std::string name = folder_ / ".suitei-XXXXXX";
  descriptor_ = mkstemp(name.data());
  check(descriptor_ >= 0, "write");
  unlink(name.c_str());
}

Spool::~Spool() { close(descriptor_); }

void Spool::check(bool succeeded, const char* action) const {
  if (succeeded) return;
  const int code = errno;
  throw IoError(action, "a temporary file in " + folder_.string() + " (TMPDIR chooses the folder)",
                code);
}

void Spool::put(std::span<const std::byte> bytes, std::uint64_t& place) const {
  for (ssize_t count = 0; !bytes.empty(); place += count, bytes = bytes.subspan(count)) {
    count = platform::uninterrupted(
        [&] { return pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(place)); });
    check(count > 0, "write");
  }
}

void Spool::get(std::span<std::byte> bytes, std::uint64_t& place) const {
  for (ssize_t count = 0; !bytes.empty(); place += count, bytes = bytes.subspan(count)) {
    count = platform::uninterrupted(
        [&] { return pread(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(place)); });
    check(count > 0, "read");
  }
}

}  // namespace suitei::io
