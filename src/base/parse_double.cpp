#include "base/parse_double.h"

#include <fast_float/fast_float.h>

#include <cmath>

namespace suitei {

std::from_chars_result parse_double(const char* first, const char* last, double& value) {
  double number = 0;
  const auto [end, error] = fast_float::from_chars(first, last, number);
  if (error == std::errc::invalid_argument) return {end, error};
  // Releases of fast_float differ in what they call out of range, so that is decided here.
  const bool ends_in_a_word = end[-1] > '9';
  if (std::isinf(number) && !ends_in_a_word) return {end, std::errc::result_out_of_range};
  value = number;
  return {end, std::errc()};
}

}  // namespace suitei
