#include "regression/reweighting/newton.h"

#include <fmt/core.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <string>
#include <utility>

#include "base/text.h"
#include "linalg/kernels.h"
#include "suitei/error.h"

namespace suitei::regression::detail {
namespace {

// Below this decrement, rounding could hide what a step gains.
constexpr double least_visible_decrement = 1e-6;

}  // namespace

Newton::Newton(const Passes& passes, const Likelihood& likelihood,
               std::shared_ptr<const WorkingModel> model)
    : passes_(passes), likelihood_(likelihood), model_(std::move(model)) {}

Query Newton::query_at(const Iterate& iterate) const {
  return {.likelihood = &likelihood_,
          .parameters = iterate.parameters,
          .weights = iterate.position.weights,
          .stride = iterate.stride};
}

void Newton::evaluate(Iterate& iterate) {
  Query query = query_at(iterate);
  query.wants_constant = constant_at_ != iterate.parameters;
  const WorkingSums sums = passes_.sum(query);
  iterate.linear = nullptr;
  iterate.log_likelihood = -HUGE_VAL;
  // A row whose predictor is undefined would have been passed over.
  if (!sums.totals || sums.totals->rows != model_->reference->rows) return;
  if (query.wants_constant) log_constant_ = sums.log_constant;
  constant_at_ = iterate.parameters;
  iterate.log_likelihood = (sums.log_kernel + log_constant_).high;
  iterate.linear =
      std::make_shared<const Linearisation>(model_, sums.totals, iterate.position.coefficients);
}

Iterate Newton::moved(const Iterate& from, double multiple, const Position& step) {
  Iterate next{.position = from.position,
               .variances = from.variances,
               .parameters = from.parameters,
               .stride = from.stride};
  next.position.add(multiple, step);
  evaluate(next);
  return next;
}

double Newton::log_posterior(const Iterate& iterate) const {
  if (!iterate.linear) return -HUGE_VAL;
  const std::vector<double>& columns = iterate.position.columns;
  const std::vector<double> pull = iterate.linear->system.prior_times(iterate.variances, columns);
  return iterate.log_likelihood + model_->prior.log_density(iterate.position.coefficients) -
         dot(pull.data(), columns.data(), columns.size()) / 2;
}

bool Newton::find_step(Iterate& iterate, Moving moving) const {
  if (!iterate.linear) return false;
  const Linearisation& linear = *iterate.linear;
  System::Solution solution = linear.system.solve(iterate.variances);
  if (!solution.factor.is_valid()) return false;
  const std::size_t flat = model_->design->flat;
  iterate.conditional_log_ratio = solution.log_determinant_ratio(flat);
  iterate.joint_log_ratio = solution.log_determinant_ratio();
  solution.factor.invert();
  const std::vector<double> gradient = linear.gradient(iterate.variances, iterate.position.columns);
  iterate.step = linear.step_of(
      solution.factor.inverse_times(as_entries(gradient), moving == Moving::all ? 0 : flat));
  iterate.decrement = dot(gradient.data(), iterate.step.columns.data(), gradient.size()) +
                      linear.absorbed_decrement();
  return std::isfinite(iterate.decrement);
}

// Backtracks to the peak of the parabola through the two values and the first slope.
bool Newton::search_line(Iterate& iterate, double multiple, std::size_t stride) {
  const double before = log_posterior(iterate);
  const double slope = iterate.decrement;
  iterate.stride = stride;
  for (int trial = 0; trial < 40; ++trial) {
    Iterate next = moved(iterate, multiple, iterate.step);
    const double gain = log_posterior(next) - before;
    if (gain > 0.1 * multiple * slope ||
        (next.linear && (before == -HUGE_VAL || multiple * slope < least_visible_decrement))) {
      iterate = std::move(next);
      return true;
    }
    multiple *= std::fmax(multiple * slope / (multiple * slope - gain) / 2, 0.1);
  }
  return false;
}

// A sample of the rows stands in for their information until the last step, unless it proves a
// poor one. Each step then costs little more than reading them.
bool Newton::converge(Iterate& iterate, Moving moving, double tolerance) {
  double previous = HUGE_VAL;
  double multiple = 1;
  for (int round = 0; round < 300; ++round) {
    if (iterate.stride > 1 && !is_representative(iterate)) {
      iterate.stride = 1;
      evaluate(iterate);
    }
    if (!find_step(iterate, moving)) return false;
    const double decrement = iterate.decrement;
    if (decrement < tolerance && iterate.stride == 1) return true;
    if (idle_steps_) check_separation(iterate);
    // Either scoring overshoots, or this is all rounding.
    if (decrement < least_visible_decrement && decrement > 0.9 * previous) multiple /= 2;
    if (multiple < 0.1) return true;
    // The next decrement is guessed with a margin, since a second full pass would cost more.
    const bool is_ending = round > 0 && 10 * decrement * decrement < tolerance * previous;
    const bool is_slow = round > 15 || (decrement < 1 && decrement > previous / 10);
    previous = decrement;
    if (!search_line(iterate, multiple, is_ending || is_slow ? 1 : iterate.stride)) return false;
  }
  return false;
}

std::size_t Newton::first_stride() const {
  const Totals& totals = *model_->reference;
  if (!totals.scheme->groupings.empty() || model_->problem.terms < 8) return 1;
  const std::uint64_t stride =
      totals.rows / std::max<std::uint64_t>(1000 * model_->problem.terms, 20'000);
  return stride < 3 ? 1 : std::min<std::size_t>(stride, 32);
}

// It is if no term has lost nearly all that the earlier ones leave of it.
bool Newton::is_representative(const Iterate& iterate) const {
  if (!iterate.linear) return false;
  const Cholesky sample = iterate.linear->dense_factor();
  const Cholesky whole = model_->problem.factor();
  const double share = 0.2 * std::sqrt(iterate.linear->problem.weight / model_->problem.weight);
  for (std::size_t term = 0; term < whole.size(); ++term) {
    if (model_->is_kept[term] && !(sample[term].high[term] > share * whole[term].high[term]))
      return false;
  }
  return true;
}

// Far from the mode, the sample can give the gradient too, until its own error is the larger.
void Newton::climb_sample(Iterate& iterate) const {
  const auto noise = static_cast<double>(model_->problem.terms * iterate.stride);
  if (iterate.stride == 1 || !find_step(iterate, Moving::all)) return;
  for (int round = 0; round < 5 && iterate.decrement > 10 * noise; ++round) {
    Iterate next = iterate;
    next.position.add(1, iterate.step);
    Query query = query_at(next);
    query.response = Query::Response::sampled;
    auto totals = passes_.sum(query).totals;
    if (!totals) return;
    next.linear = std::make_shared<const Linearisation>(model_, std::move(totals),
                                                        next.position.coefficients);
    if (!is_representative(next) || !find_step(next, Moving::all) ||
        next.decrement > iterate.decrement)
      return;
    iterate = std::move(next);
  }
}

// Where the rows are separated, each step gains less and less, yet moves some rows' predictors as
// far as the last did. Near a true maximum the steps shrink with the gains.
void Newton::check_separation(const Iterate& iterate) {
  std::vector<double>& sizes = idle_steps_.value();
  if (iterate.decrement > least_visible_decrement) return;
  const NormalEquations& problem = model_->problem;
  const std::vector<double>& step = iterate.step.coefficients;
  const WideVector centred = problem.centred(step);
  DoubleDouble squares;
  for (std::size_t i = 0; i < step.size(); ++i) {
    for (std::size_t j = 0; j < step.size(); ++j)
      squares += centred[i] * problem.gram.symmetric(i, j) * centred[j];
  }
  sizes.push_back(squares.high);
  if (sizes.size() < 4 || !(squares.high > std::max(1e-3, sizes[sizes.size() - 4] / 4))) return;

  const std::size_t first = problem.intercept ? 1 : 0;
  std::vector<double> moves;
  for (std::size_t term = first; term < step.size(); ++term)
    moves.push_back(std::abs(step[term]) * std::sqrt(problem.whole_squares[term]));
  std::vector<std::string> names;
  for (std::size_t at = 0; at < moves.size() && names.size() < 12; ++at) {
    if (moves[at] > 1e-3 * std::ranges::max(moves))
      names.push_back(printable(model_->selection.names[first + at]));
  }
  throw InputError(
      fmt::format("the likelihood has no maximum: the rows are separated by {}{}, so that {} is "
                  "predicted perfectly in some of them",
                  fmt::join(names, ", "), names.size() < 12 ? "" : ", ...",
                  printable(model_->basis().responses[0].label)),
      "the default estimate, bayes, gives finite intervals; or leave out or merge those terms");
}

Iterate Newton::first_mode(Position origin, Variances variances, Parameters parameters) {
  Iterate iterate{.position = std::move(origin),
                  .variances = std::move(variances),
                  .parameters = parameters,
                  .stride = first_stride()};
  // The first step all but ignores the prior, whose heavy tails then let a large coefficient stand.
  const auto start = [&] {
    Query query = query_at(iterate);
    query.response = Query::Response::first;
    if (auto totals = passes_.sum(query).totals) {
      iterate.linear = std::make_shared<const Linearisation>(model_, std::move(totals),
                                                             iterate.position.coefficients, 1e-8);
    }
  };
  start();
  if (iterate.stride > 1 && !is_representative(iterate)) {
    iterate.stride = 1;
    start();
  }
  climb_sample(iterate);
  if (model_->prior.is_flat() && likelihood_.link != Link::identity) idle_steps_.emplace();
  const bool has_converged = find_step(iterate, Moving::all) &&
                             search_line(iterate, 1, iterate.stride) &&
                             converge(iterate, Moving::all, 1e-10);
  idle_steps_.reset();
  if (has_converged) return iterate;
  throw InputError(fmt::format("the {} fit did not converge", likelihood_.name),
                   "leave out terms that nearly repeat others, lower a polynomial's degree, or "
                   "look for values that are far out of scale");
}

}  // namespace suitei::regression::detail
