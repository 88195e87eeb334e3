// The rows' covariance is v V, with V = I + sum_j t_j V_j linear in the group terms' variances and
// covariances t. Those are identified exactly if their Fisher information under REML is not
// singular (Rothenberg, 1971). With f = log det V + log det X'V^-1 X, which a factorisation gives,
// twice that information is
//
//   (log v, log v): N - rank X      (log v, t_j): df/dt_j      (t_j, t_k): -d2f/dt_j dt_k
//
// It does not involve the response, and its rank is the same at every t.

#include "regression/solvers/sparse/identification.h"

#include <fmt/core.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "base/text.h"
#include "regression/solvers/sparse/differences.h"
#include "suitei/error.h"

namespace suitei::regression::detail {
namespace {

// Entries (i, j) and (j, i) of one term's covariance, by their places in Variances.
struct CovarianceEntry {
  const GroupedTerm* term;
  std::size_t upper;
  std::size_t lower;
  double trial_variance;
};

// Whether each level of one term shares its rows with just one level of the other.
bool have_same_levels(const Totals& totals, const GroupedTerm& a, const GroupedTerm& b) {
  if (a.cells != b.cells) return false;
  std::size_t links = 0;
  totals.categories.for_each_link(a.grouping, b.grouping, *totals.scheme,
                                  [&](std::size_t, std::size_t, auto) { ++links; });
  return links <= a.cells;
}

// Counting settles the usual large model, and saves its factorisations: one effect for each level,
// more levels than the flat terms could fit, far fewer than the rows, and no other term with them.
bool is_plainly_identified(const Totals& totals, const GroupedTerm& term, const BlockDesign& design,
                           const Equations& equations) {
  const auto repeats_term = [&](const GroupedTerm& other) {
    return &other != &term && have_same_levels(totals, term, other);
  };
  return term.columns.size() == 1 && term.columns[0][0].factor != 0 &&
         term.cells > equations.flat &&
         static_cast<double>(term.cells + equations.flat) < equations.observations / 2 &&
         std::ranges::none_of(design.grouped, repeats_term);
}

// Any positive definite covariances would do; these keep the differences above their rounding.
double trial_variance(const ScaledBlock& block, const Equations& equations) {
  return std::min(1.0, 1e4 * static_cast<double>(block.units()) / equations.observations);
}

// The other scales are next to zero. Taken as known multiples of the noise, they would identify it.
Variances trial_variances(const System& system, const std::vector<CovarianceEntry>& entries) {
  Variances variances(system.variance_count(), 1e-9 / system.equations().observations);
  for (const auto& [term, upper, lower, variance] : entries)
    variances[upper] = variances[lower] = upper == lower ? variance : 0;
  return variances;
}

// Under the adaptive prior a factor has a variance too, which a group term might repeat. The
// factors come first, so that it is the group term that is found to depend on them.
std::vector<CovarianceEntry> covariance_entries(const BlockDesign& design, const System& system) {
  const Equations& equations = system.equations();
  std::vector<CovarianceEntry> entries;
  const auto add_block = [&](const GroupedTerm& term, std::size_t index) {
    const ScaledBlock& block = equations.blocks[index];
    const std::size_t start = system.start_of(index);
    for (std::size_t i = 0; i < block.width; ++i) {
      for (std::size_t j = i; j < block.width; ++j) {
        entries.push_back({&term, start + i * block.width + j, start + j * block.width + i,
                           trial_variance(block, equations)});
      }
    }
  };
  for (const GroupedTerm& factor : design.grouped) {
    const auto is_alike = [&](const GroupedTerm& term) {
      return term.group && term.cells == factor.cells;
    };
    if (!factor.level_place || std::ranges::none_of(design.grouped, is_alike)) continue;
    const auto block = std::ranges::find(equations.blocks, factor.column(0, *factor.level_place),
                                         [](const ScaledBlock& each) { return each.columns[0]; });
    add_block(factor, block - equations.blocks.begin());
  }
  for (const GroupedTerm& term : design.grouped) {
    if (term.group) add_block(term, term.block);
  }
  return entries;
}

// In units of the trial variances, so that one informative contrast counts about 1. The noise is
// variable 0.
WideMatrix fisher_information(const System& system, const std::vector<CovarianceEntry>& entries) {
  constexpr double step = 2e-3;
  const Variances centre = trial_variances(system, entries);
  const CentralDifferences f(entries.size(), system.plan().operations(),
                             [&](const CentralDifferences::Steps& steps, std::size_t /*index*/) {
                               Variances variances = centre;
                               for (std::size_t at = 0; const CovarianceEntry& entry : entries) {
                                 variances[entry.lower] = variances[entry.upper] +=
                                     steps[at++] * step * entry.trial_variance;
                               }
                               const System::Solution solution = system.solve(variances);
                               return solution.factor.is_valid() ? solution.log_determinant_ratio()
                                                                 : not_available;
                             });
  WideMatrix information(entries.size() + 1, entries.size() + 1);
  information.high[0][0] = system.count();
  for (std::size_t i = 0; i < entries.size(); ++i) {
    information.high[0][i + 1] = f.gradient[i] / step;
    for (std::size_t j = i; j < entries.size(); ++j)
      information.high[i + 1][j + 1] = -f.hessian[i][j] / (step * step);
  }
  return information;
}

// `multiples` writes the variance's information in those of the noise and the earlier entries.
[[noreturn]] void refuse_entry(const Basis& basis, const std::vector<CovarianceEntry>& entries,
                               std::size_t entry, const WideVector& multiples) {
  const auto label = [&](const GroupedTerm& term) {
    return printable(basis.groups[term.group.value()].label);
  };
  const GroupedTerm& term = *entries[entry].term;
  std::vector<std::string> others;
  for (std::size_t at = 0; at <= entry; ++at) {
    if (std::abs(multiples[at].high) < 1e-2) continue;
    const GroupedTerm* const other = at == 0 ? nullptr : entries[at - 1].term;
    if (other == &term) continue;
    std::string name = other == nullptr ? "the noise"
                       : other->group   ? "the other group term of " + label(*other)
                                        : "the factor with the same levels";
    if (std::ranges::count(others, name) == 0) others.push_back(std::move(name));
  }
  const std::string cannot = fmt::format("the effects of {} cannot be told from", label(term));
  if (others == std::vector<std::string>{"the noise"}) {
    throw InputError(
        fmt::format("{} the noise, as its {} levels have too few rows each", cannot, term.cells),
        term.columns.size() > 1 ? "give each level fewer effects, as in (1 | g), or give the noise"
                                : "leave that group term out, or give the noise");
  }
  if (!others.empty())
    throw InputError(fmt::format("{} {}", cannot, fmt::join(others, " and ")), "leave one out");
  if (term.columns.size() > 1) {
    throw InputError(cannot + " each other, or from the plain terms",
                     "a slope by level needs a number that varies within the levels, and no plain "
                     "term with the same levels");
  }
  throw InputError(fmt::format("{} the plain terms, which already fit {}", cannot,
                               term.cells == 1 ? "its one level" : "each of its levels"),
                   "write either the factor or the group term, not both");
}

}  // namespace

void check_identified(const Totals& totals, const BlockDesign& design, const System& system,
                      bool is_noise_known) {
  if (std::ranges::all_of(design.grouped, [&](const GroupedTerm& term) {
        return !term.group || is_plainly_identified(totals, term, design, system.equations());
      }))
    return;
  const std::vector<CovarianceEntry> entries = covariance_entries(design, system);
  const WideMatrix information = fisher_information(system, entries);
  std::vector<double> tolerances = {is_noise_known ? HUGE_VAL : 0};
  for (std::size_t at = 1; at <= entries.size(); ++at) {
    // The search has its own message for equations that are singular.
    if (std::isnan(information.high[at][at])) return;
    tolerances.push_back(1e-4 + 3e-5 * information.high[at][at]);
  }
  const Cholesky root(information, tolerances);
  for (std::size_t entry = 0; entry < entries.size(); ++entry) {
    if (root.is_kept(entry + 1) || !entries[entry].term->group) continue;
    WideVector column(root.size());
    for (std::size_t row = 0; row <= entry; ++row) column[row] = root[row][entry + 1];
    refuse_entry(totals.layout.basis(), entries, entry, root.solve(column));
  }
}

}  // namespace suitei::regression::detail
