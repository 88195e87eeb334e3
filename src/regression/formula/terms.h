#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "regression/formula/formula.h"

namespace suitei::regression::detail {

/// The variables that a term multiplies, as rising indices.
using Term = std::vector<std::size_t>;

struct TermList {
  /// Columns and calls, each once, in order of appearance.
  std::vector<Syntax> variables;
  /// Main effects first, then interactions of two, and so on.
  std::vector<Term> terms;
  bool intercept = true;
  /// The argument of each offset().
  std::vector<Syntax> offsets{};
};

/// Multiplies out the right-hand side of a formula by R's rules.
[[nodiscard]] TermList list_terms(const Syntax& predictors,
                                  std::span<const std::string> dot_columns);

/// Throws InputError if `count` is past limits::regression_terms.
void check_term_count(double count, std::string_view hint = {});

}  // namespace suitei::regression::detail
