#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "io/text/text_reader.h"

namespace suitei::crf {

struct JsonRecord {
  std::string text;
  std::uint64_t line = 0;
};

/// Finds the records of JSON Lines or of a JSON array as the text arrives, without parsing them. A
/// record is an object, or an array that starts with a string.
class JsonRecords {
 public:
  explicit JsonRecords(io::TextReader source) : source_(std::move(source)) {}

  /// Replaces `records` by at least one. Returns false at the end. Throws InputError.
  bool read(std::vector<JsonRecord>& records);

  [[nodiscard]] const std::string& file() const { return source_.name(); }

 private:
  void scan_between_records(std::string_view rest);
  /// Returns whether the record ends here.
  bool scan_in_record(char c);

  io::TextReader source_;
  io::TextBlock block_;
  JsonRecord open_;
  std::uint64_t line_ = 1;
  std::size_t depth_ = 0;
  bool in_string_ = false;
  bool escaped_ = false;
  bool in_list_ = false;
  /// After a bracket that may open a list of records, or a record.
  bool after_bracket_ = false;
};

}  // namespace suitei::crf
