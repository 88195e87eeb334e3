#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

/// What one cell of a table means.
namespace suitei::io {

struct CellFormat {
  char decimal = '.';
  /// Whether the decimal mark is certain, so that the other mark can only group thousands.
  bool decimal_is_certain = false;
  std::vector<std::string> missing{};
};

/// Without the spaces, tabs, no-break spaces and ideographic spaces at either end.
[[nodiscard]] std::string_view trim_cell(std::string_view cell);

/// Unicode NFC, so that an accent is the same however it was stored.
[[nodiscard]] std::string compose(std::string_view text);

/// Without distinctions of letter case or width.
[[nodiscard]] std::string fold(std::string_view text);

/// Full-width digits, no-break spaces and the typographic minus in their ASCII forms.
[[nodiscard]] std::string fold_number(std::string_view cell);

/// The position of `name`, or else of the only name that differs from it in case or width.
[[nodiscard]] std::optional<std::size_t> find_name(std::span<const std::string> names,
                                                   std::string_view name);

/// Words such as "None" or "-" are missing among numbers, but are categories among text.
[[nodiscard]] bool is_missing(std::string_view cell, const CellFormat& format, bool among_numbers);

/// Possibly with grouped thousands.
[[nodiscard]] std::optional<double> parse_number(std::string_view cell, const CellFormat& format);

/// Whether a person would call the cell a number or a date, even if parse_number() refuses it.
[[nodiscard]] bool looks_numeric(std::string_view cell);

/// What to do about a cell that parse_number() refuses.
[[nodiscard]] std::string hint_for_cell(std::string_view cell);

/// The decimal mark that this cell must have, if it is a number and could have no other.
[[nodiscard]] std::optional<char> decimal_mark_of(std::string_view cell);

/// The fast path for [-]digits[.digits]. Returns the end of the number, or null if it is not of
/// that form or might round wrongly: below 2^53 both operands of the division are exact.
inline const char* scan_short_decimal(const char* at, char decimal, double& value) {
  static constexpr std::array<double, 20> powers = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,
                                                    1e7,  1e8,  1e9,  1e10, 1e11, 1e12, 1e13,
                                                    1e14, 1e15, 1e16, 1e17, 1e18, 1e19};
  static constexpr std::array<double, 2> signs = {1, -1};
  std::uint64_t mantissa = 0;
  const auto read_digits = [&] {
    const char* const start = at;
    for (unsigned digit = 0; (digit = static_cast<unsigned char>(*at - '0')) < 10; ++at) {
      mantissa = mantissa * 10 + digit;
    }
    return static_cast<std::size_t>(at - start);
  };
  const std::size_t negative = *at == '-' ? 1 : 0;
  at += negative;
  const std::size_t whole_digits = read_digits();
  std::size_t decimals = 0;
  if (*at == decimal) {
    ++at;
    decimals = read_digits();
  }
  if (whole_digits + decimals - 1 >= 19 || mantissa > std::uint64_t{1} << 53U) return nullptr;
  value = static_cast<double>(static_cast<std::int64_t>(mantissa)) / powers[decimals];
  value *= signs[negative];
  return at;
}

}  // namespace suitei::io
