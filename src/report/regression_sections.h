#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "io/text/json.h"
#include "suitei/regression/summary.h"

/// What the reports of regression share.
namespace suitei::regression {

/// A table with a header row, and sentences above and below it.
struct SummarySection {
  std::vector<std::string> above;
  std::vector<std::vector<std::string>> cells;
  std::vector<std::string> below;
};

[[nodiscard]] std::string figure(double value, int digits = 6);
[[nodiscard]] std::string describe_rows(std::uint64_t rows, std::uint64_t dropped);
[[nodiscard]] std::string sections_as_text(std::vector<SummarySection> sections);
[[nodiscard]] std::string sections_as_html(const std::vector<SummarySection>& sections,
                                           const std::vector<Warning>& warnings);
[[nodiscard]] io::Json warnings_as_json(const std::vector<Warning>& warnings);
/// `key` is the name of TermTest::term.
[[nodiscard]] io::Json tests_as_json(const std::vector<TermTest>& tests, const char* key);

inline constexpr std::string_view data_colour = "#222222";
inline constexpr std::string_view curve_colour = "#0b62a8";
inline constexpr std::string_view reference_colour = "#d55e00";

}  // namespace suitei::regression
