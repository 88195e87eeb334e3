#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "regression/formula/formula.h"

namespace suitei::regression::detail {

/// The variables that a term multiplies, as rising indices.
using Term = std::vector<std::size_t>;

/// Effects that differ between the cells of some categories: `(1 + t | g)`, or `g` after the bar.
struct GroupTerm {
  Term factors;
  /// What each cell has a weight for; an empty term is its intercept.
  std::vector<Term> terms;
  std::string label{};

  bool operator==(const GroupTerm&) const = default;
};

struct TermList {
  /// Columns and calls, each once, in order of appearance.
  std::vector<Syntax> variables{};
  /// Main effects first, then interactions of two, and so on.
  std::vector<Term> terms;
  bool intercept = true;
  /// The argument of each offset().
  std::vector<Syntax> offsets{};
  std::vector<GroupTerm> groups{};
  /// Whether the groups stand after a bar, and so are fixed effects that take the intercept's
  /// place.
  bool absorbs = false;
};

/// Multiplies out the right-hand side of a formula by R's rules.
[[nodiscard]] TermList list_terms(const Syntax& predictors,
                                  std::span<const std::string> dot_columns);

/// Throws InputError if `count` is past limits::regression_terms.
void check_term_count(double count, std::string_view hint = {});

}  // namespace suitei::regression::detail
