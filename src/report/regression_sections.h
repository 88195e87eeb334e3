#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "report/document.h"
#include "suitei/regression/summary.h"

/// What the reports of regression share.
namespace suitei::regression {

[[nodiscard]] std::string figure(double value, int digits = 6);
[[nodiscard]] std::string describe_rows(std::uint64_t rows, std::uint64_t dropped);

}  // namespace suitei::regression
