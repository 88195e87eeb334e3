#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace suitei::io {

/// Keeps keys in the order they were set.
using Json = nlohmann::ordered_json;

/// One line if `indent` is negative. Bytes that are not UTF-8 become U+FFFD, and NaN null.
[[nodiscard]] inline std::string to_text(const Json& value, int indent = 2) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace suitei::io
