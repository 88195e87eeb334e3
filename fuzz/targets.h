#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "suitei/error.h"

namespace suitei::fuzz {

/// One parser, and some use of what it returns. `run` may throw Error and nothing else.
struct Target {
  std::string_view name;
  void (*run)(std::string_view input);
  /// Valid inputs to start from.
  std::vector<std::string> (*seeds)();
};

[[nodiscard]] std::vector<Target> crf_targets();
[[nodiscard]] std::vector<Target> text_targets();
[[nodiscard]] std::vector<Target> mecab_targets();
[[nodiscard]] std::vector<Target> segment_targets();
[[nodiscard]] std::vector<Target> regression_targets();
[[nodiscard]] std::vector<Target> all_targets();

/// Returns whether `action` finished, rather than being refused.
template <class Action>
bool attempt(Action action) {
  try {
    static_cast<void>(action());
    return true;
  } catch (const Error&) {
    return false;
  }
}

/// Throws what no target may throw.
void expect(bool holds, const char* claim);

/// Takes a number below `count` from the front of the input.
[[nodiscard]] std::size_t take_choice(std::string_view& input, std::size_t count);

/// A .suitei file with its checksum made right, so that a change reaches the code behind it.
[[nodiscard]] std::string with_checksum(std::string_view bytes);

/// A file in memory that holds `bytes` until the next call.
[[nodiscard]] std::filesystem::path as_file(std::string_view bytes);

[[nodiscard]] std::string gzip(std::string_view bytes);
[[nodiscard]] std::string read_file(const std::filesystem::path& path);

}  // namespace suitei::fuzz
