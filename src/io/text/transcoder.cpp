#include "io/text/transcoder.h"

#include <fmt/core.h>
#include <iconv.h>

#include <cerrno>
#include <cstdint>
#include <cstring>
#include <utility>
#include <vector>

#include "base/text.h"
#include "suitei/error.h"

namespace suitei::io {
namespace {

class Transcoder final : public ByteSource {
 public:
  Transcoder(std::unique_ptr<ByteSource> source, const std::string& encoding)
      : source_(std::move(source)), converter_(iconv_open("UTF-8", encoding.c_str())) {
    if (reinterpret_cast<std::intptr_t>(converter_) == -1) {
      throw InvalidArgument(fmt::format("unknown encoding '{}'", printable(encoding)),
                            "common ones are UTF-8, CP932, EUC-JP, UTF-16 and CP1252");
    }
  }
  ~Transcoder() override { iconv_close(converter_); }
  Transcoder(const Transcoder&) = delete;
  Transcoder& operator=(const Transcoder&) = delete;

  std::size_t read(std::span<char> buffer) override {
    while (position_ == output_.size() && !ended_) convert_more();
    const std::size_t count = output_.copy(buffer.data(), buffer.size(), position_);
    position_ += count;
    return count;
  }

 private:
  void convert_more() {
    const std::size_t count = source_->read(std::span(input_).subspan(unconverted_));
    unconverted_ += count;
    output_.resize(4 * unconverted_);
    position_ = 0;
    char* in = input_.data();
    char* out = output_.data();
    std::size_t room = output_.size();
    const bool invalid =
        iconv(converter_, &in, &unconverted_, &out, &room) == SIZE_MAX && errno == EILSEQ;
    output_.resize(output_.size() - room);
    std::memmove(input_.data(), in, unconverted_);
    ended_ = invalid || count == 0;
    if (ended_ && unconverted_ > 0) output_ += '\xFF';
  }

  std::unique_ptr<ByteSource> source_;
  iconv_t converter_;
  std::vector<char> input_ = std::vector<char>(1U << 18U);
  std::size_t unconverted_ = 0;
  std::string output_;
  std::size_t position_ = 0;
  bool ended_ = false;
};

}  // namespace

std::unique_ptr<ByteSource> to_utf8(std::unique_ptr<ByteSource> source,
                                    const std::string& encoding) {
  return std::make_unique<Transcoder>(std::move(source), encoding);
}

}  // namespace suitei::io
