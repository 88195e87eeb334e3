#include "io/bytes/blob.h"

#include <sys/mman.h>

#include <utility>

#include "io/bytes/byte_source.h"
#include "io/bytes/descriptor.h"

namespace suitei::io {

Blob Blob::open(const std::filesystem::path& path) {
  std::error_code not_regular;
  const std::size_t size = path == "-" ? 0 : std::filesystem::file_size(path, not_regular);
  if (!not_regular && size > 0) {
    const InputDescriptor file(path);
    void* memory = mmap(nullptr, size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, file.get(), 0);
    if (memory == MAP_FAILED) throw IoError("read", path.string(), errno);
    Blob blob;
    blob.owner_ = std::shared_ptr<void>(memory, [size](void* mapped) { munmap(mapped, size); });
    blob.bytes_ = {static_cast<const char*>(memory), size};
    blob.name_ = path.string();
    if (!blob.bytes_.starts_with("\x1f\x8b")) return blob;
  }
  return hold(read_all(*open_bytes(path)), display_name(path));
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
