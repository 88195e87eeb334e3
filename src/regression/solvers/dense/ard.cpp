#include "regression/solvers/dense/ard.h"

#include <algorithm>
#include <cmath>

#include "linalg/kernels.h"
#include "linalg/workers.h"

namespace suitei::regression::detail {
namespace {

// Coordinate ascent after Tipping and Faul (2003), with the noise integrated out. It keeps
// K = Z' (I + sum_j t_j x_j x_j')^-1 Z for Z = [X y]. With the other variances fixed, and
// r = 1 + t_j s_j = 1 / (1 - t_j K_jj), the log evidence is
//
//   -log(r) / 2 - df / 2 * log(rest + g / r),   g = r K_jy^2 / K_jj,   rest = K_yy - K_jy^2 / K_jj
//
// which peaks at r = (df - 1) g / rest, or at t_j = 0 if that is below 1. No threshold is involved,
// so units do not matter, and a pruned term can return.
class ArdAscent {
 public:
  ArdAscent(const NormalEquations& problem, std::size_t response, const NoisePrior& noise)
      : problem_(problem),
        noise_(noise),
        count_(problem.observations - (problem.intercept ? 1 : 0)),
        floor_(problem.rounding_floor(response, problem.origins[response])),
        k_(problem.terms + 1, problem.terms + 1),
        variances_(problem.terms) {
    const auto source = [&](std::size_t i) { return i < problem.terms ? i : i + response; };
    for (std::size_t i = 0; i < k_.rows(); ++i) {
      for (std::size_t j = i; j < k_.rows(); ++j) k_[i].set(j, problem.gram[source(i)][source(j)]);
    }
    for (std::size_t term = problem.intercept ? 1 : 0; term < problem.terms; ++term) {
      if (!problem.is_constant(term)) slopes_.push_back(term);
    }
  }

  // Terms that help only together are found by starting with all of them, if the rows allow it.
  bool start_with_all() {
    if (2 * static_cast<double>(slopes_.size()) > count_) return false;
    for (const std::size_t term : slopes_) set(term, 1e10 / problem_.gram.high[term][term]);
    return true;
  }

  const std::vector<double>& climb() {
    for (std::size_t step = 0; step < 1000 + 100 * slopes_.size(); ++step) {
      const auto active =
          static_cast<double>(variances_.size() - std::ranges::count(variances_, 0.0));
      Move best;
      for (const std::size_t term : slopes_) {
        // With as many terms as rows the fit is perfect and the noise vanishes.
        if (variances_[term] == 0 && !noise_.is_proper() && active + 2 > count_) continue;
        const Move move = best_move(term);
        if (move.gain > best.gain) best = move;
      }
      if (best.gain < 1e-10) break;
      set(best.term, best.variance);
    }
    return variances_;
  }

 private:
  struct Move {
    std::size_t term = 0;
    double variance = 0;
    double gain = 0;
  };

  [[nodiscard]] Move best_move(std::size_t term) const {
    const std::size_t y = problem_.terms;
    const DoubleDouble own = k_[term][term];
    const DoubleDouble explained = k_[term][y] * (k_[term][y] / own);
    const double ratio = 1 / (1 - own * variances_[term]).high;
    const double sparsity = own.high * ratio;
    if (!(sparsity > problem_.tolerances[term])) return {};
    const double g = explained.high * ratio;
    const double rest = std::max((k_[y][y] - explained).high, floor_) + 2 * noise_.rate;
    const double df = noise_.df(count_);
    const double peak = noise_.sd ? g / noise_.variance(0, 0) : (df - 1) * g / rest;
    // Past this bound, undoing a step would cancel more digits than K has.
    const double bound = 1e13 * std::sqrt(sparsity / problem_.gram.high[term][term]);
    const double best = std::max(std::min(peak, bound), 1.0);
    const double change = g / best - explained.high;
    const double loss = noise_.sd ? change / noise_.variance(0, 0)
                                  : df * std::log1p(change / (rest + explained.high));
    return {term, (best - 1) / sparsity, -(std::log(best / ratio) + loss) / 2};
  }

  void set(std::size_t term, double variance) {
    const DoubleDouble change = two_sum(variance, -variances_[term]);
    const DoubleDouble factor = change / (1 + change * k_[term][term]);
    const std::size_t size = k_.rows();
    WideMatrix column(1, size);
    for (std::size_t i = 0; i < size; ++i) column[0].set(i, k_.symmetric(i, term));
    for (std::size_t i = 0; i < size; ++i) {
      add_scaled(k_[i].from(i), -factor * column[0][i], column[0].from(i), size - i);
    }
    variances_[term] = variance;
    Workers::poll();
  }

  const NormalEquations& problem_;
  const NoisePrior& noise_;
  double count_;
  double floor_;
  WideMatrix k_;
  std::vector<double> variances_;
  std::vector<std::size_t> slopes_;
};

DensePosterior posterior_with_variances(const NormalEquations& problem, std::size_t response,
                                        const NoisePrior& noise, std::span<const std::string> names,
                                        const std::vector<double>& variances) {
  WideVector precisions(problem.terms);
  std::vector<bool> pruned(problem.terms);
  std::vector<std::string> pruned_names;
  for (std::size_t term = problem.intercept ? 1 : 0; term < problem.terms; ++term) {
    if (variances[term] > 0) {
      precisions[term] = 1 / variances[term];
    } else if (!problem.is_constant(term)) {
      pruned[term] = true;
      pruned_names.push_back(names[term]);
    }
  }
  DensePosterior result =
      ConjugateFit(problem, Cholesky::diagonal(precisions), 1, pruned).posterior(response, noise);
  result.report.pruned_terms = std::move(pruned_names);
  return result;
}

}  // namespace

DensePosterior fit_ard(const NormalEquations& problem, std::size_t response,
                       const NoisePrior& noise, std::span<const std::string> names) {
  DensePosterior from_none = posterior_with_variances(problem, response, noise, names,
                                                      ArdAscent(problem, response, noise).climb());
  ArdAscent search(problem, response, noise);
  if (!search.start_with_all()) return from_none;
  DensePosterior from_all =
      posterior_with_variances(problem, response, noise, names, search.climb());
  const bool is_better = from_all.report.log_evidence > from_none.report.log_evidence + 1e-6;
  return is_better ? std::move(from_all) : std::move(from_none);
}

}  // namespace suitei::regression::detail
