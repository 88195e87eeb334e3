#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "suitei/crf/reader.h"
#include "suitei/error.h"

namespace suitei::crf {

/// Reads the non-blank lines of one format. Shared between threads.
class LineParser {
 public:
  virtual ~LineParser() = default;

  /// `line.excerpt` is the text, and `first` says that its sequence has no token yet.
  [[nodiscard]] virtual bool is_token(const Location& line, bool first) const = 0;

  virtual void add_token(const Location& line, Sequence& sequence) const = 0;

  /// A short cut for the line that `text` starts with. If that is plainly a token, it may add it,
  /// set `line.excerpt` and return true.
  [[nodiscard]] virtual bool add_plain_token(Location& /*line*/, std::string_view /*text*/,
                                             Sequence& /*sequence*/) const {
    return false;
  }

  /// Takes a line that is no token.
  virtual void add_other(const Location& /*line*/, Sequence& /*sequence*/) const {}

  /// The line that names the columns, if any. A repeat of it marks where two files were joined, and
  /// so ends a sequence.
  std::string header;
  std::uint64_t header_line = 0;
  /// Whether a line of one space is a token, and not blank.
  bool space_is_token = false;
};

/// The column of CoNLL-U that holds this field, counted from 0.
[[nodiscard]] constexpr std::size_t field_index(LabelField field) {
  return 3 + static_cast<std::size_t>(field);
}

using Fields = std::vector<std::string_view>;

// Both stop soon after limits::crf_columns.
/// Splits at each tab, drops empty fields from the end, and trims those that are not all spaces.
void split_at_tabs(std::string_view line, Fields& fields);
/// Splits at runs of spaces and tabs.
void split_at_spaces(std::string_view line, Fields& fields);

/// Gives the latest token the label or candidates written as `text`, or none if it is unknown.
void add_written_label(std::string_view text, const ReadOptions& options, const Location& line,
                       Sequence& sequence);

}  // namespace suitei::crf
