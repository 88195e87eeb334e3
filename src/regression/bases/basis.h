#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "regression/bases/block.h"
#include "regression/bases/facts.h"
#include "regression/formula/expression.h"
#include "regression/formula/terms.h"
#include "suitei/regression/statistics.h"

namespace suitei::regression::detail {

/// A column that is read.
struct Input {
  std::string name;
  /// False if it is only ever read as text.
  bool numeric = false;
  /// What the model takes it to be, to which other rows are converted.
  io::ColumnType type = io::ColumnType::unknown;

  /// Each makes a number of the text: whether it is this word, days by this format, or its index
  /// among these levels.
  std::optional<std::string> equals{};
  std::string date_format{};
  std::vector<std::string> levels{};

  [[nodiscard]] bool is_derived() const {
    return equals || !date_format.empty() || !levels.empty();
  }
};

/// How one number makes several columns.
struct Expansion {
  using Name = std::function<std::string(std::size_t column)>;
  /// Fills `rows` rows of each column, which start at `first` in the block.
  using Write =
      std::function<void(ConstWideRun x, std::size_t rows, Block& block, std::size_t first)>;

  /// What the default prior makes of the columns.
  enum class Kind : std::uint8_t {
    separate,  ///< Each is a slope.
    alike,     ///< They share a scale, as they stand.
    smooth,    ///< The first is a slope. The others are alike, and are shrunk even by ml.
  };

  Expansion(std::size_t columns, Name naming, Write writing, Kind sort = Kind::separate)
      : count(columns), name(std::move(naming)), write(std::move(writing)), kind(sort) {}

  std::size_t count;
  Name name;
  Write write;
  Kind kind;

  /// For a smooth: the columns from this one on have a second scale.
  std::size_t second_block = SIZE_MAX;
  /// For a smooth in a term with categories: whether each cell's curve has a scale of its own.
  bool has_scale_by_cell = false;
  /// For a smooth: whether the formula leaves the number of knots to the data.
  bool may_take_more_knots = false;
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

  /// A truth value has one column, or an expansion into two where R would give it both.
  bool is_logical = false;
  /// Of a single column, if that is not the label.
  std::string name{};

  bool is_category = false;
  /// For a category: the input that holds it, unless the argument is its value.
  std::optional<std::size_t> input{};
  /// Whether the formula asked for it, and the level to compare with.
  bool declared = false;
  std::optional<std::string> reference{};
  /// The order of the levels, if they have one. `classify` gives the index of the argument's
  /// level there, or -1 for none.
  std::vector<std::string> order{};
  std::function<std::ptrdiff_t(double)> classify{};

  [[nodiscard]] bool is_smooth() const {
    return expansion && expansion->kind == Expansion::Kind::smooth;
  }
  [[nodiscard]] bool is_computed() const { return is_category && !input; }
};

/// A formula, checked and bound to columns.
struct Basis {
  /// Throws InputError.
  Basis(Formula source, DataFacts data_facts);

  /// Throws InvalidArgument unless both make the same columns from the same inputs.
  void check_same_terms(const Basis& other) const;

  /// The columns that prediction reads, in order of first use.
  [[nodiscard]] std::vector<std::string> predictors() const;
  /// The columns of a matrix, which has no names, if the data gave them no order.
  [[nodiscard]] std::vector<std::string> predictors_in_default_order() const;
  [[nodiscard]] std::vector<std::string> features() const {
    return facts.features.empty() ? predictors_in_default_order() : facts.features;
  }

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
  /// For each term, the categories that need no column for their reference level.
  std::vector<Term> contrasted;
  /// As in TermList.
  std::vector<GroupTerm> groups;
  bool absorbs = false;
  std::vector<Variable> responses;
  /// The formula's, or else the one that the response's column calls for.
  Family family = Family::gaussian;
  /// For binomial: b of `cbind(a, b)`, whose a is the response; and the values of a response that
  /// is text or true and false, of which the second counts as 1.
  std::optional<Variable> failures;
  std::vector<std::string> outcomes;
  /// Part of the mean, with a weight of 1. Under gaussian, statistics are kept of the responses
  /// less this.
  std::optional<Variable> offset;
  /// Doubts about how the formula uses a column.
  std::vector<Warning> warnings;
  /// The argument of each of `facts.ranges`.
  std::map<std::string, Expression> measured;
};

/// Every column that the formula or its weights name.
[[nodiscard]] std::vector<std::string> named_columns(const Formula& formula);

}  // namespace suitei::regression::detail
