// What a summary says about group terms.

#include <algorithm>
#include <cmath>

#include "linalg/workers.h"
#include "regression/fit/solve.h"

namespace suitei::regression::detail {
namespace {

// Raw columns by standardised ones: what a weight of the latter adds to the effect of the former.
Matrix effect_factors(const Hierarchy::Piece& piece) {
  Matrix factors(piece.columns.size(), piece.columns.size());
  for (std::size_t place = 0; place < piece.columns.size(); ++place) {
    for (const auto& [raw, factor] : piece.columns[place]) factors[raw][place] = factor.high;
  }
  return factors;
}

// Posterior means, for bayes.
void add_spreads(const Hierarchy::Piece& piece, const Posterior& posterior,
                 std::span<GroupSummary> terms) {
  const std::size_t width = terms.size();
  const Matrix factors = effect_factors(piece);
  for (std::size_t part = 0; part < posterior.shares.size(); ++part) {
    const double* const block = &posterior.mixture->scales()
                                     .parts[part]
                                     .for_means[posterior.mixture->system().start_of(piece.block)];
    const auto covariance = [&](std::size_t a, std::size_t b) {
      double sum = 0;
      for (std::size_t at = 0; at < width * width; ++at)
        sum += factors[a][at / width] * block[at] * factors[b][at % width];
      return sum;
    };
    for (std::size_t a = 0; a < width; ++a) {
      terms[a].sd +=
          posterior.shares[part] * std::sqrt(covariance(a, a) * posterior.noise_variances[part]);
      terms[a].correlations.resize(a);
      for (std::size_t b = 0; b < a; ++b) {
        terms[a].correlations[b] += posterior.shares[part] * covariance(a, b) /
                                    std::sqrt(covariance(a, a) * covariance(b, b));
      }
    }
  }
}

void add_effects(const Totals& totals, const Hierarchy::Piece& piece, const Posterior& posterior,
                 Estimate estimate, double level, std::span<GroupSummary> terms) {
  constexpr std::size_t batch = 256;
  const Cells& cells = totals.categories.cells[piece.grouping];
  const Term& variables = totals.scheme->groupings[piece.grouping].factors;
  const Matrix factors = effect_factors(piece);
  const Projection::Coverage coverage{level, two_sided_quantile(level, posterior.df)};
  for (std::size_t first = 0; first < piece.cells; first += batch) {
    std::vector<Functional> effects;
    for (std::size_t cell = first; cell < std::min(first + batch, piece.cells); ++cell) {
      std::string name;
      for (std::size_t at = 0; at < variables.size(); ++at) {
        name += (at > 0 ? ":" : "") +
                totals.layout.shown_level(variables[at], cells.levels_of(cell)[at]);
      }
      for (std::size_t raw = 0; raw < terms.size(); ++raw) {
        Functional& effect = effects.emplace_back();
        for (std::size_t place = 0; place < terms.size(); ++place)
          effect.push_back({piece.column(cell, place), factors[raw][place]});
        terms[raw].levels.push_back(name);
      }
    }
    Projection projection(posterior, effects);
    for (std::size_t index = 0; index < effects.size(); ++index) {
      GroupSummary& term = terms[index % terms.size()];
      const double effect = term.effects.emplace_back(posterior.mixture->mean(effects[index]));
      const auto spread =
          estimate == Estimate::map ? Projection::Spread{} : projection.spread(index, 0, &coverage);
      term.standard_errors.push_back(spread.sd);
      term.lower.push_back(effect + spread.lower);
      term.upper.push_back(effect + spread.upper);
    }
    Workers::poll();
  }
}

}  // namespace

std::vector<GroupSummary> describe_groups(const Totals& totals, const Hierarchy& hierarchy,
                                          const Posterior& posterior, Estimate estimate,
                                          double level) {
  const Scheme& scheme = *totals.scheme;
  std::vector<GroupSummary> result;
  for (std::size_t group = 0; group < scheme.groups.size(); ++group) {
    const auto piece =
        std::ranges::find(hierarchy.pieces, std::optional(group), &Hierarchy::Piece::group);
    if (piece == hierarchy.pieces.end()) continue;
    for (const std::size_t number : piece->numbers) {
      result.push_back(
          {totals.layout.basis().groups[group].label,
           number == scheme.ones() ? "(Intercept)" : scheme.numbers.column_name(number), 0});
    }
    const auto terms = std::span(result).last(piece->numbers.size());
    add_spreads(*piece, posterior, terms);
    add_effects(totals, *piece, posterior, estimate, level, terms);
  }
  return result;
}

}  // namespace suitei::regression::detail
