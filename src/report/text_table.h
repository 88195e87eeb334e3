#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace suitei::report {

/// Lines up rows of cells for a terminal, where a kanji is two cells wide. The first
/// `left_columns` are flush left and the rest flush right. Control characters are spelled out.
[[nodiscard]] std::string format_table(std::vector<std::vector<std::string>> rows,
                                       std::size_t left_columns = 1);

}  // namespace suitei::report
