#include "io/table/times.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <array>
#include <chrono>
#include <cmath>
#include <ctime>

#include "base/parse_double.h"

namespace suitei::io {
namespace {

std::optional<double> start_of_day(int year, int month, int day) {
  const auto date = std::chrono::year(year) / month / day;
  if (!date.ok()) return std::nullopt;
  return static_cast<double>(std::chrono::sys_days(date).time_since_epoch().count()) *
         seconds_per_day;
}

}  // namespace

std::optional<double> parse_time(const std::string& text) {
  static const RE2 pattern(R"((?i)(\d{4})(?:[-/]|年)(\d\d?)(?:[-/]|月)(\d\d?)日?)"
                           R"((?:[t ](\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))?)"
                           R"( ?(?:z|utc|gmt)?(?:([-+])(\d\d?)(?::?(\d\d))?)?)?)");
  if (text.size() < 8 || text.find_first_not_of("0123456789") != 4) return std::nullopt;
  std::array<re2::StringPiece, 10> parts;
  if (!pattern.Match(text, 0, text.size(), RE2::ANCHOR_BOTH, parts.data(), parts.size())) {
    return std::nullopt;
  }
  std::array<double, parts.size()> values{};
  for (std::size_t at = 1; at < parts.size(); ++at) {
    parse_double(parts[at].data(), parts[at].data() + parts[at].size(), values[at]);
  }
  const auto [whole, year, month, day, hour, minute, second, sign, zone_hours, zone_minutes] =
      values;
  const auto start =
      start_of_day(static_cast<int>(year), static_cast<int>(month), static_cast<int>(day));
  if (!start || hour > 24 || minute > 59 || second >= 61) return std::nullopt;
  const double zone = (zone_hours * 60 + zone_minutes) * (parts[7] == "-" ? -1 : 1);
  return *start + (hour * 60 + minute - zone) * 60 + second;
}

std::optional<double> parse_time(const std::string& text, const std::string& format) {
  std::tm time{};
  time.tm_year = 70;
  time.tm_mday = 1;
  if (strptime(text.c_str(), format.c_str(), &time) != text.c_str() + text.size()) return {};
  const auto start = start_of_day(time.tm_year + 1900, time.tm_mon + 1, time.tm_mday);
  if (!start) return std::nullopt;
  return *start +
         static_cast<double>((time.tm_hour * 60 + time.tm_min) * 60 + time.tm_sec - time.tm_gmtoff);
}

std::string format_time(double seconds, const std::string& format) {
  if (!(std::abs(seconds) < 1e13)) return fmt::format("{}", seconds);
  const long long microseconds = std::llround((seconds - std::floor(seconds)) * 1e6);
  const std::time_t whole = std::llround(std::floor(seconds)) + microseconds / 1'000'000;
  const long long fraction = microseconds % 1'000'000;
  const char* const usual = whole % 86400 == 0 && fraction == 0 ? "%F" : "%F %T";
  std::tm time{};
  std::array<char, 256> digits{};
  const std::string text(digits.data(), std::strftime(digits.data(), digits.size(),
                                                      format.empty() ? usual : format.c_str(),
                                                      gmtime_r(&whole, &time)));
  return format.empty() && fraction > 0 ? fmt::format("{}.{:06}", text, fraction) : text;
}

bool is_compact_date(double number) {
  if (!(number > 1800e4 && number < 2200e4) || number != std::floor(number)) return false;
  const auto digits = static_cast<int>(number);
  return start_of_day(digits / 10000, digits / 100 % 100, digits % 100).has_value();
}

}  // namespace suitei::io
