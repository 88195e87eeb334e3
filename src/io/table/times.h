#pragma once

#include <optional>
#include <string>

/// Instants, as seconds since 1970 began in UTC. A time without a zone is taken to be in UTC.
namespace suitei::io {

inline constexpr double seconds_per_day = 86400;

/// A date with the year first, and perhaps a time of day and a zone.
[[nodiscard]] std::optional<double> parse_time(const std::string& text);

/// By a format of strptime, which must match the whole text.
[[nodiscard]] std::optional<double> parse_time(const std::string& text, const std::string& format);

/// By a format of strftime; by default 2024-01-31, with the time of day unless it is midnight.
[[nodiscard]] std::string format_time(double seconds, const std::string& format = {});

/// Whether a number could be a date such as 19580329.
[[nodiscard]] bool is_compact_date(double number);

}  // namespace suitei::io
