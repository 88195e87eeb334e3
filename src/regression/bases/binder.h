#pragma once

#include "regression/bases/basis.h"

/// What a basis, such as poly() or rbf(), is written with.
namespace suitei::regression::detail {

/// Ties the names in a formula to the inputs of a Basis.
class Binder {
 public:
  explicit Binder(Basis& basis) : basis_(basis) {}

  /// A column, arithmetic, or a call of one of the bases.
  Variable predictor(const Syntax& syntax);

  /// One column of numbers.
  Variable value(const Syntax& syntax);
  /// Several columns, made from the value of `argument`.
  Variable expand(const Syntax& argument, Expansion expansion);
  Variable category(const Syntax& column);

  /// The range of `argument`, for which `call` needs a first pass. It is empty until then.
  Interval measure(const Syntax& call, const Syntax& argument);

  std::size_t input(const std::string& name, bool numeric);

 private:
  [[nodiscard]] bool is_text(const std::string& name) const;

  Basis& basis_;
  std::map<std::string, std::size_t> indices_;
};

/// The arguments of a call, by position or keyword. Only the first `required` are never null.
[[nodiscard]] std::vector<const Syntax*> match_arguments(
    const Syntax& call, const std::vector<std::string_view>& keywords, std::size_t required,
    std::string_view usage);

/// Both throw InputError, naming `what`.
[[nodiscard]] std::size_t count_argument(const Syntax& syntax, std::string_view what,
                                         std::uint64_t least, std::uint64_t most);
[[nodiscard]] double positive_argument(const Syntax& syntax, std::string_view what);

}  // namespace suitei::regression::detail
