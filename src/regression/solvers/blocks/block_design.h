#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "regression/priors/standardise.h"
#include "regression/solvers/blocks/combination.h"
#include "regression/solvers/blocks/equations.h"
#include "regression/solvers/posterior.h"

/// From a formula's terms to the columns of a mixed model.
namespace suitei::regression::detail {

/// The same few columns in every cell of a grouping: a group term (a random effect), or a factor
/// with its products with numbers.
struct GroupedTerm {
  /// A column that is a sum over a factor's levels, with a value for each; see trends.cpp.
  struct Trend {
    std::uint32_t column;
    std::vector<double> values;
  };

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
  /// The place of the levels' own effects, in a factor whose levels have a prior.
  std::optional<std::size_t> level_place{};
  std::vector<Trend> trends{};

  [[nodiscard]] std::uint32_t column(std::size_t cell, std::size_t place) const {
    return static_cast<std::uint32_t>(first + cell * columns.size() + place);
  }

  /// Adds a multiple of one cell's effect, with its trends, to a sum over the columns.
  void add_effect(std::size_t cell, std::size_t place, double factor, SparseVector& sum) const {
    sum.push_back({column(cell, place), factor});
    for (const Trend& trend : trends) {
      if (place == level_place) sum.push_back({trend.column, factor * trend.values[cell]});
    }
  }
};

/// What the prior does with terms that are neither groups nor smooths.
enum class PlainTerms : std::uint8_t {
  flat,      ///< Nothing, as under ml.
  weak,      ///< Numbers and categories get the WeakPrior; other curves are shrunk.
  adaptive,  ///< All but the intercept are shrunk.
};

/// The columns of a mixed model: how each is made from the formula's numbers, and which of them
/// share a scale. Those of the grouped terms come first, and then the dense ones.
struct BlockDesign {
  /// The terms of `problem` become dense columns. If `with_levels`, every term with a category is
  /// missing there and becomes sparse.
  BlockDesign(const Totals& totals, const NormalEquations& problem, const Selection& selection,
              bool with_levels, PlainTerms plain_terms);

  /// A sum over the dense terms that is zero in every fitted row. Its first term is dropped, and a
  /// form is estimable only if the sum is within `slack` of zero for it too.
  struct Dependence {
    Combination terms;
    double slack;
  };

  /// The penalised columns of a term with a smooth, in one cell or else in all `count` of them.
  struct Curve {
    std::size_t term;
    std::optional<std::uint32_t> cell;
    std::size_t count;
    std::vector<std::size_t> blocks{};
  };

  [[nodiscard]] std::size_t size() const { return dense_first + dense.size(); }

  /// Indices past the columns stand for the weights of a level that the rows never showed, which
  /// have only their prior. This is the first of those for a block.
  [[nodiscard]] std::uint32_t unseen(std::size_t block) const;

  /// The second also has any weak prior in it.
  [[nodiscard]] Equations cross_products(const Totals& totals, const NormalEquations& problem,
                                         std::size_t response) const;
  [[nodiscard]] Equations equations(const Totals& totals, const NormalEquations& problem,
                                    std::size_t response) const;

  /// LinearForms::effects for the means of `count` rows. `cells` holds each grouping's cell for
  /// each row, or -1 for a new one.
  [[nodiscard]] std::vector<SparseVector> effects_of_rows(
      const WideMatrix& numbers, std::size_t count,
      std::span<const std::vector<std::int32_t>> cells) const;

  /// Each form as a sum over the columns.
  [[nodiscard]] std::vector<SparseVector> in_columns(const LinearForms& forms) const;
  [[nodiscard]] std::vector<bool> are_estimable(const LinearForms& forms) const;

  PlainTerms plain;
  std::vector<GroupedTerm> grouped;
  /// As sums over the problem's terms, with the `flat` unshrunk ones last. A trend's is empty.
  std::vector<Combination> dense;
  std::uint32_t dense_first = 0;
  std::size_t flat = 0;
  std::vector<ScaledBlock> blocks;
  std::vector<std::uint32_t> slopes;
  std::vector<Dependence> dependences;
  std::vector<Curve> curves;

  /// Of the problem's terms.
  Centring centring;
  /// What each centred term is divided by, or zero if it has no prior.
  WideVector scales;

 private:
  void add_trends(const Totals& totals, const NormalEquations& problem);
};

}  // namespace suitei::regression::detail
