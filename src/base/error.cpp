#include "suitei/error.h"

#include <fmt/core.h>

#include <system_error>

#include "base/text.h"

namespace suitei {
namespace {

std::string locate(const Location& where, std::string_view message) {
  std::string text = where.line == 0 ? fmt::format("{}: {}", where.file, message)
                                     : fmt::format("{}:{}: {}", where.file, where.line, message);
  if (!where.excerpt.empty()) text += "\n  " + printable(where.excerpt, 120);
  return text;
}

}  // namespace

Error::Error(std::string_view message, std::string_view hint)
    : std::runtime_error(hint.empty() ? std::string(message)
                                      : fmt::format("{}\nhint: {}", message, hint)) {}

InputError::InputError(const Location& where, std::string_view message, std::string_view hint)
    : Error(locate(where, message), hint) {}

IoError::IoError(std::string_view action, std::string_view path, int code)
    : Error(fmt::format("cannot {} {}: {}", action, path, std::generic_category().message(code))),
      code_(code) {}

}  // namespace suitei
