#include "io/bytes/byte_source.h"

#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <new>
#include <utility>
#include <vector>

#include "base/platform.h"
#include "io/bytes/descriptor.h"
#include "suitei/error.h"
#include "suitei/limits.h"

namespace suitei::io {
namespace {

class MemorySource final : public ByteSource {
 public:
  explicit MemorySource(std::string bytes) : bytes_(std::move(bytes)) {}

  std::size_t read(std::span<char> buffer) override {
    const std::size_t count = bytes_.copy(buffer.data(), buffer.size(), position_);
    position_ += count;
    return count;
  }

 private:
  std::string bytes_;
  std::size_t position_ = 0;
};

// gzread() would do for files, but on a pipe it waits for a full buffer, which stalls a program
// that sends one sentence and waits for its labels.
class FileSource final : public ByteSource {
 public:
  explicit FileSource(const std::filesystem::path& path) : name_(display_name(path)), file_(path) {
    std::array<char, 2> magic{};
    std::size_t count = 0;
    while (count < magic.size() && read_file(std::span(magic).subspan(count, 1)) == 1) ++count;
    peeked_.assign(magic.data(), count);
  }

  [[nodiscard]] bool is_gzip() const { return peeked_ == "\x1f\x8b"; }

  std::size_t read(std::span<char> buffer) override {
    if (peeked_.empty()) return read_file(buffer);
    const std::size_t count = peeked_.copy(buffer.data(), buffer.size());
    peeked_.erase(0, count);
    return count;
  }

 private:
  std::size_t read_file(std::span<char> buffer) {
    const ssize_t count =
        platform::uninterrupted([&] { return ::read(file_.get(), buffer.data(), buffer.size()); });
    if (count < 0) throw IoError("read", name_, errno);
    return count;
  }

  std::string name_;
  InputDescriptor file_;
  std::string peeked_;
};

class GzipSource final : public ByteSource {
 public:
  GzipSource(std::unique_ptr<ByteSource> compressed, std::string name)
      : compressed_(std::move(compressed)), name_(std::move(name)) {
    if (inflateInit2(&stream_, MAX_WBITS + 16) != Z_OK) throw std::bad_alloc();
  }
  ~GzipSource() override { inflateEnd(&stream_); }
  GzipSource(const GzipSource&) = delete;
  GzipSource& operator=(const GzipSource&) = delete;

  std::size_t read(std::span<char> buffer) override {
    const auto capacity = static_cast<uInt>(std::min<std::size_t>(buffer.size(), 1U << 30U));
    stream_.next_out = reinterpret_cast<Bytef*>(buffer.data());
    stream_.avail_out = capacity;
    while (stream_.avail_out == capacity && has_input()) {
      // Tapes and some archivers pad the end with zeros.
      if (!inside_member_ && *stream_.next_in == 0) {
        ++stream_.next_in;
        --stream_.avail_in;
        continue;
      }
      const int status = inflate(&stream_, Z_NO_FLUSH);
      if (status != Z_OK && status != Z_STREAM_END) {
        throw InputError({name_}, "the gzip data is damaged");
      }
      inside_member_ = status == Z_OK;
      if (!inside_member_) inflateReset(&stream_);
    }
    bytes_out_ += capacity - stream_.avail_out;
    if (bytes_out_ > std::max(limits::expanded_bytes, limits::expansion_ratio * bytes_in_)) {
      throw InputError({name_},
                       fmt::format("the gzip data expands to more than {} times its size",
                                   limits::expansion_ratio),
                       "if it really is that repetitive, decompress it first");
    }
    return capacity - stream_.avail_out;
  }

 private:
  bool has_input() {
    if (stream_.avail_in > 0) return true;
    stream_.next_in = reinterpret_cast<Bytef*>(input_.data());
    stream_.avail_in = compressed_->read(input_);
    bytes_in_ += stream_.avail_in;
    if (stream_.avail_in == 0 && inside_member_) {
      throw InputError({name_}, "the gzip data ends early", "the file was cut short; get it again");
    }
    return stream_.avail_in > 0;
  }

  std::unique_ptr<ByteSource> compressed_;
  std::string name_;
  z_stream stream_{};
  std::vector<char> input_ = std::vector<char>(1U << 16U);
  bool inside_member_ = false;
  std::uint64_t bytes_in_ = 0;
  std::uint64_t bytes_out_ = 0;
};

}  // namespace

std::string display_name(const std::filesystem::path& path) {
  return path == "-" ? "standard input" : path.string();
}

std::unique_ptr<ByteSource> open_bytes(const std::filesystem::path& path) {
  auto file = std::make_unique<FileSource>(path);
  if (!file->is_gzip()) return file;
  return gunzip(std::move(file), display_name(path));
}

std::unique_ptr<ByteSource> gunzip(std::unique_ptr<ByteSource> compressed, std::string name) {
  return std::make_unique<GzipSource>(std::move(compressed), std::move(name));
}

std::unique_ptr<ByteSource> bytes_in_memory(std::string bytes) {
  return std::make_unique<MemorySource>(std::move(bytes));
}

std::string read_all(ByteSource& source) {
  std::string bytes;
  std::vector<char> buffer(1U << 16U);
  while (const std::size_t count = source.read(buffer)) bytes.append(buffer.data(), count);
  return bytes;
}

}  // namespace suitei::io
