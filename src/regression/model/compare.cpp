#include "suitei/regression/compare.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "regression/diagnostics/knot_check.h"
#include "regression/diagnostics/residuals.h"
#include "regression/model/family_model.h"
#include "regression/statistics/accumulate.h"
#include "suitei/error.h"
#include "suitei/limits.h"
#include "suitei/regression/warning.h"

namespace suitei::regression {
namespace {

std::vector<Formula> expand_formulas(const std::vector<Formula>& formulas) {
  std::vector<Formula> all;
  for (const Formula& formula : formulas) {
    for (std::string& text : detail::expand_ranges(formula.text)) {
      all.emplace_back(formula).text = std::move(text);
    }
    if (all.size() > limits::compared_formulas) {
      throw InvalidArgument(
          fmt::format("cannot compare more than {} formulas", limits::compared_formulas));
    }
  }
  if (all.empty()) throw InvalidArgument("there are no formulas to compare");
  return all;
}

[[noreturn]] void refuse_pair(const std::string& first, const std::string& second,
                              std::string_view reason, std::string_view hint) {
  throw InputError(fmt::format("the evidences of '{}' and '{}' cannot be compared: {}",
                               printable(first), printable(second), reason),
                   hint);
}

void check_same_observations(const detail::Basis& first, const detail::Basis& second) {
  const Formula& a = first.formula;
  const Formula& b = second.formula;
  if (!std::ranges::is_permutation(first.responses, second.responses, {}, &detail::Variable::label,
                                   &detail::Variable::label)) {
    refuse_pair(a.text, b.text, "they are densities of different responses",
                "use the same left-hand side in every formula");
  }
  if (first.family != second.family)
    refuse_pair(a.text, b.text, "they have different families",
                "compare those with `regress eval`");
  if (a.frequency_weights != b.frequency_weights) {
    refuse_pair(a.text, b.text, "they count the rows differently",
                "use the same frequency weights");
  }
  if (a.precision_weights != b.precision_weights) {
    refuse_pair(a.text, b.text, "they weigh the rows differently",
                "use the same precision weights");
  }
}

void check_same_flat_terms(const Candidate& first, const Candidate& second) {
  if (!std::ranges::is_permutation(first.model.fitted().estimates.flat_terms,
                                   second.model.fitted().estimates.flat_terms)) {
    refuse_pair(first.formula, second.formula,
                "only one has some term with a flat prior, which leaves a constant undefined",
                "give both the same intercept and absorbed effects, or give a proper prior such as "
                "--weight-precision");
  }
}

struct HeldOutSums {
  double squares = 0;
  double weight = 0;
  /// The least 1 - h, which divides a residual.
  double least_freedom = 1;
  /// Of the first response: its residuals, and itself.
  double residual_squares = 0;
  double response_squares = 0;
};

// The statistics and the rows each give a residual sum of squares, and rounding parts them.
double rounding_of(const Summary& summary, const HeldOutSums& sums) {
  const ResponseSummary& fit = summary.responses[0];
  const bool has_sd = summary.residual_df > 0;
  const double squares = has_sd ? fit.residual_sd * fit.residual_sd * summary.residual_df
                                : (1 - fit.r_squared_uncentred) * sums.response_squares;
  const double slack = (has_sd ? 0 : 1e-14) * sums.response_squares;
  return squares > slack ? (std::abs(sums.residual_squares - squares) - slack) / squares : 0;
}

void add_held_out_errors(const detail::Fitted& fitted, const detail::SharedInputs& inputs,
                         std::size_t index, const detail::Chunk& chunk, HeldOutSums& sums) {
  const auto add = [&](const detail::Residuals& part) {
    detail::Projection projection = part.slice.project(part.response);
    const double* observed = part.slice.observed(part.response).high;
    for (std::size_t at = 0; at < part.rows.size(); ++at) {
      const std::size_t row = part.rows[at];
      if (inputs.lacks_other_input(index, chunk, part.slice.rows().chunk_row(row))) continue;
      // Of a row that stands for several observations, one is left out.
      const double weight = part.slice.frequency(row) * part.slice.precision(row);
      const double left_out = std::min(weight, part.slice.precision(row));
      const double freedom = 1 - left_out * detail::leverage_of(fitted, projection, row);
      sums.least_freedom = std::min(sums.least_freedom, freedom);
      if (fitted.family) {
        // One step of reweighting away from the fit (Pregibon, 1981).
        const auto [y, precision] = part.outcomes[at];
        const double eta = part.fitted[at] - part.values[at] * (1 / freedom - 1);
        const double count = part.slice.frequency(row) * precision;
        sums.squares += count * std::pow(y - inverse_link(fitted.family->likelihood->link, eta), 2);
        sums.weight += count;
        continue;
      }
      sums.squares +=
          weight * std::pow(projection.held_out_error(row, part.values[at], left_out), 2);
      sums.weight += weight;
      if (part.response > 0) continue;
      sums.residual_squares += weight * part.values[at] * part.values[at];
      sums.response_squares += weight * observed[row] * observed[row];
    }
  };
  detail::for_each_residuals(fitted, chunk, add, inputs.positions(index));
}

void measure_held_out_errors(std::span<const detail::SharedBasis> bases, detail::Source& source,
                             const RunOptions& run, Comparison& comparison) {
  std::vector<Candidate>& candidates = comparison.candidates;
  const detail::SharedInputs inputs(bases);
  std::vector sums(detail::choose_slots(run), std::vector<HeldOutSums>(bases.size()));
  const auto visit = [&](std::size_t slot, const detail::Chunk& chunk) {
    for (std::size_t index = 0; index < bases.size(); ++index) {
      add_held_out_errors(candidates[index].model.fitted(), inputs, index, chunk,
                          sums[slot][index]);
    }
  };
  source.scan({inputs.inputs(), sums.size(), visit}, run);
  for (std::size_t index = 0; index < bases.size(); ++index) {
    HeldOutSums total;
    for (const auto& slot : sums) {
      total.squares += slot[index].squares;
      total.weight += slot[index].weight;
      total.residual_squares += slot[index].residual_squares;
      total.response_squares += slot[index].response_squares;
      total.least_freedom = std::min(total.least_freedom, slot[index].least_freedom);
    }
    candidates[index].loo_rmse = std::sqrt(total.squares / total.weight);
    const double rounding = rounding_of(candidates[index].model.fitted().summary, total);
    if (total.least_freedom > std::max(1e-9, 10 * rounding) &&
        std::isfinite(candidates[index].loo_rmse))
      continue;
    candidates[index].loo_rmse = not_available;
    comparison.warnings.push_back(
        warning::unreliable_loo(fmt::format("rounding would decide the leave-one-out error of "
                                            "'{}', which all but passes through some row",
                                            printable(candidates[index].formula))));
  }
}

// `summary` is of the same formula by maximum likelihood.
void add_criteria(const Summary& summary, Candidate& candidate) {
  if (summary.family == Family::gaussian && !(summary.residual_df > 0)) return;
  candidate.aic = candidate.bic = 0;
  for (const ResponseSummary& response : summary.responses) {
    candidate.aic += response.aic;
    candidate.bic += response.bic;
  }
}

void rank_candidates(Comparison& comparison) {
  std::vector<Candidate>& candidates = comparison.candidates;
  for (const Candidate& candidate : candidates) {
    for (const Warning& warning : candidate.model.fitted().summary.warnings) {
      if (std::ranges::count(comparison.warnings, warning.message, &Warning::message) == 0) {
        comparison.warnings.push_back(warning);
      }
    }
  }
  std::ranges::stable_sort(candidates, std::greater<>(), &Candidate::log_evidence);
  double total = 0;
  for (Candidate& candidate : candidates) {
    total += candidate.probability = std::exp(candidate.log_evidence - candidates[0].log_evidence);
  }
  for (Candidate& candidate : candidates) candidate.probability /= total;
}

// Sums the rows for every basis, again and again while some smooth takes more knots.
std::vector<detail::Totals> accumulate_with_enough_knots(std::vector<detail::SharedBasis>& bases,
                                                         const Data& data, detail::Source& source,
                                                         const RunOptions& run) {
  std::vector<detail::Totals> sums = detail::accumulate(bases, source, run);
  bool has_changed = false;
  for (std::size_t index = 0; index < bases.size(); ++index) {
    if (bases[index]->facts.knots.empty()) continue;
    const Model model(Statistics(std::make_shared<const detail::Totals>(sums[index])), {}, run);
    if (auto finer = detail::with_more_knots(*bases[index], model.fitted(), data, run)) {
      bases[index] = std::move(finer);
      has_changed = true;
    }
  }
  return has_changed ? accumulate_with_enough_knots(bases, data, source, run) : std::move(sums);
}

}  // namespace

Comparison compare(const Data& data, const std::vector<Formula>& formulas, const Prior& prior,
                   const RunOptions& run) {
  detail::check_prior(prior);
  const std::vector<Formula> all = expand_formulas(formulas);
  const auto source = detail::Source::open(data, detail::named_columns(all[0]));
  std::vector<detail::SharedBasis> bases;
  for (const Formula& formula : all) {
    bases.push_back(detail::plan_basis(data, *source, formula, run));
    check_same_observations(*bases[0], *bases.back());
  }

  FitOptions options{Estimate::bayes, prior};
  const bool is_gaussian = bases[0]->family == Family::gaussian;
  const Data rows = is_gaussian ? data : detail::repeatable(data, source);
  std::vector<Model> models;
  std::vector<std::optional<Model>> by_ml;
  if (is_gaussian) {
    // Under the weak prior, the evidence would charge each term for a width that is arbitrary.
    if (prior.scale == PriorScale::weak) options.prior.scale = PriorScale::adaptive;
    for (detail::Totals& totals : accumulate_with_enough_knots(bases, data, *source, run)) {
      models.emplace_back(Statistics(std::make_shared<const detail::Totals>(std::move(totals))),
                          options, run);
    }
  } else {
    models =
        detail::fit_families(bases, rows, *source, detail::standard_form(options), run, &by_ml);
  }

  Comparison comparison;
  for (std::size_t index = 0; const Model& model : models) {
    const Summary& summary = model.fitted().summary;
    if (!comparison.candidates.empty() && summary.rows != comparison.rows) {
      refuse_pair(all[0].text, summary.formula, "they keep different rows",
                  "let the breaks of cut() cover every row");
    }
    comparison.rows = summary.rows;
    comparison.dropped_rows = summary.dropped_rows;
    double log_evidence = 0;
    for (const ResponseSummary& response : summary.responses) log_evidence += response.log_evidence;
    Candidate& candidate =
        comparison.candidates.emplace_back(Candidate{summary.formula, model, log_evidence});
    if (is_gaussian) {
      add_criteria(detail::Fitted(model.statistics(), {Estimate::ml}, {}).summary, candidate);
    } else if (const std::optional<Model>& plain = by_ml[index++]) {
      add_criteria(plain->fitted().summary, candidate);
    }
    check_same_flat_terms(comparison.candidates[0], candidate);
  }
  if (detail::is_repeatable(rows)) {
    measure_held_out_errors(bases, *source, run, comparison);
  } else {
    comparison.warnings.push_back(warning::single_pass(
        "leave-one-out error needs a second pass, which a pipe does not allow"));
  }
  rank_candidates(comparison);
  return comparison;
}

}  // namespace suitei::regression
