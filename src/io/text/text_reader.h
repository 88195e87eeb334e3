#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "io/bytes/byte_source.h"

namespace suitei::io {

/// Whole lines of UTF-8, each ended by "\n".
struct TextBlock {
  std::string text;
  std::uint64_t first_line = 1;
};

/// Reads text as people save it: gzip or not, with or without a byte-order mark or a final line
/// end, and with LF, CRLF, CR or CR CR LF line ends. Throws InputError, naming the line, for bytes
/// that are not in the encoding and for a line past limits::line_bytes.
class TextReader {
 public:
  /// `encoding` is a name that iconv knows; empty means UTF-8, and "bytes" means no check at all.
  explicit TextReader(const std::filesystem::path& path, std::string_view encoding = {});
  TextReader(std::unique_ptr<ByteSource> source, std::string name, std::string_view encoding = {});

  /// Reads about `bytes`, or less if a pipe has no more ready. Returns false at the end.
  bool read(TextBlock& block, std::size_t bytes = std::size_t{1} << 20U);

  /// All the remaining lines.
  [[nodiscard]] std::string read_rest();

  /// Bytes that are not in the encoding are then passed on, until check() is called on their lines.
  void leave_checks_to_caller() { checks_ = false; }
  void check(std::string_view lines, std::uint64_t first_line) const;

  /// The name to give in messages.
  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  bool append_bytes(std::string& text, std::size_t bytes);
  void unify_line_ends(std::string& text, std::size_t from);

  std::unique_ptr<ByteSource> source_;
  std::string name_;
  std::string encoding_;
  std::string unfinished_line_;
  std::uint64_t next_line_ = 1;
  /// How many CRs came last. The first has ended a line; the others do unless LF follows.
  std::size_t carriage_returns_ = 0;
  bool checks_ = true;
};

}  // namespace suitei::io
