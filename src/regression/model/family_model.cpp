#include "regression/model/family_model.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.h"
#include "linalg/workers.h"
#include "regression/diagnostics/knot_check.h"
#include "regression/diagnostics/second_pass.h"
#include "suitei/error.h"
#include "suitei/regression/warning.h"

namespace suitei::regression::detail {
namespace {

// Neyman and Scott's problem: with an effect for every T trials, a logit coefficient comes out
// about 1 / T too large, however many the rows are. Counts and amounts have no such bias.
std::optional<Warning> check_level_sizes(const Fitted& fitted) {
  if (!fitted.absorption || fitted.family->likelihood->link != Link::logit) return std::nullopt;
  const double trials =
      fitted.family->model().problem.weight / static_cast<double>(fitted.absorption->rank);
  const std::vector<double> coefficients = fitted.coefficients(0);
  const Projection errors = fitted.posterior(0).project(fitted.estimates.coefficients.all_forms());
  for (std::size_t term = 0; term < coefficients.size(); ++term) {
    if (!(std::abs(coefficients[term]) / trials > std::sqrt(errors.leverage(term)) / 2)) continue;
    const std::string fact = fmt::format(
        "absorbed levels of about {:.0f} trials each make binomial coefficients some {:.0f}% too "
        "large, which the interval of {} does not allow for",
        trials, 100 / std::max(trials - 1, 1.0), printable(fitted.summary.terms[term]));
    const std::string hint = "write them as group terms, (1 | g)";
    if (fitted.options.estimate == Estimate::ml) return warning::small_levels(fact + "; " + hint);
    throw InputError(fact, hint + ", or take the biased estimate with ml");
  }
  return std::nullopt;
}

// Each absorbed effect can fit one row of its level exactly. If those rows are a large share of
// all, the t likelihood is greatest with a scale near 0 and the other rows taken for outliers.
void check_student_levels(const Fitted& fitted) {
  constexpr double fewest_rows = 8;
  if (!fitted.absorption || fitted.family->likelihood->tail_df == nullptr ||
      fitted.options.estimate != Estimate::ml ||
      fitted.family->model().problem.weight >=
          fewest_rows * static_cast<double>(fitted.absorption->rank)) {
    return;
  }
  throw InputError("the absorbed levels have too few rows each for a t law's maximum likelihood",
                   "use bayes, or write them as group terms, (1 | g)");
}

}  // namespace

Model fit_family(const Passes& passes, const std::shared_ptr<const Totals>& read,
                 const FitOptions& options, const RunOptions& run) {
  check_has_rows(*read);
  const Workers workers(run.threads, [&] {
    if (run.on_progress) run.on_progress(read->rows + read->dropped_rows);
  });
  const Reference reference(passes, read);
  auto family = std::make_shared<const FamilyFit>(fit_likelihood(passes, reference, options));
  FitOptions classical = options;
  classical.errors = {};
  const Statistics working(family->linear->totals);
  const auto fitted =
      std::make_shared<const Fitted>(working, classical, run, KnownScales(), std::move(family));
  Review review = *review_sample(*fitted, run);
  if (std::ranges::any_of(reference.weights, [](double weight) { return std::isnan(weight); })) {
    review.warnings.push_back(warning::constant_levels(fmt::format(
        "left out {} rows in absorbed levels where {} never varies; they say nothing of the terms, "
        "and those levels get no predictions",
        read->rows - reference.totals->rows, printable(fitted->responses[0]))));
  }
  check_student_levels(*fitted);
  if (auto doubt = check_level_sizes(*fitted)) review.warnings.push_back(std::move(*doubt));
  return {fitted, std::make_shared<const Review>(std::move(review))};
}

std::vector<Model> fit_families(std::vector<SharedBasis>& bases, const Data& data, Source& source,
                                const FitOptions& options, const RunOptions& run,
                                std::vector<std::optional<Model>>* by_ml) {
  std::vector<Model> models;
  if (by_ml != nullptr) by_ml->assign(bases.size(), std::nullopt);
  for (auto& [totals, rows] : read_rows(bases, source, options.errors.is_classical(), run)) {
    const Workers workers(run.threads, {});
    const LocalPasses passes(std::move(rows), totals, run);
    models.push_back(fit_family(passes, totals, options, run));
    if (by_ml == nullptr) continue;
    try {
      (*by_ml)[models.size() - 1] = fit_family(passes, totals, {Estimate::ml}, run);
    } catch (const InputError&) {
      continue;
    }
  }
  bool has_changed = false;
  for (std::size_t index = 0; index < bases.size(); ++index) {
    if (auto finer = with_more_knots(*bases[index], models[index].fitted(), data, run)) {
      bases[index] = std::move(finer);
      has_changed = true;
    }
  }
  return has_changed ? fit_families(bases, data, source, options, run, by_ml) : models;
}

void require_sufficient_sums(const Basis& basis) {
  if (basis.family == Family::gaussian) return;
  throw InvalidArgument(
      fmt::format("a {} model needs all its rows at each step, so it cannot be updated or merged",
                  suitei::to_string(basis.family)),
      "fit again on all the rows; a file may be larger than memory");
}

}  // namespace suitei::regression::detail
