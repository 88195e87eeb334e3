#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace suitei {

using Names = std::span<const std::string_view>;

/// An enumeration that counts from 0, with a function names_of() beside it.
template <class Enum>
concept Named = requires { Names(names_of(Enum{})); };

/// The index of `name` among `choices`, in any letter case and with "-" or "_". Otherwise throws
/// InvalidArgument, saying that `what` must be one of them.
[[nodiscard]] std::size_t choose(std::string_view what, std::string_view name, Names choices);

template <Named Enum>
[[nodiscard]] std::string_view to_string(Enum value) {
  return names_of(value)[static_cast<std::size_t>(value)];
}

template <Named Enum>
[[nodiscard]] Enum from_string(std::string_view what, std::string_view name) {
  return static_cast<Enum>(choose(what, name, names_of(Enum{})));
}

/// A field that holds one of several named values, or none.
struct Choice {
  template <Named Enum>
  Choice(Enum* field) : Choice(field, Enum{}, *field) {}  // NOLINT(*-explicit-*)
  template <Named Enum>
  Choice(std::optional<Enum>* field) : Choice(field, Enum{}, *field) {}  // NOLINT(*-explicit-*)

  Names names;
  /// What the field held when this was made; empty for none.
  std::string_view chosen;
  /// Takes an index into `names`.
  std::function<void(std::size_t)> select;

 private:
  template <class Field, class Enum>
  Choice(Field* field, Enum kind, std::optional<std::type_identity_t<Enum>> value)
      : names(names_of(kind)),
        chosen(value ? names[static_cast<std::size_t>(*value)] : ""),
        select([field](std::size_t index) { *field = static_cast<Enum>(index); }) {}
};

/// The values that an option may take. NaN is never among them.
struct Bounds {
  double least = -std::numeric_limits<double>::infinity();
  double most = std::numeric_limits<double>::infinity();
  bool excludes_least = false;
  /// Whether 0 stands for "not set", which is None in Python.
  bool zero_is_unset = false;
};

[[nodiscard]] constexpr Bounds between(double least, double most) { return {least, most}; }
[[nodiscard]] constexpr Bounds at_least(double least) { return {least, 1e30}; }
[[nodiscard]] constexpr Bounds above(double least) { return {least, 1e30, true}; }
[[nodiscard]] constexpr Bounds unset_or_up_to(double most = 1e30) { return {0, most, false, true}; }

/// One field of an options struct. The struct's list() is the only place where an option is
/// declared: the flag --some-name, the Python parameter some_name, their help and the check all
/// come from it, and the default is the field's own.
struct Option {
  using Field =
      std::variant<bool*, int*, std::uint64_t*, double*, std::string*, std::filesystem::path*,
                   std::optional<int>*, std::optional<std::size_t>*, std::optional<double>*,
                   std::optional<std::string>*, std::vector<double>*, std::vector<std::string>*,
                   Choice>;

  std::string_view name;
  Field field;
  std::string_view help;
  Bounds bounds = {};
};

using Options = std::vector<Option>;

/// Throws InvalidArgument for the first number that is out of its range.
void check(const Options& options);

}  // namespace suitei
