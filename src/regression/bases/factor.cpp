// factor(x, ref): categories, whatever the column holds.

#include <fmt/core.h>

#include "regression/bases/binder.h"

namespace suitei::regression::detail {

Variable bind_factor(const Syntax& call, Binder& binder) {
  const auto arguments =
      match_arguments(call, {"x", "ref"}, 1, "factor(column) or factor(column, ref = \"level\")");
  Variable variable = binder.category(*arguments[0]);
  variable.declared = true;
  if (const Syntax* level = arguments[1]) {
    variable.reference = level->kind == Syntax::Kind::string || level->is_truth_value()
                             ? level->text
                             : fmt::format("{}", constant_value(*level, "an unquoted level"));
  }
  return variable;
}

}  // namespace suitei::regression::detail
