#pragma once

#include <charconv>

namespace suitei {

/// What std::from_chars does for a double, which libc++ 19 lacks. A number too small for a double
/// is 0, and one too large is std::errc::result_out_of_range.
std::from_chars_result parse_double(const char* first, const char* last, double& value);

}  // namespace suitei
