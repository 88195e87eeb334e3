#pragma once

#include <fmt/core.h>

#include <string_view>

#include "suitei/crf/sequence.h"
#include "suitei/error.h"

namespace suitei::crf {

/// An error about one token, with the sequence's file and line if it has them.
[[nodiscard]] inline InputError token_error(const Sequence& sequence, std::size_t token,
                                            std::string_view message, std::string_view hint = {}) {
  if (sequence.file().empty()) {
    return InputError(fmt::format("position {}: {}", token, message), hint);
  }
  if (sequence.line() == 0) {
    return InputError(fmt::format("{}, position {}: {}", sequence.file(), token, message), hint);
  }
  return {{sequence.file(), sequence.line()},
          fmt::format("token {} of this sequence: {}", token + 1, message),
          hint};
}

}  // namespace suitei::crf
