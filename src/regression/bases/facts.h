#pragma once

#include <algorithm>
#include <limits>
#include <map>
#include <string>
#include <vector>

#include "io/table/column_type.h"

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

struct Moments {
  double count = 0;
  double mean = 0;
  /// About the mean.
  double squares = 0;

  void merge(const Moments& other);
  bool operator==(const Moments&) const = default;
};

/// What the data decided about a formula. With the formula, it determines the Basis.
struct DataFacts {
  /// For the rows of both. Types that conflict are left for the bases to report.
  void merge(const DataFacts& other);
  [[nodiscard]] const io::ColumnSketch& column(const std::string& name) const;

  std::vector<std::string> dot_columns;
  std::map<std::string, io::ColumnSketch> columns;
  /// The order of a matrix's columns, if the data had one.
  std::vector<std::string> features;

  /// What a first pass measured, by the spelling of the call that needs it.
  std::map<std::string, Interval> ranges;
  std::map<std::string, Moments> moments;

  /// Two conventions that the sums depend on, so that a model keeps those it was fitted with.
  /// Whether a truth value is always one column of 0 and 1, even where R would give it two.
  bool truth_values_are_numbers = false;
  /// Whether a category that spells a number is named by that number, so that 007 is 7.
  bool levels_are_numbers = false;
};

}  // namespace suitei::regression::detail
