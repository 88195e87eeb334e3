// Correlated random effects (Mundlak, 1978), for the adaptive prior. If the effects of a factor g
// were shrunk as if unrelated to a term x, then x's slope would take what the levels share with x,
// and `+ g` would not control for g. So a level's effect is u + c * (the level's mean of x), where
// u is shrunk and c is one more weight. The column of those means is called a trend here.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "linalg/kernels.h"
#include "regression/solvers/blocks/block_design.h"

namespace suitei::regression::detail {
namespace {

// A term gets a trend only if its analysis of variance by the levels is significant.
constexpr double significance = 0.05;
// These two bound the cost. Each level of a factor this small counts as a term that may need a
// trend in the other factors.
constexpr std::size_t most_trends = 40;
constexpr std::size_t most_treatments = 12;

class TrendFinder {
 public:
  TrendFinder(const Totals& totals, const NormalEquations& problem, const GroupedTerm& by_level)
      : totals_(totals), problem_(problem), grouped_(by_level) {
    const WideMatrix counts = sums_of({{Site{totals.scheme->ones()}}});
    weights_.assign(counts.high[0], counts.high[0] + by_level.cells);
    levels_ = static_cast<double>(by_level.cells - std::ranges::count(weights_, 0.0));
  }

  void consider_terms(std::span<const Combination> columns) {
    WideMatrix terms = sums_of(problem_.sites);
    for (std::size_t term = 1; problem_.intercept && term < problem_.terms; ++term)
      add_scaled(terms[term], -problem_.means[term], terms[0], grouped_.cells);
    for (const Combination& column : columns) {
      WideMatrix sums(1, grouped_.cells);
      DoubleDouble squares;
      for (const Addend& a : column) {
        add_scaled(sums[0], a.factor, terms[a.index], grouped_.cells);
        for (const Addend& b : column)
          squares += a.factor * problem_.gram.symmetric(a.index, b.index) * b.factor;
      }
      consider({sums.high[0], grouped_.cells}, squares.high);
      terms_.push_back({{sums.high[0], sums.high[0] + grouped_.cells}, squares.high});
    }
  }

  // With another factor in the model, a slope is estimated from its term's residuals about that
  // factor's means, so those residuals may need a trend too.
  void consider_beside(const TrendFinder& other) {
    other.grouped_.cells <= most_treatments ? consider_levels(other.grouped_)
                                            : consider_remainders(other);
  }

  // The strongest trends, made orthonormal over the rows. There are none if they span all the
  // factor's contrasts, since they would then only repeat the levels' own effects.
  std::vector<std::vector<double>> take_trends() {
    std::ranges::stable_sort(related_, std::greater<>(), &Related::f_statistic);
    std::vector<std::vector<double>> basis;
    for (auto& [f_statistic, means] : related_) {
      const double before = mean_product(means, means);
      for (const std::vector<double>& earlier : basis)
        add_scaled(means.data(), -mean_product(means, earlier), earlier.data(), means.size());
      const double left = mean_product(means, means);
      if (left <= 1e-8 * before) continue;
      for (double& mean : means) mean /= std::sqrt(left);
      basis.push_back(std::move(means));
      if (basis.size() == most_trends) break;
    }
    if (static_cast<double>(basis.size()) + 1 >= levels_) basis.clear();
    return basis;
  }

 private:
  struct Related {
    double f_statistic;
    std::vector<double> means;
  };
  struct Summed {
    std::vector<double> sums;
    double squares;
  };

  void consider_remainders(const TrendFinder& other) {
    const Scheme& scheme = *totals_.scheme;
    const std::size_t i = scheme.groupings[grouped_.grouping].place_of(scheme.ones());
    const std::size_t j = scheme.groupings[other.grouped_.grouping].place_of(scheme.ones());
    for (std::size_t term = 0; term < terms_.size(); ++term) {
      Summed left = terms_[term];
      const std::vector<double>& theirs = other.terms_[term].sums;
      totals_.categories.for_each_link(grouped_.grouping, other.grouped_.grouping, scheme,
                                       [&](std::size_t cell, std::size_t linked, auto product) {
                                         if (product(i, j).high == 0) return;
                                         const double mean =
                                             theirs[linked] / other.weights_[linked];
                                         left.sums[cell] -= product(i, j).high * mean;
                                         left.squares -= product(i, j).high * mean * mean;
                                       });
      if (left.squares > 1e-9 * terms_[term].squares) consider(left.sums, left.squares);
    }
  }

  void consider_levels(const GroupedTerm& other) {
    std::vector<Site> sites;
    for (std::uint32_t cell = 0; cell < other.cells; ++cell)
      sites.push_back({totals_.scheme->ones(), other.grouping, cell});
    const WideMatrix counts = sums_of(sites);
    for (std::size_t cell = 0; cell < other.cells; ++cell) {
      const std::span sums(counts.high[cell], grouped_.cells);
      consider(sums, std::accumulate(sums.begin(), sums.end(), 0.0));
    }
  }

  [[nodiscard]] WideMatrix sums_of(std::span<const Site> sites) const {
    return totals_.categories.cross(*totals_.scheme, grouped_.grouping, totals_.scheme->ones(),
                                    sites);
  }

  [[nodiscard]] double mean_product(std::span<const double> a, std::span<const double> b) const {
    double sum = 0;
    for (std::size_t cell = 0; cell < a.size(); ++cell) sum += weights_[cell] * a[cell] * b[cell];
    return sum / problem_.weight;
  }

  // The analysis of variance of one column, from its sums by level and its sum of squares.
  void consider(std::span<const double> sums, double squares) {
    const double mean = std::accumulate(sums.begin(), sums.end(), 0.0) / problem_.weight;
    std::vector<double> means(sums.size());
    for (std::size_t cell = 0; cell < sums.size(); ++cell)
      means[cell] = weights_[cell] > 0 ? sums[cell] / weights_[cell] - mean : 0;
    const double between = mean_product(means, means) * problem_.weight;
    const double within = squares - mean * mean * problem_.weight - between;
    const double df = problem_.observations - levels_;
    // A term that is constant within the levels would be its own trend, and lose its slope.
    if (within <= 1e-9 * squares || df < 1 || levels_ < 3) return;
    const double f_statistic = between / (levels_ - 1) / (within / df);
    if (f_test_p_value(f_statistic, levels_ - 1, df) < significance)
      related_.push_back({f_statistic, std::move(means)});
  }

  const Totals& totals_;
  const NormalEquations& problem_;
  const GroupedTerm& grouped_;
  std::vector<double> weights_;
  double levels_;
  std::vector<Summed> terms_;
  std::vector<Related> related_;
};

}  // namespace

void BlockDesign::add_trends(const Totals& totals, const NormalEquations& problem) {
  const auto shrunk = std::span(dense).first(dense.size() - flat);
  const auto first = static_cast<std::uint32_t>(dense_first + shrunk.size());
  ScaledBlock block;
  std::vector<TrendFinder> finders;
  for (const GroupedTerm& by_level : grouped) {
    if (by_level.level_place)
      finders.emplace_back(totals, problem, by_level).consider_terms(shrunk);
  }
  auto finder = finders.begin();
  for (GroupedTerm& by_level : grouped) {
    if (!by_level.level_place) continue;
    for (const TrendFinder& other : finders) {
      if (&other != &*finder) finder->consider_beside(other);
    }
    for (std::vector<double>& values : (finder++)->take_trends()) {
      block.columns.push_back(first + static_cast<std::uint32_t>(block.columns.size()));
      by_level.trends.push_back({block.columns.back(), std::move(values)});
    }
  }
  if (block.columns.empty()) return;
  dense.insert(dense.end() - static_cast<std::ptrdiff_t>(flat), block.columns.size(), {});
  blocks.push_back(std::move(block));
}

}  // namespace suitei::regression::detail
