#include "base/parse_double.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <random>
#include <string>

namespace suitei {
namespace {

std::errc parse_whole(const std::string& text, double& value) {
  return parse_double(text.data(), text.data() + text.size(), value).ec;
}

TEST(ParseDouble, RoundsAsStrtodDoes) {
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 10'000; ++trial) {
    const auto number = std::bit_cast<double>(random());
    if (!(std::abs(number) < 1e308)) continue;
    const std::string text = fmt::format("{:.{}e}", number, trial % 25);
    double value = 0;
    ASSERT_EQ(parse_whole(text, value), std::errc()) << text;
    ASSERT_EQ(value, std::strtod(text.c_str(), nullptr)) << text;
  }
}

TEST(ParseDouble, TellsAnOverflowFromInfinity) {
  double value = 1;
  EXPECT_EQ(parse_whole("-1e999", value), std::errc::result_out_of_range);
  EXPECT_EQ(parse_whole("e5", value), std::errc::invalid_argument);
  EXPECT_EQ(value, 1);
  EXPECT_EQ(parse_whole("1e-999", value), std::errc());
  EXPECT_EQ(value, 0);
  EXPECT_EQ(parse_whole("Infinity", value), std::errc());
  EXPECT_TRUE(std::isinf(value));
}

}  // namespace
}  // namespace suitei
