#include "crf/mecab/settings.h"

#include <fmt/core.h>

#include "base/text.h"
#include "io/text/scanning.h"
#include "io/text/text_reader.h"
#include "suitei/error.h"

namespace suitei::crf::mecab {

void Settings::read(const std::filesystem::path& path) {
  // Comments may be in the dictionary's own encoding.
  io::TextReader reader(path, "bytes");
  const std::string text = reader.read_rest();
  Location line{reader.name(), 1};
  for (std::string_view rest = text; !rest.empty(); ++line.line) {
    line.excerpt = take_line(rest);
    std::string_view value = trim_start(line.excerpt);
    if (value.empty() || value.starts_with(';') || value.starts_with('#')) continue;
    if (!contains(value, '=')) throw InputError(line, "expected key = value");
    const std::string_view key = trim_end(take_until(value, '='));
    add(key, trim_start(value));
  }
}

std::string Settings::text(const std::string& key, std::string_view otherwise) const {
  const auto found = values_.find(key);
  return found == values_.end() ? std::string(otherwise) : found->second;
}

std::size_t Settings::count(const std::string& key, std::size_t otherwise) const {
  if (!has(key)) return otherwise;
  std::string_view digits = values_.at(key);
  const std::size_t number = take_count(digits).value_or(0);
  if (number > 0 && is_blank(digits)) return number;
  throw InvalidArgument(
      fmt::format("{} must be a whole number above 0, not '{}'", key, printable(values_.at(key))));
}

}  // namespace suitei::crf::mecab
