#include "io/bytes/blob.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include <utility>

#include "base/memory.h"
#include "base/platform.h"
#include "io/bytes/byte_source.h"
#include "io/bytes/descriptor.h"

namespace suitei::io {

Blob Blob::open(const std::filesystem::path& path) {
  std::error_code not_regular;
  const std::size_t size = path == "-" ? 0 : std::filesystem::file_size(path, not_regular);
  if (!not_regular && size > 0) {
    // Not mapped: `cp` over a mapped file would change a model under its user, or end the process.
    const InputDescriptor file(path);
    const auto memory = std::make_shared<Buffer<char>>(size);
    std::size_t filled = 0;
    for (ssize_t count = 1; count > 0 && filled < size; filled += count) {
      count = platform::uninterrupted(
          [&] { return read(file.get(), memory->data() + filled, size - filled); });
      if (count < 0) throw IoError("read", path.string(), errno);
    }
    Blob blob;
    blob.owner_ = memory;
    blob.bytes_ = {memory->data(), filled};
    blob.name_ = path.string();
    if (!blob.bytes_.starts_with("\x1f\x8b")) return blob;
  }
  return hold(read_all(*open_bytes(path)), display_name(path));
}

Blob Blob::map(const std::filesystem::path& path) {
  const InputDescriptor file(path);
  struct stat status{};
  if (fstat(file.get(), &status) != 0 || status.st_size == 0) return hold({}, path.string());
  const auto size = static_cast<std::size_t>(status.st_size);
  void* const memory = mmap(nullptr, size, PROT_READ, MAP_SHARED, file.get(), 0);
  if (memory == MAP_FAILED) throw IoError("read", path.string(), errno);
  Blob blob;
  blob.owner_ = std::shared_ptr<void>(memory, [size](void* start) { munmap(start, size); });
  blob.bytes_ = {static_cast<const char*>(memory), size};
  blob.name_ = path.string();
  return blob;
}

Blob Blob::hold(std::string bytes, std::string name) {
  const auto owner = std::make_shared<const std::string>(std::move(bytes));
  Blob blob;
  blob.owner_ = owner;
  blob.bytes_ = *owner;
  blob.name_ = std::move(name);
  return blob;
}

}  // namespace suitei::io
