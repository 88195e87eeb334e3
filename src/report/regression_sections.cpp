#include "report/regression_sections.h"

#include <fmt/core.h>

#include <cmath>

namespace suitei::regression {

std::string figure(double value, int digits) {
  return std::isnan(value) ? "NA" : fmt::format("{:.{}g}", value + 0.0, digits);
}

std::string describe_rows(std::uint64_t rows, std::uint64_t dropped) {
  const std::string text = fmt::format("{} {}", rows, rows == 1 ? "row" : "rows");
  return dropped == 0 ? text : fmt::format("{} ({} more dropped as incomplete)", text, dropped);
}

io::Json warnings_as_json(const std::vector<Warning>& warnings) {
  io::Json list = io::Json::array();
  for (const Warning& warning : warnings)
    list.push_back({{"code", warning.code}, {"message", warning.message}});
  return list;
}

io::Json tests_as_json(const std::vector<TermTest>& tests, const char* key) {
  io::Json list = io::Json::array();
  for (const TermTest& test : tests) {
    list.push_back({{key, test.term},
                    {"df", test.df},
                    {"f_statistic", test.f_statistic},
                    {"p_value", test.p_value}});
  }
  return list;
}

}  // namespace suitei::regression
