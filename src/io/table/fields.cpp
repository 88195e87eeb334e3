#include "io/table/fields.h"

#include <algorithm>

#include "io/table/cells.h"
#include "suitei/limits.h"

namespace suitei::io {

void FieldCursor::read_record(std::vector<std::string_view>& fields) {
  fields.clear();
  fault_ = Fault::none;
  for (bool more = true; more;) {
    const std::string_view field = trims_ ? trim_cell(read_field()) : read_field();
    // One field past the limit is enough for the caller to refuse the record.
    if (fields.size() <= limits::table_columns) fields.push_back(field);
    const char* const boundary = at_;
    if (separator_ == ' ') skip_blanks();
    more = *at_ != '\n';
    if (!more || at_ == boundary) ++at_;
  }
}

std::string_view FieldCursor::read_field() {
  const char* start = at_;
  skip_blanks();
  if (*at_ == '"') return read_quoted();
  if (separator_ == ' ') start = at_;
  while (!at_boundary()) ++at_;
  return {start, at_};
}

std::string_view FieldCursor::read_quoted() {
  const char* const start = at_ + 1;
  const char* close = std::find(start, end_, '"');
  std::string* unescaped = nullptr;
  const char* piece = start;
  while (close != end_ && close[1] == '"') {
    if (unescaped == nullptr) unescaped = &storage_->emplace_back();
    unescaped->append(piece, close + 1);
    piece = close + 2;
    close = std::find(piece, end_, '"');
  }
  if (close == end_) {
    fault_ = Fault::open_quote;
    at_ = end_ - 1;
    return {start, at_};
  }
  at_ = close + 1;
  if (separator_ != ' ') skip_blanks();
  if (!at_boundary()) fault_ = Fault::text_after_quote;
  while (!at_boundary()) ++at_;
  if (unescaped == nullptr) return {start, close};
  return unescaped->append(piece, close);
}

void FieldCursor::skip_blanks() {
  while (*at_ == ' ' || (*at_ == '\t' && separator_ != '\t')) ++at_;
}

bool FieldCursor::at_boundary() const {
  return *at_ == '\n' || *at_ == separator_ || (separator_ == ' ' && *at_ == '\t');
}

}  // namespace suitei::io
