// What a summary says about group terms.

#include <algorithm>
#include <cmath>

#include "linalg/workers.h"
#include "regression/fit/solve.h"

namespace suitei::regression::detail {
namespace {

// Raw columns by standardised ones: what a weight of the latter adds to the effect of the former.
Matrix effect_factors(const GroupedTerm& by_level) {
  Matrix factors(by_level.columns.size(), by_level.columns.size());
  for (std::size_t place = 0; place < by_level.columns.size(); ++place) {
    for (const auto& [raw, factor] : by_level.columns[place]) factors[raw][place] = factor.high;
  }
  return factors;
}

// Posterior means, for bayes.
void add_spreads(const GroupedTerm& by_level, const SparsePosterior& posterior,
                 std::span<GroupSummary> terms) {
  const std::size_t width = terms.size();
  const Matrix factors = effect_factors(by_level);
  for (std::size_t component = 0; component < posterior.shares.size(); ++component) {
    const double* const block = posterior.block_covariance(component, by_level.block);
    const auto covariance = [&](std::size_t a, std::size_t b) {
      double sum = 0;
      for (std::size_t at = 0; at < width * width; ++at)
        sum += factors[a][at / width] * block[at] * factors[b][at % width];
      return sum;
    };
    for (std::size_t a = 0; a < width; ++a) {
      terms[a].sd += posterior.shares[component] *
                     std::sqrt(covariance(a, a) * posterior.noise_variances[component]);
      terms[a].correlations.resize(a);
      for (std::size_t b = 0; b < a; ++b) {
        terms[a].correlations[b] += posterior.shares[component] * covariance(a, b) /
                                    std::sqrt(covariance(a, a) * covariance(b, b));
      }
    }
  }
}

void add_effects(const Totals& totals, const GroupedTerm& by_level,
                 const SparsePosterior& posterior, Estimate estimate, double level,
                 std::span<GroupSummary> terms) {
  constexpr std::size_t batch = 256;
  const Cells& cells = totals.categories.cells[by_level.grouping];
  const Term& variables = totals.scheme->groupings[by_level.grouping].factors;
  const Matrix factors = effect_factors(by_level);
  const Projection::Coverage coverage{level, two_sided_quantile(level, posterior.df)};
  for (std::size_t first = 0; first < by_level.cells; first += batch) {
    std::vector<SparseVector> effects;
    for (std::size_t cell = first; cell < std::min(first + batch, by_level.cells); ++cell) {
      std::string name;
      for (std::size_t at = 0; at < variables.size(); ++at) {
        name += (at > 0 ? ":" : "") +
                totals.layout.shown_level(variables[at], cells.levels_of(cell)[at]);
      }
      for (std::size_t raw = 0; raw < terms.size(); ++raw) {
        SparseVector& effect = effects.emplace_back();
        for (std::size_t place = 0; place < terms.size(); ++place)
          effect.push_back({by_level.column(cell, place), factors[raw][place]});
        terms[raw].levels.push_back(name);
      }
    }
    const LinearForms forms{WideMatrix(0, effects.size()), std::move(effects)};
    const WideMatrix means = posterior.means(forms);
    Projection projection = posterior.project(forms);
    for (std::size_t index = 0; index < forms.size(); ++index) {
      GroupSummary& term = terms[index % terms.size()];
      const double effect = term.effects.emplace_back(means.high[0][index]);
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

std::vector<GroupSummary> describe_groups(const Totals& totals, const SparsePosterior& posterior,
                                          Estimate estimate, double level) {
  const Scheme& scheme = *totals.scheme;
  const BlockDesign& design = posterior.design();
  std::vector<GroupSummary> result;
  for (std::size_t group = 0; group < scheme.groups.size(); ++group) {
    const auto by_level =
        std::ranges::find(design.grouped, std::optional(group), &GroupedTerm::group);
    if (by_level == design.grouped.end()) continue;
    for (const std::size_t number : by_level->numbers) {
      result.push_back(
          {totals.layout.basis().groups[group].label,
           number == scheme.ones() ? "(Intercept)" : scheme.numbers.column_name(number), 0});
    }
    const auto terms = std::span(result).last(by_level->numbers.size());
    add_spreads(*by_level, posterior, terms);
    add_effects(totals, *by_level, posterior, estimate, level, terms);
  }
  return result;
}

}  // namespace suitei::regression::detail
