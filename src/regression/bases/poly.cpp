// poly(x, degree): the raw powers of x.

#include <fmt/core.h>

#include "linalg/kernels.h"
#include "regression/bases/binder.h"
#include "suitei/limits.h"

namespace suitei::regression::detail {

Variable bind_poly(const Syntax& call, Binder& binder) {
  const auto arguments = match_arguments(call, {"x", "degree", "raw"}, 2, "poly(x, degree)");
  if (arguments[2] != nullptr && arguments[2]->text != "TRUE" && arguments[2]->text != "T") {
    refuse_formula("poly() gives the raw powers of one variable", "write poly(x, degree)");
  }
  const std::size_t degree =
      count_argument(*arguments[1], "a degree", 0, limits::polynomial_degree);
  Variable variable = binder.value(*arguments[0]);
  if (arguments[0]->kind == Syntax::Kind::chain || arguments[0]->kind == Syntax::Kind::negation) {
    variable.stem = "(" + variable.stem + ")";
  }
  const auto name = [stem = variable.stem](std::size_t index) {
    return index == 0 ? stem : fmt::format("{}^{}", stem, index + 1);
  };
  const auto write = [degree](ConstWideRun x, std::size_t rows, Block& block, std::size_t first) {
    block.copy(first, x, rows);
    for (std::size_t column = first + 1; column < first + degree; ++column) {
      multiply_each(block.copy(column, block.values()[column - 1], rows), x, rows);
    }
  };
  variable.expansion = {degree, name, write};
  return variable;
}

}  // namespace suitei::regression::detail
