#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace suitei::regression::detail {

/// A node of a parsed formula. What the operators mean depends on where they stand.
struct Syntax {
  enum class Kind : std::uint8_t { number, name, string, dot, call, negation, chain, group };

  Kind kind = Kind::number;
  /// A name, a string or the function called.
  std::string text{};
  double number = 0;
  /// A call's arguments, or the operands. A chain keeps all those of one precedence side by side,
  /// so that a sum of a thousand columns is not a thousand levels deep.
  std::vector<Syntax> operands{};
  /// For a chain, the operator before each operand but the first.
  std::vector<std::string> operators{};
  /// The keyword of `keyword = value` in a call.
  std::string keyword{};
  /// The bytes of the source that the node covers.
  std::size_t begin = 0;
  std::size_t end = 0;

  [[nodiscard]] bool is_call(std::string_view function) const {
    return kind == Kind::call && text == function;
  }
  [[nodiscard]] bool is_truth_value() const {
    return kind == Kind::number && (text == "TRUE" || text == "FALSE");
  }
};

[[nodiscard]] inline Syntax number_syntax(double value) { return {.number = value}; }

struct FormulaSyntax {
  Syntax responses;
  Syntax predictors;
};

/// Both throw InputError.
[[nodiscard]] FormulaSyntax parse_formula(std::string_view text);
[[nodiscard]] Syntax parse_expression(std::string_view text);

/// The node in a standard spelling, which names terms and tells when two are the same.
[[nodiscard]] std::string spell(const Syntax& node);

/// Appends the columns that `node` names, if they are not there yet.
void collect_names(const Syntax& node, std::vector<std::string>& names);

[[nodiscard]] bool has_dot(const Syntax& node);

/// The formulas that `poly(x, 1:9)` and the like stand for; only `text` if it has no range.
[[nodiscard]] std::vector<std::string> expand_ranges(const std::string& text);

[[noreturn]] void refuse_formula(std::string_view message, std::string_view hint = {});

}  // namespace suitei::regression::detail
