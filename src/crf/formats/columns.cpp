#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <string>

#include "crf/features/rules.h"
#include "crf/formats/column_layout.h"
#include "crf/formats/format.h"
#include "crf/review/familiarity.h"
#include "io/text/scanning.h"
#include "suitei/limits.h"

namespace suitei::crf {
namespace {

std::string count_columns(std::size_t count) {
  if (count > limits::crf_columns + 2) return fmt::format("over {} columns", limits::crf_columns);
  return fmt::format("{} column{}", count, count == 1 ? "" : "s");
}

/// The built-in features use every column that they were trained with.
std::size_t columns_needed(const Model& model) {
  const FeatureTemplate& features = model.feature_template();
  return features.syntax() == FeatureTemplate::Syntax::builtin ? model.columns()
                                                               : features.columns();
}

/// Undoes a spreadsheet's quoting. Unless it quotes `every_field`, it quotes only those that hold a
/// comma or a quote, so "word" keeps its quotes. The result may lie in `scratch`.
std::string_view unquoted(std::string_view field, bool every_field, std::string& scratch) {
  if (!is_quoted(field)) return field;
  std::string_view inner = field.substr(1, field.size() - 2);
  if (!every_field && !contains(inner, '"') && !contains(inner, ',')) return field;
  scratch.clear();
  while (contains(inner, '"')) {
    scratch.append(take_until(inner, '"')) += '"';
    if (!take(inner, "\"")) return field;
  }
  return scratch += inner;
}

/// The first byte from `at` on that is a control, a space, ! or ", or `end` if there is none before
/// the last eight.
const char* find_low_byte(const char* at, const char* end) {
  constexpr std::uint64_t ones = 0x0101010101010101;
  for (std::uint64_t bytes = 0; end - at >= 8; at += 8) {
    std::memcpy(&bytes, at, 8);
    // The first byte below '#' is the first that borrows in the subtraction.
    if (const std::uint64_t low = (bytes - '#' * ones) & ~bytes & 0x80 * ones; low != 0)
      return at + std::countr_zero(low) / 8;
  }
  return end;
}

class ColumnParser final : public LineParser {
 public:
  ColumnParser(const ColumnLayout& layout, const ReadOptions& options)
      : layout_(layout), options_(options) {
    const std::size_t width =
        layout.width - (options.allowed_column ? 1 : 0) - (layout.placeholders ? 2 : 0);
    any_width_ =
        options.model && options.model->feature_template().rules().columns_are_attributes();
    const bool fixed = options.model && !any_width_;
    has_label_ = options.labelled || (fixed && width > options.model->columns());
    if (layout.lines > 0) check_width(width);
    if (fixed) observations_ = options.model->columns();
    header = trim_end(layout.header.excerpt);
    header_line = layout.header.line;
    space_is_token =
        layout.width == 1 && reads_words_alone(options) &&
        count_known_attributes(*options.model, " ") > count_known_attributes(*options.model, "\t");
    if (!any_width_ && !options.allowed_column && !layout.placeholders && header.empty() &&
        layout.width <= most_plain_fields) {
      plain_separator_ = layout.tabs ? '\t' : ' ';
    }
    layout_.example.excerpt = layout_.header.excerpt = {};
  }

  [[nodiscard]] bool is_token(const Location& line, bool first) const override {
    const std::string_view text = line.excerpt;
    if (is_document_start(text) || line.line == header_line) return false;
    if (!first || !text.starts_with('#') || contains(trim_end(text), '\t')) return true;
    // "#" is a word, unless the line cannot be a token or reads "# key = value".
    Fields fields;
    split_at_spaces(text, fields);
    return !layout_.tabs && fields.size() == layout_.width &&
           !(fields.size() > 3 && fields[0] == "#" && fields[2] == "=" && fields[1] != "#");
  }

  void add_token(const Location& line, Sequence& sequence) const override {
    thread_local Fields thread_fields;
    Fields& fields = thread_fields;
    split(line, fields);
    std::string scratch;
    const auto text_of = [&](std::string_view field) {
      return layout_.tabs || layout_.quoted ? unquoted(field, layout_.quoted, scratch) : field;
    };
    sequence.add_token();
    // Joined files keep their byte-order marks.
    if (!fields.empty() && fields[0] != byte_order_mark) take(fields[0], byte_order_mark);
    if (options_.allowed_column && *options_.allowed_column < fields.size()) {
      const auto allowed = fields.begin() + static_cast<std::ptrdiff_t>(*options_.allowed_column);
      allow_labels(text_of(*allowed), sequence);
      fields.erase(allowed);
    }
    if (layout_.placeholders && fields.size() >= 3)
      fields.erase(fields.begin() + 1, fields.begin() + 3);
    if (has_label_ && !fields.empty()) {
      add_written_label(text_of(fields.back()), options_, line, sequence);
      fields.pop_back();
    }
    for (std::size_t i = 0; i < std::min(fields.size(), observations_); ++i) {
      sequence.add_column(text_of(fields[i]));
    }
  }

  // A plain line has its fields, none empty, with one separator between them and no quote or space
  // in them. It does not start as a comment, -DOCSTART- or a byte-order mark does.
  [[nodiscard]] bool add_plain_token(Location& line, std::string_view text,
                                     Sequence& sequence) const override {
    if (!plain_separator_ || text[0] == '#' || text.starts_with("-D") ||
        text.starts_with(byte_order_mark))
      return false;
    const std::size_t width = layout_.width;
    const char* const end = text.data() + text.size();
    std::array<const char*, most_plain_fields + 1> starts;  // NOLINT(*-member-init): set in turn.
    starts[0] = text.data();
    for (std::size_t i = 0; i < width; ++i) {
      const char* const stop = find_low_byte(starts[i], end);
      if (stop == end || stop == starts[i] || *stop != (i + 1 < width ? *plain_separator_ : '\n'))
        return false;
      starts[i + 1] = stop + 1;
    }
    const auto field = [&](std::size_t i) {
      return std::string_view(starts[i], starts[i + 1] - 1);
    };
    line.excerpt = {starts[0], starts[width] - 1};
    sequence.add_token();
    if (has_label_) add_written_label(field(width - 1), options_, line, sequence);
    const std::size_t columns = std::min(width - (has_label_ ? 1 : 0), observations_);
    for (std::size_t i = 0; i < columns; ++i) sequence.add_column(field(i));
    return true;
  }

 private:
  static constexpr std::size_t most_plain_fields = 32;

  /// `width` leaves out the column of allowed labels.
  void check_width(std::size_t width) const {
    const Location& where = layout_.example;
    const std::string found = "found " + count_columns(layout_.width);
    if (width > limits::crf_columns + 1) {
      throw InputError(where, fmt::format("found more than {} columns", limits::crf_columns),
                       "put one token on each line");
    }
    if (options_.allowed_column && *options_.allowed_column + (has_label_ ? 1 : 0) > width) {
      throw InputError(where,
                       fmt::format("{}, so column {} cannot list the allowed labels", found,
                                   *options_.allowed_column),
                       "columns count from 0, and the label comes last");
    }
    if (!options_.model) {
      if (width >= (has_label_ ? 2 : 1)) return;
      throw InputError(where, found + ", but a token needs a word and a label",
                       "put one token on each line, with tabs or spaces between its columns");
    }
    const std::size_t needed = columns_needed(*options_.model);
    if (width < needed + (has_label_ ? 1 : 0)) {
      throw InputError(where,
                       fmt::format("{}, but the model reads {}{}", found, count_columns(needed),
                                   has_label_ ? " and the label comes after" : ""),
                       "give the same columns as in training, with tabs or spaces between them");
    }
    if (needed == 1 && width > 2 && layout_.lines == 1 && !layout_.tabs && !options_.format) {
      throw InputError(where, found + ", but the model reads 1",
                       "put one token on each line; if these are columns, add --format columns");
    }
  }

  void split(const Location& line, Fields& fields) const {
    const std::string_view text = line.excerpt;
    const std::size_t width = layout_.width;
    if (text == " ") return fields.assign(1, text);
    const bool tabs_first = (layout_.tabs || width == 1) && !any_width_;
    (tabs_first ? split_at_tabs : split_at_spaces)(text, fields);
    if (fields.size() == width || any_width_) return;
    const std::size_t found = fields.size();
    if (line.line < layout_.example.line && (has_label_ || !ends_in_empty_fields(text))) {
      throw InputError(
          line, fmt::format("found {}, but later lines have {}", count_columns(found), width),
          "give every token the same columns, and start a title or note with '# '");
    }
    const bool has_tab = contains(text, '\t');
    if (has_tab || !layout_.spaces_in_fields) {
      (tabs_first ? split_at_spaces : split_at_tabs)(text, fields);
      // "New York⇥" lacks its label; it is not the word "New" with the label "York".
      if (fields.size() == width && !ends_in_empty_fields(text)) return;
    }
    if (ends_in_empty_fields(text)) {
      split_at_tabs(text, fields);
      fields.resize(width);
      return;
    }
    throw InputError(
        line, fmt::format("found {}, but earlier lines have {}", count_columns(found), width),
        found < width
            ? "add the missing column; only blank lines separate sequences"
            : "put one token on each line, and tabs between columns if words contain spaces");
  }

  [[nodiscard]] bool ends_in_empty_fields(std::string_view text) const {
    const auto tabs = static_cast<std::size_t>(std::ranges::count(text, '\t'));
    return layout_.tabs && tabs + 1 == layout_.width &&
           contains(text.substr(trim_end(text).size()), '\t');
  }

  void allow_labels(std::string_view list, Sequence& sequence) const {
    if (list == "*" || list == "_" || list == options_.unknown_label) return;
    std::string_view separator = options_.label_separator;
    if (separator.empty()) separator = "|";
    while (!list.empty()) {
      const std::string_view label = take_until(list, separator);
      if (!label.empty()) sequence.allow_label(label);
    }
  }

  ColumnLayout layout_;
  const ReadOptions& options_;
  /// Unset if no line of this layout is plain.
  std::optional<char> plain_separator_;
  bool any_width_ = false;
  bool has_label_ = true;
  std::size_t observations_ = SIZE_MAX;
};

std::unique_ptr<LineParser> column_parser(const FileStart& start, const ReadOptions& options) {
  const std::optional<ColumnLayout> layout = infer_layout(start, options);
  return layout ? std::make_unique<ColumnParser>(*layout, options) : nullptr;
}

}  // namespace

extern const FormatTraits column_format{
    .name = "columns", .parser = column_parser, .has_allowed_column = true};

}  // namespace suitei::crf
