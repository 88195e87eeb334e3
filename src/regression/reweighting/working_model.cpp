#include "regression/reweighting/working_model.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.h"
#include "linalg/kernels.h"
#include "regression/families/likelihood.h"
#include "regression/priors/prior.h"
#include "suitei/error.h"

namespace suitei::regression::detail {
namespace {

void check_options_suit(const Basis& basis, const FitOptions& options) {
  const auto refuse = [&](bool applies, std::string_view what, std::string_view hint) {
    if (!applies) return;
    throw InvalidArgument(
        fmt::format("{} is for the family gaussian, not {}", what, suitei::to_string(basis.family)),
        hint);
  };
  const Prior& prior = options.prior;
  refuse(options.reml, "reml", "the default estimate, bayes, allows for the estimated weights");
  refuse(options.noise == Noise::uneven, "uneven noise", "robust errors allow for it");
  if (options.estimate == Estimate::ml) return;
  constexpr std::string_view priors = "the priors here are the default, ridge and weight_precision";
  refuse(prior.noise_sd || prior.noise_shape > 0 || prior.scaled_by_noise, "a prior on the noise",
         priors);
  refuse(!prior.known_weights.empty(), "known_weights", priors);
  refuse(prior.scale != PriorScale::weak,
         fmt::format("the prior's scale {}", to_string(prior.scale)), priors);
}

NormalEquations reference_equations(const Totals& totals, const Selection& selection) {
  require_memory(8 * sizeof(DoubleDouble) * std::pow(selection.names.size(), 2),
                 fmt::format("solving for {} terms", selection.names.size()),
                 "absorb a large factor, as in y ~ x | g, or make it a group term: (1 | g)");
  return {totals, selection};
}

// A step is measured from zero, not from the mean working residual, so that the intercept can be
// held while the groups' effects move.
NormalEquations step_equations(const WorkingModel& model, const Totals& totals,
                               std::span<const double> coefficients, double prior_strength) {
  NormalEquations problem(totals, model.selection);
  if (problem.intercept) {
    problem.gram[0].set(problem.terms, problem.means.back() * totals.weight);
    problem.means.back() = problem.origins[0][0] = 0;
  }
  model.prior.add_to(problem, coefficients, prior_strength);
  return problem;
}

}  // namespace

WeightPlaces::WeightPlaces(const Totals& totals)
    : scheme_(totals.scheme), starts_{scheme_->ones() + 1} {
  for (const Cells& cells : totals.categories.cells)
    starts_.push_back(starts_.back() + cells.size() * cells.inner);
}

std::size_t WeightPlaces::of(const Site& site) const {
  if (!site.grouping) return site.number;
  const Grouping& grouping = scheme_->groupings[*site.grouping];
  return starts_[*site.grouping] + site.cell * grouping.inner.size() +
         grouping.place_of(site.number);
}

void Position::add(double multiple, const Position& step) {
  for (const auto part : {&Position::weights, &Position::columns, &Position::coefficients})
    add_scaled((this->*part).data(), multiple, (step.*part).data(), (step.*part).size());
}

WorkingModel::WorkingModel(std::shared_ptr<const Totals> sums, const FitOptions& options)
    : reference(std::move(sums)),
      selection(reference->layout.select()),
      problem(reference_equations(*reference, selection)),
      places(*reference),
      is_kept(problem.terms) {
  check_options_suit(basis(), options);
  if (likelihood_of(basis().family)->link == Link::identity)
    unit = std::sqrt(problem.centred_squares[0] / problem.observations);
  if (!(unit > 0)) throw InputError(printable(basis().responses[0].label) + " is constant");

  // Columns are standardised so that a scale of 1 is one unit of the linear predictor.
  NormalEquations standard = problem;
  standard.observations = problem.weight * unit * unit;
  BlockDesign made(*reference, standard, selection, false, PlainTerms::flat);
  if (options.estimate != Estimate::ml) {
    if (!made.blocks.empty() && replaces_default(options.prior)) {
      throw InvalidArgument(
          "a group term or a smooth has a scale of its own, which only the default prior gives it",
          "leave out the prior on the weights");
    }
    std::vector<bool> is_shrunk;
    for (const DoubleDouble scale : made.scales) is_shrunk.push_back(scale > 0);
    prior = CoefficientPrior(options.prior, *reference, selection, problem, unit, is_shrunk);
    // The prior keeps the terms that depend on others.
    prior.add_to(standard, std::vector<double>(problem.terms), unit * unit);
    standard.rows += problem.terms;
    made = BlockDesign(*reference, standard, selection, false, PlainTerms::flat);
  }
  for (const GroupedTerm& term : made.grouped)
    made.blocks[term.block].has_heavy_tail = likelihood_of(basis().family)->link == Link::identity;
  for (const Combination& column : made.dense) is_kept[column[0].index] = true;
  design = std::make_shared<const BlockDesign>(std::move(made));
}

Position WorkingModel::zeros() const {
  return {std::vector<double>(places.size()), std::vector<double>(design->size()),
          std::vector<double>(problem.terms)};
}

Linearisation::Linearisation(std::shared_ptr<const WorkingModel> shared,
                             std::shared_ptr<const Totals> sums, std::vector<double> at,
                             double prior_strength)
    : model(std::move(shared)),
      totals(std::move(sums)),
      coefficients(std::move(at)),
      problem(step_equations(*model, *totals, coefficients, prior_strength)),
      system(model->design->cross_products(*totals, problem, 0)) {}

std::vector<double> Linearisation::gradient(const Variances& variances,
                                            std::span<const double> columns) const {
  const Equations& equations = system.equations();
  std::vector<double> result = system.prior_times(variances, columns);
  for (std::size_t row = 0; row < result.size(); ++row)
    result[row] = equations.high[equations.pattern.starts[row + 1] - 1] - result[row];
  return result;
}

Position Linearisation::step_of(std::vector<double> columns) const {
  const BlockDesign& design = *model->design;
  const WeightPlaces& places = model->places;
  Position step = model->zeros();
  step.columns = std::move(columns);
  step.columns.resize(design.size());
  std::vector<double>& terms = step.coefficients;
  for (std::size_t column = design.dense_first; const Combination& sum : design.dense) {
    for (const auto& [term, factor] : sum) terms[term] += factor.high * step.columns[column];
    ++column;
  }
  for (std::size_t term = 1; problem.intercept && term < terms.size(); ++term)
    terms[0] -= problem.centres[term].high * terms[term];
  for (std::size_t term = 0; term < terms.size(); ++term)
    step.weights[places.of(problem.sites[term])] += terms[term];
  for (const GroupedTerm& group : design.grouped) {
    for (std::size_t place = 0; place < group.columns.size(); ++place) {
      for (const auto& [index, factor] : group.columns[place]) {
        for (std::uint32_t cell = 0; cell < group.cells; ++cell) {
          step.weights[places.of({group.numbers[index], group.grouping, cell})] +=
              factor.high * step.columns[group.column(cell, place)];
        }
      }
    }
  }
  if (!problem.absorption) return step;

  // The effects fit what the terms leave of the working residuals.
  const Absorption& absorption = *problem.absorption;
  const std::size_t ones = totals->scheme->ones();
  step.weights[ones] = absorption.means.back().high;
  for (std::size_t term = 0; term < terms.size(); ++term)
    step.weights[ones] -= absorption.means[term].high * terms[term];
  for (const Absorption::Factor& factor : absorption.factors) {
    const std::size_t cells = totals->categories.cells[factor.grouping].size();
    for (std::uint32_t cell = 0; cell < cells; ++cell) {
      const double* const effects = absorption.effects[factor.first + cell];
      step.weights[places.of({ones, factor.grouping, cell})] +=
          effects[terms.size()] - dot(effects, terms.data(), terms.size());
    }
  }
  return step;
}

double Linearisation::absorbed_decrement() const {
  if (!problem.absorption) return 0;
  const Absorption& absorption = *problem.absorption;
  const Scheme& scheme = *totals->scheme;
  const double mean = absorption.means.back().high;
  double sum = problem.weight * mean * mean;
  for (const Absorption::Factor& factor : absorption.factors) {
    const Cells& cells = totals->categories.cells[factor.grouping];
    const std::size_t place = scheme.groupings[factor.grouping].place_of(scheme.ones());
    for (std::size_t cell = 0; cell < cells.size(); ++cell) {
      const double* const sums = cells.sums(cell, place).high;
      sum += absorption.effects[factor.first + cell][problem.terms] *
             (sums[scheme.ones() - 1] - mean * sums[scheme.ones()]);
    }
  }
  return sum;
}

Equations Linearisation::equations_with(std::span<const double> right, double squares) const {
  Equations equations = system.equations();
  for (std::size_t row = 0; row <= right.size(); ++row) {
    const std::size_t last = equations.pattern.starts[row + 1] - 1;
    equations.high[last] = row < right.size() ? right[row] : squares;
    equations.low[last] = 0;
  }
  return equations;
}

Cholesky Linearisation::dense_factor() const {
  std::vector<double> tolerances;
  for (const bool is_kept : model->is_kept) tolerances.push_back(is_kept ? 0 : HUGE_VAL);
  return {problem.gram, tolerances};
}

SparseVector as_entries(std::span<const double> values) {
  SparseVector entries;
  entries.reserve(values.size());
  for (std::uint32_t index = 0; const double value : values) entries.push_back({index++, value});
  return entries;
}

}  // namespace suitei::regression::detail
