#include "regression/fit/solve.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "linalg/dense.h"
#include "suitei/error.h"
#include "suitei/regression/warning.h"

namespace suitei::regression::detail {
namespace {

// Up to this many terms, least squares costs little, and names those that are dependent.
constexpr std::size_t few_terms = 300;
// With more slopes than this and few rows, adapting would take minutes.
constexpr std::size_t most_scarce_slopes = 1200;

bool has_groups(const Basis& basis) { return !basis.groups.empty() && !basis.absorbs; }

// Nothing unless the prior is put on every level of the categories.
std::optional<std::vector<TermSum>> level_sums(const Totals& totals, const Selection& selection,
                                               const FitOptions& options) {
  const bool has_levels = std::ranges::any_of(
      totals.scheme->terms, [](const auto& place) { return place.grouping.has_value(); });
  if (!has_levels || !is_adaptive(options) || totals.layout.basis().absorbs) return std::nullopt;
  return express_columns(totals.layout, selection);
}

Selection without_levels(const Totals& totals, const Selection& selection) {
  const std::size_t first = selection.names.size() - selection.columns.size();
  Selection result;
  for (std::size_t term = 0; term < selection.names.size(); ++term) {
    if (term >= first) {
      const std::size_t column = selection.columns[term - first];
      if (totals.scheme->terms[totals.layout.term_of(column)].grouping) continue;
      result.columns.push_back(column);
    }
    result.names.push_back(selection.names[term]);
    result.monomials.push_back(selection.monomials[term]);
  }
  return result;
}

// The column of ones: the intercept, or else all the cells of a term that is only categories.
TermSum constant_column(const Layout& layout, std::span<const TermSum> sums) {
  const Basis& basis = layout.basis();
  if (basis.intercept) return {{0, 1}};
  TermSum result;
  for (std::size_t term = 0; !sums.empty() && result.empty() && term < basis.terms.size(); ++term) {
    if (!std::ranges::all_of(basis.terms[term],
                             [&](std::size_t index) { return basis.variables[index].is_category; }))
      continue;
    for (std::size_t column = layout.term_start(term); column < layout.term_start(term + 1);
         ++column) {
      for (const auto& [selected, count] : sums[column]) result[selected] += count;
    }
  }
  return result;
}

// With one scale and no sparse columns, the spectrum gives the posterior exactly and at once.
bool has_one_scale(const Hierarchy& hierarchy, const Problem& problem) {
  if (!hierarchy.pieces.empty() || hierarchy.flat > (problem.intercept ? 1 : 0)) return false;
  const std::size_t slopes = hierarchy.slopes.size();
  if (!hierarchy.blocks.empty()) return hierarchy.blocks.size() == 1 && slopes == 0;
  return slopes < least_adaptive_slopes ||
         (slopes > most_scarce_slopes && !rows_are_ample(problem.observations, slopes));
}

void check_identified(const Totals& totals, const Hierarchy& hierarchy) {
  const Basis& basis = totals.layout.basis();
  for (const Hierarchy::Piece& piece : hierarchy.pieces) {
    if (basis.precision_input || static_cast<double>(piece.cells) < totals.observations.high)
      continue;
    throw InputError(
        fmt::format(
            "every row has its own level of {}, so its effects cannot be told from the noise",
            printable(basis.groups[piece.group.value()].label)),
        "leave that group term out");
  }
}

class ScaleEstimator {
 public:
  ScaleEstimator(const Totals& totals, const Problem& problem, const FitOptions& options,
                 TermEstimates& result)
      : totals_(totals),
        problem_(problem),
        options_(options),
        result_(result),
        hierarchy_(*result.hierarchy),
        is_ml_(options.estimate == Estimate::ml),
        noise_(is_ml_ ? Prior{} : options.prior) {
    noise_.check_enough(problem.observations - static_cast<double>(hierarchy_.flat),
                        problem.observations);
    if (is_ml_) check_identified(totals, hierarchy_);
  }

  Posterior fit(std::size_t response, std::optional<Scales> known, const TermSum& constant,
                const std::shared_ptr<const std::vector<Combination>>& readout) {
    auto system = std::make_unique<const System>(hierarchy_.equations(totals_, problem_, response));
    Scales scales = known ? std::move(*known) : settle_scales(*system, rule(), noise_);
    const double count = rule() == ScaleRule::likelihood ? problem_.observations : system->count();
    // With the scales taken as known, no t law is right for a model with groups.
    const double df = is_ml_ && !hierarchy_.pieces.empty() ? HUGE_VAL : noise_.df(system->count());
    const auto mixture = std::make_shared<const ScaleMixture>(std::move(system), std::move(scales));

    WideVector origin(readout->size());
    for (const auto& [term, times] : constant) origin[term] = problem_.origins[response][0] * times;
    Posterior posterior(mixture, readout, std::move(origin), df);
    for (std::size_t part = 0; part < mixture->size(); ++part)
      posterior.noise_variances.push_back(noise_.variance(count, mixture->squares(part)));
    ResponseSummary& report = posterior.report;
    (is_ml_ ? report.log_likelihood : report.log_evidence) = mixture->scales().log_density;
    report.prior_scale = mixture->scales().slope_scale;
    if (!mixture->scales().converged)
      warn(warning::not_converged("the search for the terms' scales stopped before it settled"));
    if (is_ml_) check_boundary(*mixture);
    return posterior;
  }

 private:
  [[nodiscard]] ScaleRule rule() const {
    if (is_ml_) return options_.reml ? ScaleRule::restricted : ScaleRule::likelihood;
    return options_.estimate == Estimate::map ? ScaleRule::mode : ScaleRule::integral;
  }

  void warn(Warning warning) {
    if (std::ranges::count(result_.warnings, warning.message, &Warning::message) == 0)
      result_.warnings.push_back(std::move(warning));
  }

  void check_boundary(const ScaleMixture& mixture) {
    for (const Hierarchy::Piece& piece : hierarchy_.pieces) {
      const std::size_t width = piece.columns.size();
      Matrix covariance(width + 1, width + 1);
      for (std::size_t i = 0; i < width; ++i) {
        std::copy_n(&mixture.scales().parts[0].for_means[mixture.system().start_of(piece.block) +
                                                         i * width],
                    width, covariance[i]);
        covariance[i][i] -= 1e-8 + 1e-6 * covariance[i][i];
      }
      if (factor_bordered(covariance)) continue;
      warn(warning::boundary_fit(
          fmt::format("the likelihood is highest where the effects of {} have an sd of 0 or a "
                      "correlation of 1; the default estimate, bayes, allows for that doubt",
                      printable(totals_.layout.basis().groups[piece.group.value()].label))));
    }
  }

  const Totals& totals_;
  const Problem& problem_;
  const FitOptions& options_;
  TermEstimates& result_;
  const Hierarchy& hierarchy_;
  bool is_ml_;
  NoisePrior noise_;
};

void add_flat_terms(const Hierarchy& hierarchy, const FitOptions& options, Estimates& result) {
  if (options.estimate == Estimate::ml) return;
  for (const Combination& column : std::span(hierarchy.dense).last(hierarchy.flat))
    result.flat_terms.push_back(hierarchy.terms.names[column[0].index]);
}

// Every estimate but those with several scales.
TermEstimates estimate_in_closed_form(const Selection& selection, const LeastSquares& fit,
                                      const FitOptions& options,
                                      std::optional<Cholesky> root = {}) {
  return {estimate(fit, selection, options, std::move(root)), fit.problem.centres,
          fit.factor.rank()};
}

TermEstimates estimate_scales(const Totals& totals, const Selection& selection,
                              const LeastSquares& fit, const FitOptions& options,
                              KnownScales known) {
  const bool is_whole = fit.problem.terms == selection.names.size();
  const bool has_prior = options.estimate != Estimate::ml;
  // All the mass is then at zero noise, whatever the prior, and least squares has that limit.
  std::vector<bool> is_exact;
  for (std::size_t response = 0; response < fit.problem.responses; ++response) {
    is_exact.push_back(has_prior && is_whole && fit.is_exact(response) &&
                       !has_groups(totals.layout.basis()) &&
                       !NoisePrior(options.prior).is_proper());
  }
  if (std::ranges::count(is_exact, false) == 0)
    return estimate_in_closed_form(selection, fit, options);

  const auto sums = level_sums(totals, selection, options);
  const auto column_sums = sums ? std::span(*sums) : std::span<const TermSum>();
  Selection dense = sums ? without_levels(totals, selection) : selection;
  // In `0 + g` the levels stand for the intercept, so they shrink to their mean and not to zero.
  const TermSum constant = constant_column(totals.layout, column_sums);
  if (!constant.empty() && !dense.has_intercept()) {
    dense.names.insert(dense.names.begin(), "(Intercept)");
    dense.monomials.insert(dense.monomials.begin(), Monomial());
  }
  std::optional<Problem> own;
  const Problem& problem =
      dense.names.size() == fit.problem.terms && dense.has_intercept() == fit.problem.intercept
          ? fit.problem
          : own.emplace(totals, dense);
  const auto hierarchy =
      std::make_shared<const Hierarchy>(totals, problem, dense, sums.has_value(), has_prior);
  if (has_prior && has_one_scale(*hierarchy, problem)) {
    if (hierarchy->blocks.empty()) return estimate_in_closed_form(selection, fit, options);
    return estimate_in_closed_form(selection, fit, options,
                                   scaling_root(hierarchy->centring, hierarchy->scales));
  }

  TermEstimates result{{}, {}, fit.factor.rank(), hierarchy};
  if (!has_prior && options.prior != Prior{}) result.warnings.push_back(prior_is_ignored());
  add_flat_terms(*hierarchy, options, result);
  const auto readout = std::make_shared<const std::vector<Combination>>(
      hierarchy->read_out(totals, selection, column_sums, constant, result.centres));
  ScaleEstimator estimator(totals, problem, options, result);
  known.resize(problem.responses);
  std::optional<Estimates> limits;
  for (std::size_t response = 0; response < problem.responses; ++response) {
    if (is_exact[response] && hierarchy->pieces.empty()) {
      if (!limits) limits = estimate(fit, selection, options);
      result.posteriors.push_back(limits->posteriors[response]);
    } else {
      result.posteriors.push_back(
          estimator.fit(response, std::move(known[response]), constant, readout));
    }
  }
  if (!is_whole)
    result.rank = std::min(selection.names.size(), result.posteriors[0].mixture->system().rank());
  return result;
}

}  // namespace

bool is_adaptive(const FitOptions& options) {
  return options.estimate != Estimate::ml && options.prior.scale == PriorScale::adaptive &&
         !replaces_default(options.prior);
}

Selection terms_to_factor(const Totals& totals, const Selection& selection,
                          const FitOptions& options) {
  return selection.names.size() > few_terms && level_sums(totals, selection, options)
             ? without_levels(totals, selection)
             : selection;
}

TermEstimates estimate_terms(const Totals& totals, const Selection& selection,
                             const LeastSquares& fit, const FitOptions& options,
                             KnownScales known) {
  const Basis& basis = totals.layout.basis();
  const bool has_scales =
      has_groups(basis) || std::ranges::any_of(basis.variables, &Variable::is_smooth);
  if (has_scales && options.estimate != Estimate::ml && !is_adaptive(options)) {
    throw InvalidArgument(
        "a group term or a smooth has a scale of its own, which only the default prior gives it",
        "leave out the prior on the weights; the noise may still be given");
  }
  TermEstimates result = has_scales || options.reml || is_adaptive(options)
                             ? estimate_scales(totals, selection, fit, options, std::move(known))
                             : estimate_in_closed_form(selection, fit, options);
  if (const auto& absorption = fit.problem.absorption) {
    result.rank += absorption->rank;
    for (const GroupTerm& group : basis.groups) result.flat_terms.push_back("| " + group.label);
    if (!absorption->converged)
      result.warnings.push_back(
          warning::not_converged("the absorbed effects were not solved to full precision"));
  }
  return result;
}

}  // namespace suitei::regression::detail
