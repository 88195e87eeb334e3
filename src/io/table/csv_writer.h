#pragma once

#include <string>
#include <string_view>

namespace suitei::io {

/// Appends text as one field. What a spreadsheet would run as a formula gets an apostrophe first.
void append_csv_text(std::string& out, std::string_view text);

/// Appends the shortest digits that read back as `value`, or nothing for NaN.
void append_csv_number(std::string& out, double value);

}  // namespace suitei::io
