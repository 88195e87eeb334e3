#include "io/text/text_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/interrupt.h"
#include "base/text.h"
#include "io/bytes/signature.h"
#include "io/text/encoding_error.h"
#include "io/text/scanning.h"
#include "io/text/transcoder.h"
#include "suitei/error.h"
#include "suitei/limits.h"

namespace suitei::io {
namespace {

/// Counting a block in one byte lets the loop vectorise well.
std::uint64_t count_lines(std::string_view text) {
  constexpr std::size_t block = 240;
  std::uint64_t lines = 0;
  for (std::size_t done = 0; done < text.size(); done += block) {
    std::uint8_t some = 0;
    for (const char c : text.substr(done, block)) some += c == '\n' ? 1 : 0;
    lines += some;
  }
  return lines;
}

}  // namespace

TextReader::TextReader(const std::filesystem::path& path, std::string_view encoding)
    : TextReader(open_bytes(path), display_name(path), encoding) {}

TextReader::TextReader(std::unique_ptr<ByteSource> source, std::string name,
                       std::string_view encoding)
    : source_(std::move(source)),
      name_(std::move(name)),
      encoding_(encoding.empty() ? "UTF-8" : encoding) {
  const std::string lower = ascii_lower(encoding_);
  if (lower == "bytes") {
    encoding_.clear();
  } else if (lower != "utf-8" && lower != "utf8") {
    source_ = to_utf8(std::move(source_), encoding_);
  }
}

bool TextReader::read(TextBlock& block, std::size_t bytes) {
  InterruptScope::poll();
  std::string& text = block.text;
  text = unfinished_line_;
  block.first_line = next_line_;
  std::size_t searched = text.size();
  while (append_bytes(text, bytes) && text.find('\n', searched) == std::string::npos) {
    searched = text.size();
    if (searched > limits::line_bytes) {
      throw InputError({name_, next_line_},
                       fmt::format("the line is longer than {} MiB", limits::line_bytes >> 20U),
                       "check that this is a text file with line ends");
    }
  }
  const std::size_t whole_lines = text.rfind('\n') + 1;
  unfinished_line_.assign(text, whole_lines);
  text.resize(whole_lines);
  if (next_line_ == 1 && text.starts_with(byte_order_mark)) text.erase(0, byte_order_mark.size());
  if (checks_) check(text, block.first_line);
  next_line_ += count_lines(text);
  return !text.empty();
}

std::string TextReader::read_rest() {
  std::string text;
  for (TextBlock block; read(block, std::size_t{1} << 16U);) text += block.text;
  return text;
}

bool TextReader::append_bytes(std::string& text, std::size_t bytes) {
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
  // Short reads, as from a pipe, let small inputs cross the ends of blocks.
  bytes = std::min<std::size_t>(bytes, 128);
#endif
  const std::size_t old_size = text.size();
  std::size_t count = 0;
  if (source_) {
    text.resize(old_size + bytes);
    count = source_->read(std::span(text).subspan(old_size));
    text.resize(old_size + count);
  }
  if (count == 0) {
    source_.reset();
    if (!text.empty()) text += '\n';
    return false;
  }
  unify_line_ends(text, old_size);
  return true;
}

void TextReader::unify_line_ends(std::string& text, std::size_t from) {
  if (carriage_returns_ == 0 && text.find('\r', from) == std::string::npos) return;
  // Room for the line ends that are owed, so that writing never overtakes reading.
  text.insert(from, carriage_returns_, '\0');
  std::size_t kept = from;
  for (const char c : std::string_view(text).substr(from + carriage_returns_)) {
    if (c == '\r') {
      if (carriage_returns_++ == 0) text[kept++] = '\n';
    } else if (carriage_returns_ == 0) {
      text[kept++] = c;
    } else if (const std::size_t lines = std::exchange(carriage_returns_, 0); c != '\n') {
      for (std::size_t line = 1; line < lines; ++line) text[kept++] = '\n';
      text[kept++] = c;
    }
  }
  text.resize(kept);
}

void TextReader::check(std::string_view lines, std::uint64_t first_line) const {
  if (encoding_.empty()) return;
  // NUL is valid UTF-8, but in a text file it means UTF-16 or binary data.
  const std::size_t fault = std::min(valid_utf8_prefix(lines), lines.find('\0'));
  if (fault == lines.size()) return;
  if (first_line == 1) refuse_known_binary(std::string(lines) + unfinished_line_, name_);
  const Location where{name_, first_line + count_lines(lines.substr(0, fault))};
  if (lines[fault] == '\0') {
    throw EncodingError(where, "the text has a NUL character",
                        "remove it; if the file is UTF-16, name that with --encoding");
  }
  throw EncodingError(
      where, fmt::format("the text is not valid {}", encoding_),
      "name the file's encoding with --encoding, such as CP932 (Japanese Windows), "
      "EUC-JP, UTF-16 or CP1252; if it mixes several, --encoding bytes takes it as it is");
}

}  // namespace suitei::io
