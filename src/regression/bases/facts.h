#pragma once

#include <algorithm>
#include <limits>
#include <map>
#include <string>
#include <vector>

#include "io/table/column_type.h"
#include "regression/bases/knots.h"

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
  [[nodiscard]] bool needs_first_pass() const { return !ranges.empty() || !group_levels.empty(); }
  /// Sets a smooth's knots from its sample and its range.
  void place_knots(const std::string& label, std::size_t count);

  std::vector<std::string> dot_columns;
  std::map<std::string, io::ColumnSketch> columns;
  /// The order of a matrix's columns, if the data had one.
  std::vector<std::string> features;

  /// What a first pass measured, by the spelling of the call that needs it.
  std::map<std::string, Interval> ranges;
  std::map<std::string, Moments> moments;
  /// For smooths. One with no knots here has even ones. A model's file keeps no sample.
  std::map<std::string, DistinctSample> samples;
  std::map<std::string, Knots> knots;
  /// The levels of each category that stands before the bar of a group term, by its column.
  std::map<std::string, std::vector<std::string>> group_levels;

  /// The values of a response that is text, of which the second counts as 1.
  std::vector<std::string> outcomes;

  /// Conventions that a fit depends on, so that a model keeps those it was fitted with.
  /// Whether a truth value is always one column of 0 and 1, even where R would give it two.
  bool truth_values_are_numbers = false;
  /// Whether a category that spells a number is named by that number, so that 007 is 7.
  bool levels_are_numbers = false;
  /// The same as the first, before the bar of a group term.
  bool group_truth_values_are_numbers = false;
  /// Whether a smooth counts as any other term does: one scale for all the levels of s(x):f, a
  /// whole degree of freedom for each column, and columns that are only centred.
  bool smooths_are_plain_terms = false;
};

}  // namespace suitei::regression::detail
