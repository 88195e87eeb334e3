#include "options.h"

#include <fmt/ranges.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

namespace suitei::python {
namespace {

template <class T>
bool assign(const Option& /*option*/, T* field, nb::handle value) {
  if constexpr (std::is_same_v<T, std::vector<double>> ||
                std::is_same_v<T, std::vector<std::string>>) {
    const bool single = is_text(value) || !nb::isinstance<nb::iterable>(value);
    return nb::try_cast(single ? nb::make_tuple(value) : nb::tuple(value), *field);
  } else {
    return nb::try_cast(value, *field);
  }
}

bool assign(const Option& option, const Choice& field, nb::handle value) {
  if (!is_text(value)) return false;
  field.select(choose(option.name, to_bytes(value), field.names));
  return true;
}

template <class T>
std::string type_name(const T& value) {
  if constexpr (std::is_same_v<T, bool>) return "bool";
  if constexpr (std::is_same_v<T, std::filesystem::path>) return "str | os.PathLike[str]";
  if constexpr (requires { value.has_value(); }) return type_name(typename T::value_type{});
  if constexpr (requires { value.capacity(); } && !std::is_same_v<T, std::string>) {
    return fmt::format("{0} | Iterable[{0}]", type_name(typename T::value_type{}));
  }
  return std::is_integral_v<T> ? "int" : std::is_floating_point_v<T> ? "float" : "str";
}

template <class T>
nb::tuple description(const Option& option, T* field) {
  bool unset = false;
  if constexpr (requires { field->empty(); }) unset = field->empty();
  if constexpr (std::is_arithmetic_v<T>) unset = option.bounds.zero_is_unset && *field == 0;
  const nb::object value = unset ? nb::none() : nb::cast(*field);
  return nb::make_tuple(option.name, type_name(*field), value, option.help);
}

nb::tuple description(const Option& option, const Choice& field) {
  const bool unset =
      field.chosen.empty() || (option.bounds.zero_is_unset && field.chosen == field.names[0]);
  return nb::make_tuple(option.name, "str", unset ? nb::none() : nb::cast(field.chosen),
                        fmt::format("{}. One of: {}", option.help, fmt::join(field.names, ", ")));
}

}  // namespace

void set_options(const Options& options, const nb::kwargs& values) {
  std::vector<std::string_view> names;
  for (const Option& option : options) names.push_back(option.name);
  for (const auto& item : values) {
    const std::string name = to_bytes(item.first);
    const auto option = std::ranges::find(options, name, &Option::name);
    if (option == options.end()) {
      throw InvalidArgument(fmt::format("unknown option '{}'", name),
                            fmt::format("choose from {}", fmt::join(names, ", ")));
    }
    const auto set = [&](const auto& field) { return assign(*option, field, item.second); };
    if (!item.second.is_none() && !std::visit(set, option->field)) {
      throw InvalidArgument(fmt::format("{} cannot be {}", name, to_bytes(nb::repr(item.second))));
    }
  }
  check(options);
}

nb::list describe_options(const Options& options) {
  nb::list rows;
  for (const Option& option : options) {
    rows.append(
        std::visit([&](const auto& field) { return description(option, field); }, option.field));
  }
  return rows;
}

}  // namespace suitei::python
