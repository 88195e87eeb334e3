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
  /// A column of text, as 0 for the first of two values and 1 for the second.
  Variable outcome(const Syntax& column, std::vector<std::string> values);
  /// Several columns, made from the value of `argument`.
  Variable expand(const Syntax& argument, Expansion expansion);
  /// A category for each distinct value of a column or an expression.
  Variable category(const Syntax& argument);
  /// Categories in the order of `levels`. `index_of` gives -1 for a value that belongs to none.
  Variable classify(const Syntax& argument, std::vector<std::string> levels,
                    std::function<std::ptrdiff_t(double)> index_of);
  /// A column for false and one for true.
  [[nodiscard]] Variable both_truth_values(Variable logical) const;

  /// Columns of 0 and 1 for the levels of a column, which a first pass finds: for all of them, or
  /// for all but the reference.
  Variable indicators(const Variable& category, bool with_reference);

  /// The range of `argument`, for which `call` needs a first pass. It is empty until then.
  Interval measure(const Syntax& call, const Syntax& argument);

  /// The range that `from` and `to` give or, if both are null, the measured one.
  Interval range(const Syntax& call, const Syntax& argument, const Syntax* from, const Syntax* to);

  /// For a smooth whose range is measured: the knots that it has, or else `count` new ones.
  Knots knots(const Syntax& call, std::size_t count);

  [[nodiscard]] const DataFacts& facts() const { return basis_.facts; }
  std::size_t input(const std::string& name, bool numeric);
  /// The seconds that one unit of `syntax` stands for; zero if it is not a time.
  [[nodiscard]] double unit_of(const Syntax& syntax) const;
  void warn(Warning warning) { basis_.warnings.push_back(std::move(warning)); }

 private:
  [[nodiscard]] io::ColumnType type_of(const Syntax& syntax) const;
  [[nodiscard]] bool is_logical(const Syntax& syntax) const;
  /// A name that stands for a number made from a column's text.
  Syntax derive(const Syntax& source, Input input);

  Syntax resolve(const Syntax& node);
  Syntax resolve_scale(const Syntax& call);
  Syntax resolve_date(const Syntax& call);
  /// `side` is the operand that is a string.
  Syntax resolve_text(Syntax node, std::size_t side);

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
