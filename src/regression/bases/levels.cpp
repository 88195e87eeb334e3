#include "regression/bases/levels.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <tuple>
#include <unordered_map>

#include "base/parse_double.h"
#include "io/table/column_type.h"
#include "io/table/times.h"

namespace suitei::regression::detail {

std::string level_name(std::string_view text) {
  text = io::trim_cell(text);
  // One missing value makes floats of a column of integers.
  const std::size_t point = text.find_last_not_of('0');
  if (point != std::string_view::npos && point > 0 && text[point] == '.' && level_number(text)) {
    text = text.substr(0, point);
  }
  return io::compose(text);
}

std::optional<double> level_number(std::string_view level) {
  double value = 0;
  const char* const end = level.data() + level.size();
  const auto [stop, error] = parse_double(level.data(), end, value);
  if (error != std::errc() || stop != end || !std::isfinite(value)) return std::nullopt;
  return value;
}

std::string plain_level(const std::string& level) {
  // Longer codes, and ones like 12E3, would lose their identity as numbers.
  if (level.size() > 15 || level.find_first_of("eE") != std::string::npos) return level;
  const std::optional<double> number = level_number(level);
  return number ? fmt::format("{}", *number + 0.0) : level;
}

std::string level_value(const std::string& level) {
  if (const auto truth = io::parse_logical(level)) return *truth ? "1" : "0";
  const std::optional<double> seconds = io::parse_time(level);
  return seconds ? io::format_time(*seconds) : plain_level(level);
}

void sort_levels(std::vector<std::string>& levels, std::span<const std::string> declared) {
  std::unordered_map<std::string, std::size_t> ranks;
  for (const std::string& level : declared) ranks.emplace(level_name(level), ranks.size());
  std::vector<std::tuple<std::size_t, double, std::string>> sorted;
  for (std::string& level : levels) {
    const auto rank = ranks.find(level);
    const double number = level_number(level).value_or(HUGE_VAL);
    sorted.emplace_back(rank == ranks.end() ? ranks.size() : rank->second, number,
                        std::move(level));
  }
  std::ranges::sort(sorted);
  sorted.erase(std::unique(sorted.begin(), sorted.end()), sorted.end());
  levels.clear();
  for (auto& entry : sorted) levels.push_back(std::get<2>(std::move(entry)));
}

}  // namespace suitei::regression::detail
