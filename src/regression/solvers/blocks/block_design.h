#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "regression/priors/standardise.h"
#include "regression/solvers/blocks/level_coding.h"
#include "regression/solvers/posterior.h"

/// From a formula's terms to blocks with unknown scales, and back to coefficients and predictions.
namespace suitei::regression::detail {

/// The columns of a System: which of them share a scale, and how each is made from the numbers.
struct Hierarchy {
  /// The terms of `problem` become dense columns. If `with_levels`, every term with a category is
  /// missing there and becomes sparse. Unless `with_prior`, only groups and smooths are shrunk.
  Hierarchy(const Totals& totals, const Problem& problem, const Selection& selection,
            bool with_levels, bool with_prior);

  /// A column that is a sum over a factor's levels, with a value for each.
  struct Trend {
    std::uint32_t column;
    std::vector<double> values;
  };

  /// The same few columns in every cell of a grouping.
  struct Piece {
    std::size_t grouping = 0;
    std::vector<std::size_t> numbers{};
    /// Centred and standardised, as sums over `numbers`.
    std::vector<Combination> columns{};
    /// The basis's group term, if it is one.
    std::optional<std::size_t> group{};
    std::size_t cells = 0;
    /// Its first column, and its first block.
    std::uint32_t first = 0;
    std::size_t block = 0;
    /// The place of the levels' own effects, in a factor that has them.
    std::optional<std::size_t> level_place{};
    std::vector<Trend> trends{};

    [[nodiscard]] std::uint32_t column(std::size_t cell, std::size_t place) const {
      return static_cast<std::uint32_t>(first + cell * columns.size() + place);
    }
    /// Adds a multiple of one effect to a sum over the weights.
    void spread(std::size_t cell, std::size_t place, auto factor, auto& sum) const {
      sum.push_back({column(cell, place), factor});
      for (const Trend& trend : trends) {
        if (place == level_place) sum.push_back({trend.column, factor * trend.values[cell]});
      }
    }
  };

  /// A row's mean is estimable only if this sum over the dense terms is within `slack` of zero.
  struct Rule {
    Combination terms;
    double slack;
  };

  [[nodiscard]] std::size_t size() const { return dense_first + dense.size(); }
  [[nodiscard]] Equations equations(const Totals& totals, const Problem& problem,
                                    std::size_t response) const;

  /// Each weight of `all` the terms, about the centres that this fills in, as a sum over columns.
  /// `sums` is as from express_columns(), if there are sparse terms. `constant` is the intercept's
  /// column as a sum over those terms.
  [[nodiscard]] std::vector<Combination> read_out(const Totals& totals, const Selection& all,
                                                  std::span<const TermSum> sums,
                                                  const TermSum& constant,
                                                  WideVector& all_centres) const;

  /// The means of some rows. `values` holds the dense terms about their centres, and `cells` each
  /// grouping's cell for each row, or -1 for a new one.
  [[nodiscard]] std::vector<Functional> rows(
      const WideMatrix& values, const WideMatrix& numbers,
      std::span<const std::vector<std::int32_t>> cells) const;
  [[nodiscard]] std::vector<bool> are_estimable(const WideMatrix& values) const;

  std::vector<Piece> pieces;
  /// As sums over the problem's terms. They follow the pieces, and the flat ones come last. A
  /// trend's is empty.
  std::vector<Combination> dense;
  std::uint32_t dense_first = 0;
  std::size_t flat = 0;
  std::vector<ScaledBlock> blocks;
  std::vector<std::uint32_t> slopes;
  std::vector<Rule> rules;

  /// Of the problem's terms.
  Selection terms;
  WideVector centres;
  Centring centring;
  /// What each centred term is divided by, or zero if it has no prior.
  WideVector scales;

 private:
  void add_trends(const Totals& totals, const Problem& problem);
};

}  // namespace suitei::regression::detail
