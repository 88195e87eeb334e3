#include "io/text/scanning.h"

#include <charconv>
#include <clocale>
#include <cstdlib>
#include <string>

#include "base/parse_double.h"

namespace suitei {

std::optional<std::size_t> take_count(std::string_view& text) {
  std::size_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc()) return std::nullopt;
  text.remove_prefix(end - text.data());
  return count;
}

std::optional<double> take_number(std::string_view& text) {
  double value = 0;
  const auto [end, error] = parse_double(text.data(), text.data() + text.size(), value);
  if (error == std::errc() && end == text.data() + text.size()) {
    text = {};
    return value;
  }
  // Slower, but it also knows "+1", hexadecimal and what to make of 1e-999.
  static locale_t c_locale = newlocale(LC_ALL_MASK, "C", nullptr);
  const std::string terminated(text);
  char* stop = nullptr;
  value = strtod_l(terminated.c_str(), &stop, c_locale);
  if (stop == terminated.c_str()) return std::nullopt;
  text.remove_prefix(stop - terminated.c_str());
  return value;
}

}  // namespace suitei
