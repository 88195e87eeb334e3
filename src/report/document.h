#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "suitei/warning.h"

/// Tables and sentences, laid out for a terminal, a notebook or a page of their own. A string is
/// users' text, and is escaped, unless it is called markup.
namespace suitei::report {

struct Cell {
  Cell() = default;
  Cell(std::string plain) : text(std::move(plain)) {}  // NOLINT(*-explicit-*)
  Cell(const char* plain) : text(plain) {}             // NOLINT(*-explicit-*)

  std::string text;
  /// If not empty, HTML shows this in place of the text.
  std::string markup;
};

[[nodiscard]] Cell marked_up(std::string text, std::string markup);

using Rows = std::vector<std::vector<Cell>>;

/// A table with a header row, and sentences above and below it.
struct Section {
  std::vector<std::string> above = {};
  Rows cells = {};
  std::vector<std::string> below = {};
  /// These are flush left, and the rest flush right.
  std::size_t left_columns = 1;

  // The rest is for HTML only.
  std::string heading = {};
  /// Markup that stands before the table, such as a chart.
  std::string figure = {};
  /// A class of the page's style sheet: "matrix" or "cases".
  std::string_view style = {};
  /// Whether only the heading shows until it is clicked.
  bool folded = false;
};

/// Lines up rows for a terminal, where a kanji is two cells wide. Control characters are spelled
/// out, and a cell is cut at 100 characters.
[[nodiscard]] std::string format_table(Rows rows, std::size_t left_columns = 1);

[[nodiscard]] std::string as_text(const std::vector<Section>& sections);
/// An element that needs no style sheet, for a notebook or as_page().
[[nodiscard]] std::string as_html(const std::vector<Section>& sections,
                                  const std::vector<Warning>& warnings = {});
/// A self-contained page.
[[nodiscard]] std::string as_page(std::string_view title, std::string_view markup);

/// Text as HTML or SVG character data or a quoted attribute value. Control characters and stray
/// bytes, which XML forbids, are spelled out.
[[nodiscard]] std::string escape_markup(std::string_view text);

}  // namespace suitei::report
