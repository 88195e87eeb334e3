#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace suitei::io {

/// Walks over delimited text that ends in "\n". A quote is special only at the start of a field,
/// and a space as the separator stands for any run of spaces and tabs.
class FieldCursor {
 public:
  enum class Fault : std::uint8_t { none, open_quote, text_after_quote };

  /// Fields that had to be unescaped are kept in `storage`.
  FieldCursor(std::string_view text, char separator, std::deque<std::string>& storage)
      : at_(text.data()), end_(at_ + text.size()), separator_(separator), storage_(&storage) {}

  [[nodiscard]] bool done() const { return at_ == end_; }
  [[nodiscard]] const char* position() const { return at_; }
  void move_to(const char* position) { at_ = position; }

  /// The trimmed and unquoted fields of the next record.
  void read_record(std::vector<std::string_view>& fields);

  /// From now on, fields keep the spaces at their ends.
  void keep_spaces() { trims_ = false; }

  /// Of the last record.
  [[nodiscard]] Fault fault() const { return fault_; }

 private:
  std::string_view read_field();
  std::string_view read_quoted();
  void skip_blanks();
  [[nodiscard]] bool at_boundary() const;

  const char* at_;
  const char* end_;
  char separator_;
  std::deque<std::string>* storage_;
  Fault fault_ = Fault::none;
  bool trims_ = true;
};

}  // namespace suitei::io
