#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/string_table.h"

/// The fields of a dictionary's entries, in one array of bytes. Each distinct text is there once,
/// as its size and bytes. A word's entries are a count and, for each, a count and the places of its
/// texts. The first text holds the first four fields, which mostly come together. Numbers are
/// varints.
namespace suitei::crf {

class FieldWriter {
 public:
  /// Returns the entry's number.
  std::uint32_t add_entry(std::span<const std::string_view> fields);
  /// Returns the place of a word with these entries, which is never 0.
  std::uint32_t add_word(std::span<const std::uint32_t> entries);

  [[nodiscard]] const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_ = std::string(1, '\0');
  StringTable texts_;
  std::vector<std::uint32_t> places_;
  /// Each entry as add_word() will copy it.
  std::string entries_;
  std::vector<std::size_t> entry_starts_ = {0};
};

/// Appends the fields of the first entry of the word at `place` that has this label, if any has.
bool append_fields(std::string_view store, std::size_t place, std::string_view label,
                   std::string& out);

}  // namespace suitei::crf
