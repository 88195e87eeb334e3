#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "regression/formula/formula.h"
#include "regression/numerics.h"

namespace suitei::regression::detail {

/// Arithmetic on columns. Sums, products, quotients and whole powers keep double-double precision.
class Expression {
 public:
  Expression() = default;

  /// `input_of` gives the row of the input matrix that will hold a column.
  Expression(const Syntax& syntax, const std::function<std::size_t(const std::string&)>& input_of);

  /// The input, if the expression is nothing but a column.
  [[nodiscard]] std::optional<std::size_t> bare_input() const;

  void evaluate(const Matrix& inputs, std::size_t count, WideRun result) const;

 private:
  using Unary = DoubleDouble (*)(DoubleDouble);
  using Binary = DoubleDouble (*)(DoubleDouble, DoubleDouble);

  /// One of: apply a function to the top of the stack, choose by ifelse(), push an input, or push a
  /// constant.
  struct Step {
    Unary unary = nullptr;
    Binary binary = nullptr;
    bool chooses = false;
    std::optional<std::size_t> input{};
    double constant = 0;
  };

  void compile(const Syntax& node, const std::function<std::size_t(const std::string&)>& input_of);

  std::vector<Step> steps_;
};

/// The value of an expression that names no column. `what` is its role, for the error message.
[[nodiscard]] double constant_value(const Syntax& syntax, std::string_view what);

}  // namespace suitei::regression::detail
