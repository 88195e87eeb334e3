#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "suitei/crf/evaluation.h"

/// What the pages about CRFs are made of. Notes and bodies are HTML already.
namespace suitei::crf {

[[nodiscard]] std::string report_page(std::string_view title, std::string_view body);
[[nodiscard]] std::string report_section(std::string_view heading, std::string_view note,
                                         std::string_view body);
[[nodiscard]] std::string percent_text(double share);

/// Users' text with one part shaded and another underlined. They may overlap or be empty.
[[nodiscard]] std::string marked_text(std::string text, Extent gold, Extent found);
/// The file's name and the line, or else the sequence's number.
[[nodiscard]] std::string place_text(std::string_view file, std::uint64_t line,
                                     std::size_t sequence);

/// The errors by kind, and examples of each; nothing if there are none.
[[nodiscard]] std::string entity_errors_html(const Evaluation& evaluation);

}  // namespace suitei::crf
