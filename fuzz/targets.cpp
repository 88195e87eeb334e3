#include "targets.h"

#include <sys/mman.h>
#include <unistd.h>
#include <xxhash.h>
#include <zlib.h>

#include <cstdint>
#include <cstring>
#include <fstream>
#include <iterator>
#include <stdexcept>

namespace suitei::fuzz {

std::vector<Target> all_targets() {
  std::vector<Target> targets = crf_targets();
  for (const Target& target : text_targets()) targets.push_back(target);
  for (const Target& target : regression_targets()) targets.push_back(target);
  for (const Target& target : mecab_targets()) targets.push_back(target);
  for (const Target& target : segment_targets()) targets.push_back(target);
  return targets;
}

void expect(bool holds, const char* claim) {
  if (!holds) throw std::logic_error(std::string("expected that ") + claim);
}

std::size_t take_choice(std::string_view& input, std::size_t count) {
  if (input.empty()) return 0;
  const auto byte = static_cast<unsigned char>(input.front());
  input.remove_prefix(1);
  return byte % count;
}

std::string with_checksum(std::string_view bytes) {
  std::string result(bytes);
  if (result.size() < sizeof(std::uint64_t)) return result;
  const std::size_t checked = result.size() - sizeof(std::uint64_t);
  const std::uint64_t checksum = XXH3_64bits(result.data(), checked);
  std::memcpy(result.data() + checked, &checksum, sizeof checksum);
  return result;
}

std::filesystem::path as_file(std::string_view bytes) {
  static const int file = memfd_create("input", 0);
  expect(
      ftruncate(file, 0) == 0 && pwrite(file, bytes.data(), bytes.size(), 0) == std::ssize(bytes),
      "the input can be written");
  return "/proc/self/fd/" + std::to_string(file);
}

std::string gzip(std::string_view bytes) {
  const std::filesystem::path path = as_file("");
  gzFile file = gzopen(path.c_str(), "wb");
  gzfwrite(bytes.data(), 1, bytes.size(), file);
  gzclose(file);
  return read_file(path);
}

std::string read_file(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

}  // namespace suitei::fuzz
