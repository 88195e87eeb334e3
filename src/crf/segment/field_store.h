#pragma once

#include <array>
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

/// What one store gave for a word and a label, in a few cache lines.
class alignas(64) RecentEntry {
 public:
  /// Returns false if it holds something else.
  bool append(std::uint64_t store, std::string_view word, std::string_view label,
              std::string& out) const {
    const std::string_view text(text_.data(), ends_[2]);
    if (store != store_ || text.substr(0, ends_[0]) != word ||
        text.substr(ends_[0], ends_[1] - ends_[0]) != label)
      return false;
    out += text.substr(ends_[1]);
    return true;
  }

  void keep(std::uint64_t store, std::string_view word, std::string_view label,
            std::string_view fields) {
    if (word.size() + label.size() + fields.size() > text_.size()) return;
    store_ = store;
    std::size_t end = 0;
    for (std::size_t i = 0; const std::string_view part : {word, label, fields})
      ends_.at(i++) = end += part.copy(text_.data() + end, part.size());
  }

 private:
  std::uint64_t store_ = 0;
  /// Where each of the three ends.
  std::array<std::uint8_t, 3> ends_ = {};
  std::array<char, 245> text_ = {};
};

}  // namespace suitei::crf
