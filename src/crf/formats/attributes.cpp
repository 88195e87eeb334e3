// CRFsuite's data format: a label, then `name` or `name:value`, between tabs.

#include <fmt/core.h>

#include <bit>
#include <cmath>
#include <cstring>
#include <string>

#include "base/text.h"
#include "crf/formats/format.h"
#include "io/text/scanning.h"

namespace suitei::crf {
namespace {

constexpr std::string_view escape_hint = "write a colon inside a name as \\:";

struct WrittenAttribute {
  std::string_view name;
  std::string_view value;
};

/// Sets the top bit of the first byte of `word` that equals `byte`, and of no earlier one.
constexpr std::uint64_t mark_byte(std::uint64_t word, char byte) {
  constexpr std::uint64_t ones = 0x0101010101010101;
  word ^= ones * byte;
  return (word - ones) & ~word & ones << 7U;
}

/// Walks through the fields of a line, eight bytes at a time.
class AttributeScanner {
 public:
  /// `scratch` gets a copy of the line, ended by a tab and padded, and then the unescaped field.
  AttributeScanner(std::string_view line, std::string& scratch) {
    const std::size_t padded = line.size() + 2 * sizeof(std::uint64_t);
    if (scratch.size() < 2 * padded) scratch.resize(2 * padded);
    scratch[line.copy(scratch.data(), line.size())] = '\t';
    at_ = scratch.data();
    end_ = at_ + line.size();
    unescaped_ = scratch.data() + padded;
  }

  /// `field` is valid until the next call.
  bool next(WrittenAttribute& field) {
    while (at_ != end_ && *at_ == '\t') ++at_;
    if (at_ == end_) return false;
    field.name = unescape_into(unescaped_);
    field.value = {};
    if (*at_ == ':') {
      ++at_;
      field.value = unescape_into(unescaped_ + field.name.size());
    }
    return true;
  }

 private:
  /// Reads up to a tab or an unescaped colon.
  std::string_view unescape_into(char* const begin) {
    static_assert(std::endian::native == std::endian::little);
    char* out = begin;
    const char* at = at_;
    while (true) {
      std::uint64_t word = 0;
      std::memcpy(&word, at, sizeof word);
      std::memcpy(out, &word, sizeof word);
      const std::uint64_t marks =
          mark_byte(word, '\t') | mark_byte(word, ':') | mark_byte(word, '\\');
      if (marks == 0) {
        at += sizeof word;
        out += sizeof word;
        continue;
      }
      at += std::countr_zero(marks) / 8;
      out += std::countr_zero(marks) / 8;
      if (*at != '\\') break;
      if (at[1] == ':' || at[1] == '\\') ++at;
      *out++ = *at++;
    }
    at_ = at;
    return {begin, out};
  }

  const char* at_;
  const char* end_;
  char* unescaped_;
};

/// As in CRFsuite, the longest numeric prefix counts, and a value without one is 0.
double attribute_value(const WrittenAttribute& field, const Location& line) {
  std::string_view rest = field.value;
  const std::optional<double> value = take_number(rest);
  if (value && !std::isfinite(*value)) {
    throw InputError(line,
                     fmt::format("the value '{}' of attribute '{}' is not a finite number",
                                 printable(field.value), printable(field.name)),
                     escape_hint);
  }
  if (value && take(rest, ",") && take_count(rest) && rest.empty()) {
    throw InputError(line,
                     fmt::format("the value '{}' of attribute '{}' has a comma",
                                 printable(field.value), printable(field.name)),
                     fmt::format("use a decimal point, or {}", escape_hint));
  }
  return value.value_or(0);
}

class AttributeParser final : public LineParser {
 public:
  explicit AttributeParser(const ReadOptions& options) : options_(options) {}

  [[nodiscard]] bool is_token(const Location& line, bool /*first*/) const override {
    const std::string_view text = trim_start(line.excerpt);
    return !text.starts_with('@') || (!options_.labelled && !text.starts_with(weight_mark));
  }

  void add_token(const Location& line, Sequence& sequence) const override {
    thread_local std::string scratch;
    AttributeScanner scanner(line.excerpt, scratch);
    WrittenAttribute field;
    scanner.next(field);
    add_written_label(field.name, options_, line, sequence.add_token());
    while (scanner.next(field)) {
      sequence.add_attribute(field.name, field.value.empty() ? 1 : attribute_value(field, line));
    }
  }

  void add_other(const Location& line, Sequence& sequence) const override {
    std::string_view text = trim_start(trim_end(line.excerpt));
    if (!take(text, weight_mark)) {
      throw InputError(line, "a line that starts with @ must be @weight:NUMBER");
    }
    const std::optional<double> weight = take_number(text);
    if (!weight || !text.empty() || !std::isfinite(*weight) || *weight < 0) {
      throw InputError(line, "a sequence's weight must be a finite number, and not negative");
    }
    sequence.set_weight(*weight);
  }

 private:
  static constexpr std::string_view weight_mark = "@weight:";

  const ReadOptions& options_;
};

std::unique_ptr<LineParser> attribute_parser(const FileStart& start, const ReadOptions& options) {
  // Without tabs, every line would be one long label.
  std::string_view text = start.text;
  std::optional<Location> spaced;
  bool complete = start.final;
  for (std::uint64_t number = 1; !text.empty(); ++number) {
    const std::string_view line = trim_start(trim_end(take_line(text)));
    if (contains(line, '\t')) return std::make_unique<AttributeParser>(options);
    const bool separated = line.find_first_of(" ,;") != std::string_view::npos && line.size() > 2;
    if (!spaced && separated) spaced = {start.file, number, line};
    complete = complete || line.empty();
  }
  if (!complete) return nullptr;
  if (!spaced) return std::make_unique<AttributeParser>(options);
  throw InputError(*spaced, "found no tab between the label and its attributes",
                   "separate the fields of a CRFsuite file with tabs");
}

}  // namespace

extern const FormatTraits attribute_format{
    .name = "crfsuite", .parser = attribute_parser, .ready_made = true};

}  // namespace suitei::crf
