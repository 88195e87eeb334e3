#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "io/table/reader.h"
#include "regression/bases/block.h"
#include "regression/formula/expression.h"
#include "regression/formula/terms.h"
#include "suitei/regression/statistics.h"

namespace suitei::regression::detail {

struct Interval {
  double from = std::numeric_limits<double>::infinity();
  double to = -std::numeric_limits<double>::infinity();

  void cover(const Interval& other) {
    from = std::min(from, other.from);
    to = std::max(to, other.to);
  }
  [[nodiscard]] bool empty() const { return from > to; }
  bool operator==(const Interval&) const = default;
};

/// What the data decided about a formula. With the formula, it determines the Basis.
struct DataFacts {
  std::vector<std::string> dot_columns;
  std::map<std::string, io::ColumnType> types;
  /// Measured ranges, by the variable's label.
  std::map<std::string, Interval> ranges;
};

/// A column that is read.
struct Input {
  std::string name;
  /// False if it only ever names categories.
  bool numeric = true;
};

/// How one number makes several columns.
struct Expansion {
  using Name = std::function<std::string(std::size_t column)>;
  /// Fills `rows` rows of each column, which start at `first` in the block.
  using Write =
      std::function<void(ConstWideRun x, std::size_t rows, Block& block, std::size_t first)>;

  Expansion(std::size_t columns, Name naming, Write writing)
      : count(columns), name(std::move(naming)), write(std::move(writing)) {}

  std::size_t count;
  Name name;
  Write write;
};

/// One factor of a term, or a response: a value, its expansion, or a column for each category.
struct Variable {
  std::string label;
  /// What it is made from: "x" for poly(x, 3).
  std::string stem;
  /// Column k, from 1, is base^(k power): "x" and 2 for I(x^2). Zero if they are not powers.
  std::string base{};
  unsigned power = 0;
  Expression argument{};
  std::optional<Expansion> expansion{};

  bool is_category = false;
  /// For a category: the input, whether factor() asked for it, and the level to compare with.
  std::size_t input = 0;
  bool declared = false;
  std::optional<std::string> reference{};
};

/// A formula, checked and bound to columns.
struct Basis {
  /// Throws InputError.
  Basis(Formula source, DataFacts data_facts);

  /// Throws InvalidArgument unless both make the same columns from the same inputs.
  void check_same_terms(const Basis& other) const;

  Formula formula;
  DataFacts facts;

  /// Those that the terms use come first.
  std::vector<Input> inputs;
  std::size_t predictor_inputs = 0;
  std::optional<std::size_t> frequency_input;
  std::optional<std::size_t> precision_input;

  bool intercept = true;
  std::vector<Variable> variables;
  std::vector<Term> terms;
  std::vector<Variable> responses;
  /// The argument of each of `facts.ranges`.
  std::map<std::string, Expression> measured;
};

/// Every column that the formula or its weights name.
[[nodiscard]] std::vector<std::string> named_columns(const Formula& formula);

}  // namespace suitei::regression::detail
