#include "crf/formats/annotations/json_records.h"

#include <fmt/core.h>

#include <utility>

#include "io/text/scanning.h"
#include "suitei/error.h"
#include "suitei/limits.h"

namespace suitei::crf {

void JsonRecords::scan_between_records(std::string_view rest) {
  const char c = rest.front();
  if (is_space(c) || c == '\n') return;
  if (std::exchange(after_bracket_, false)) {
    if (c == '"') {
      open_ = {"[\"", line_};
      depth_ = 1;
      in_string_ = true;
      return;
    }
    in_list_ = true;
  }
  if (c == '{' || (c == '[' && in_list_)) {
    open_ = {{c}, line_};
    depth_ = 1;
  } else if (c == '[') {
    after_bracket_ = true;
  } else if (c == ']' && in_list_) {
    in_list_ = false;
  } else if (c != ',') {
    throw InputError({file(), line_, take_line(rest)}, "expected a JSON record",
                     R"(write each as {"text": "...", "spans": [...]}; for other files, name the )"
                     "--format");
  }
}

bool JsonRecords::scan_in_record(char c) {
  open_.text += c;
  if (in_string_) {
    if (c == '\n') {
      throw InputError({file(), line_}, "the line ends inside a string",
                       R"(close it, and write a line break as \n)");
    }
    in_string_ = escaped_ || c != '"';
    escaped_ = !escaped_ && c == '\\';
    return false;
  }
  in_string_ = c == '"';
  if ((c == '{' || c == '[') && ++depth_ > limits::json_depth) {
    throw InputError({file(), open_.line},
                     fmt::format("the record nests more than {} deep", limits::json_depth),
                     "check that it closes each bracket");
  }
  return (c == '}' || c == ']') && --depth_ == 0;
}

bool JsonRecords::read(std::vector<JsonRecord>& records) {
  records.clear();
  while (records.empty() && source_.read(block_)) {
    for (std::string_view rest = block_.text; !rest.empty(); rest.remove_prefix(1)) {
      if (depth_ == 0) {
        scan_between_records(rest);
      } else if (scan_in_record(rest.front())) {
        records.push_back(std::exchange(open_, {}));
      }
      line_ += rest.front() == '\n' ? 1 : 0;
    }
    if (open_.text.size() > limits::document_bytes) {
      throw InputError({file(), open_.line}, fmt::format("the record is larger than {} MiB",
                                                         limits::document_bytes >> 20U));
    }
  }
  if (records.empty() && (depth_ > 0 || in_list_ || after_bracket_)) {
    throw InputError({file(), depth_ > 0 ? open_.line : line_ - 1},
                     depth_ > 0 ? "this record is never closed" : "the list is never closed",
                     "the file may have been cut short");
  }
  return !records.empty();
}

}  // namespace suitei::crf
