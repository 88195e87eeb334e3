#include "support/files.h"

#include <cerrno>
#include <cstdlib>
#include <fstream>

#include "io/bytes/byte_source.h"

namespace suitei::test {

namespace fs = std::filesystem;

fs::path source_path(const fs::path& relative) { return fs::path(SUITEI_SOURCE_DIR) / relative; }

fs::path shared_data(const fs::path& relative) {
  const char* shared = std::getenv("SUITEI_SHARED");
  return (shared != nullptr ? fs::path(shared) : source_path("../shared")) / "data" / relative;
}

std::string read_file(const fs::path& path) { return io::read_all(*io::open_bytes(path)); }

ScratchDirectory::ScratchDirectory() {
  std::string name = fs::temp_directory_path() / "suitei-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw IoError("create", name, errno);
  path_ = name;
}

ScratchDirectory::~ScratchDirectory() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

fs::path ScratchDirectory::write(const std::string& name, std::string_view bytes) const {
  std::ofstream(path_ / name, std::ios::binary) << bytes;
  return path_ / name;
}

}  // namespace suitei::test
