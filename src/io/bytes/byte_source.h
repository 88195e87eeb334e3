#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <string>

namespace suitei::io {

/// A stream of bytes, read once from start to end.
class ByteSource {
 public:
  virtual ~ByteSource() = default;

  /// Reads what is ready, waiting for at least one byte. Returns 0 at the end.
  virtual std::size_t read(std::span<char> buffer) = 0;
};

/// How messages name `path`; "-" is "standard input".
[[nodiscard]] std::string display_name(const std::filesystem::path& path);

/// Opens a file, or standard input for "-", decompressing it if it is gzip.
[[nodiscard]] std::unique_ptr<ByteSource> open_bytes(const std::filesystem::path& path);

[[nodiscard]] std::unique_ptr<ByteSource> bytes_in_memory(std::string bytes);

[[nodiscard]] std::unique_ptr<ByteSource> gunzip(std::unique_ptr<ByteSource> compressed,
                                                 std::string name);

[[nodiscard]] std::string read_all(ByteSource& source);

}  // namespace suitei::io
