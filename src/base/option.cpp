#include "suitei/option.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.h"
#include "suitei/error.h"

namespace suitei {
namespace {

template <class T>
void check_value(const Option& option, const T& value) {
  if constexpr (std::is_arithmetic_v<T>) {
    const auto [least, most, excludes_least, zero_is_unset] = option.bounds;
    const auto number = static_cast<double>(value);
    if (number <= most && (excludes_least ? number > least : number >= least)) return;
    const std::string wanted = least < -1e30    ? "a number"
                               : number > most  ? fmt::format("from {} to {}", least, most)
                               : excludes_least ? fmt::format("above {}", least)
                                                : fmt::format("at least {}", least);
    throw InvalidArgument(fmt::format("{} must be {}, not {}", option.name, wanted, value));
  } else if constexpr (requires { value.has_value(); }) {
    if (value) check_value(option, *value);
  } else if constexpr (std::is_same_v<T, std::vector<double>>) {
    for (const double item : value) check_value(option, item);
  }
}

}  // namespace

std::size_t choose(std::string_view what, std::string_view name, Names choices) {
  const auto plain = [](std::string_view word) {
    std::string lower = ascii_lower(word);
    std::ranges::replace(lower, '-', '_');
    return lower;
  };
  const auto found = std::ranges::find(choices, plain(name), plain);
  if (found == choices.end()) {
    throw InvalidArgument(fmt::format("{} must be one of {}, not '{}'", what,
                                      fmt::join(choices, ", "), printable(name)));
  }
  return found - choices.begin();
}

void check(const Options& options) {
  for (const Option& option : options) {
    std::visit(
        [&]<class Field>(const Field& field) {
          if constexpr (std::is_pointer_v<Field>) check_value(option, *field);
        },
        option.field);
  }
}

}  // namespace suitei
