#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "io/text/json.h"
#include "report/document.h"
#include "suitei/regression/summary.h"

/// What the reports of regression share.
namespace suitei::regression {

[[nodiscard]] std::string figure(double value, int digits = 6);
[[nodiscard]] std::string describe_rows(std::uint64_t rows, std::uint64_t dropped);
[[nodiscard]] io::Json warnings_as_json(const std::vector<Warning>& warnings);
/// `key` is the name of TermTest::term.
[[nodiscard]] io::Json tests_as_json(const std::vector<TermTest>& tests, const char* key);

}  // namespace suitei::regression
