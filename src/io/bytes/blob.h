#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

namespace suitei::io {

/// The whole of a file as immutable bytes, aligned to 8 at least. Copies share them.
class Blob {
 public:
  /// Reads a file, gzipped or not, or a pipe ("-").
  [[nodiscard]] static Blob open(const std::filesystem::path& path);
  /// Maps a file, so that it opens at once and processes share its pages. Writing over the file
  /// then changes the bytes.
  [[nodiscard]] static Blob map(const std::filesystem::path& path);
  [[nodiscard]] static Blob hold(std::string bytes, std::string name);

  /// Some of its own bytes, which must start aligned as the caller needs them.
  [[nodiscard]] Blob part(std::string_view bytes) const {
    Blob part = *this;
    part.bytes_ = bytes;
    return part;
  }

  [[nodiscard]] std::string_view bytes() const { return bytes_; }
  /// The name to give in messages.
  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  std::shared_ptr<const void> owner_;
  std::string_view bytes_;
  std::string name_;
};

}  // namespace suitei::io
