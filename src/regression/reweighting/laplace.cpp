// With the penalised log likelihood l, the working information A and the prior precision K,
//
//   log p(y) = l(mode) - (log det A - log det K) / 2
//
// The determinant depends on the flat weights through the working weights. Penalised
// quasi-likelihood ignores that, and so shrinks both those weights and the groups' scales. Here it
// is part of their gradient, as in lme4.

#include "regression/reweighting/laplace.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <tuple>

#include "base/text.h"
#include "linalg/dense.h"
#include "linalg/kernels.h"
#include "regression/solvers/sparse/differences.h"
#include "regression/solvers/sparse/identification.h"
#include "stats/cubature.h"
#include "stats/distributions.h"
#include "suitei/error.h"

namespace suitei::regression::detail {
namespace {

using Moving = Newton::Moving;

// The determinant errs by the first power of the weights' error, which is the root of this.
constexpr double mode_tolerance = 1e-11;
// A width this many powers of e from its start has run off to zero.
constexpr double farthest_variable = 30;

Variances unit_variances(const BlockDesign& design) {
  Variances variances;
  for (const ScaledBlock& block : design.blocks) {
    for (std::size_t at = 0; at < block.width * block.width; ++at)
      variances.push_back(at % (block.width + 1) == 0 ? 1 : 0);
  }
  return variances;
}

const Variances& likeliest(const Scales& scales) {
  return std::ranges::max_element(scales.parts, {}, &Scales::Part::share)->for_means;
}

// Log odds and log rates have a natural size, so a group's sd has the half of a coefficient's
// prior. Under a heavier tail, a few events leave the intercept without a posterior mean. This is
// the log of that prior over the half-Cauchy, at the variables of block_scales().
double log_group_prior_ratio(const Equations& equations, const double* variables) {
  double sum = 0;
  for (const ScaledBlock& block : equations.blocks) {
    for (std::size_t i = 0; i < block.width; variables += ++i) {
      if (block.is_curve) continue;
      sum +=
          stats::log_half_t(variables[i] - std::log(2.5), 7) - stats::log_half_cauchy(variables[i]);
    }
  }
  return sum;
}

// The working model holds to about one unit of the linear predictor. So variances that would move
// some level's effect further than that are drawn towards those of the mode.
Variances within_reach(const Iterate& mode, Variances variances) {
  const System& system = mode.linear->system;
  const std::vector<double>& columns = mode.position.columns;
  for (int round = 0; round < 30; ++round) {
    std::vector<double> pull = system.prior_times(mode.variances, columns);
    add_scaled(pull.data(), -1, system.prior_times(variances, columns).data(), pull.size());
    SparseCholesky factor = system.solve(variances).factor;
    if (!factor.is_valid()) break;
    factor.invert();
    std::vector<double> moves = factor.inverse_times(as_entries(pull));
    moves.resize(mode.linear->model->design->dense_first);
    if (std::ranges::all_of(moves, [](double move) { return std::abs(move) <= 1; })) break;
    for (std::size_t at = 0; at < variances.size(); ++at)
      variances[at] = std::midpoint(variances[at], mode.variances[at]);
  }
  return variances;
}

}  // namespace

Parameters parameters_at(const Likelihood& likelihood, std::span<const double> variables,
                         double unit) {
  Parameters values{};
  for (std::size_t at = 0; at < variables.size(); ++at)
    values.at(at) = likelihood.parameters[at].value(variables[at], unit);
  return values;
}

LaplaceSearch::LaplaceSearch(const Passes& passes, const Likelihood& likelihood,
                             std::shared_ptr<const WorkingModel> model, Estimate estimate,
                             Position origin, const Iterate* start)
    : passes_(passes),
      likelihood_(likelihood),
      model_(std::move(model)),
      estimate_(estimate),
      has_groups_(!model_->design->grouped.empty()),
      newton_(passes, likelihood, model_) {
  const BlockDesign& design = *model_->design;
  for (const Parameter& parameter : likelihood.parameters) point_.push_back(parameter.start);
  if (start != nullptr) {
    best_ = *start;
  } else {
    best_ = newton_.first_mode(std::move(origin), unit_variances(design),
                               parameters_at(likelihood, point_, model_->unit));
    check_identified(*best_.linear->totals, design, best_.linear->system,
                     likelihood.link != Link::identity);
  }
  // The working model finds a curve's highest peak, which needs the likelihood's width first. So do
  // groups: too wide a law starts their scale at zero, where ml's search stays, and wild rows make
  // a t law's first width far too wide.
  const bool has_curves = !design.curves.empty();
  const bool needs_width =
      has_curves || estimate == Estimate::ml || likelihood.link == Link::identity;
  if (design.blocks.empty() || (needs_width && !point_.empty())) search(best_.variances);
  // A concentration's variable has such a point too, at the plain law.
  if (has_groups_ && likelihood.is_discrete && !point_.empty())
    point_[0] = std::max(std::abs(point_[0]), 2.0);
  for (int round = 0; !design.blocks.empty() && round < (has_curves ? 12 : 1); ++round) {
    const double value = value_of(best_);
    const Variances found = likeliest(
        working_scales(estimate == Estimate::ml ? ScaleRule::likelihood : ScaleRule::mode));
    if (has_groups_ && scale_count_ == 0 && (round == 2 || !has_curves)) {
      const Point scales =
          block_variables(best_.linear->system.equations(), found, estimate != Estimate::ml);
      point_.insert(point_.begin(), scales.begin(), scales.end());
      scale_count_ = scales.size();
    }
    search(found);
    if (scale_count_ > 0 || (!has_groups_ && std::abs(value_of(best_) - value) < 1e-3)) break;
  }
  // Scoring converges only linearly, so its last step leaves more to do than Newton's.
  if (!has_groups_ && !likelihood.is_canonical) newton_.converge(best_, Moving::all, 1e-16);
}

double LaplaceSearch::value_of(const Iterate& iterate) const {
  if (!iterate.linear) return -HUGE_VAL;
  const double value = newton_.log_posterior(iterate) + iterate.decrement / 2;
  if (estimate_ == Estimate::ml) return value - iterate.conditional_log_ratio / 2;
  double log_ratio = iterate.joint_log_ratio -
                     static_cast<double>(model_->design->flat) * std::log(2 * std::numbers::pi);
  // That of absorbed effects is taken from its diagonal, which is exact for one factor.
  if (const auto& absorption = iterate.linear->problem.absorption) {
    for (const double weight : absorption->weights)
      log_ratio += weight > 0 ? std::log(weight / (2 * std::numbers::pi)) : 0;
  }
  return value - log_ratio / 2;
}

double LaplaceSearch::log_prior(const Point& point) const {
  if (estimate_ == Estimate::ml) return 0;
  double sum = scale_count_ == 0
                   ? 0
                   : block_scales(best_.linear->system.equations(), point.data(), true).log_prior;
  if (scale_count_ > 0 && likelihood_.link != Link::identity)
    sum += log_group_prior_ratio(best_.linear->system.equations(), point.data());
  for (std::size_t at = scale_count_; at < point.size(); ++at)
    sum += likelihood_.parameters[at - scale_count_].log_prior(point[at]);
  return sum;
}

Iterate LaplaceSearch::mode_at(const Point& point, double tolerance) {
  Iterate iterate = best_;
  if (scale_count_ > 0) {
    iterate.variances =
        block_scales(best_.linear->system.equations(), point.data(), estimate_ != Estimate::ml)
            .variances;
  }
  iterate.parameters =
      parameters_at(likelihood_, std::span(point).subspan(scale_count_), model_->unit);
  if (iterate.parameters != best_.parameters) newton_.evaluate(iterate);
  const bool is_found =
      scale_count_ > 0 ? climb_flat_columns(iterate, tolerance)
                       : newton_.converge(iterate, Moving::all,
                                          point.empty() ? 10 * mode_tolerance : mode_tolerance);
  if (!is_found) iterate.linear = nullptr;
  return iterate;
}

void LaplaceSearch::search(const Variances& start) {
  if (scale_count_ == 0) best_.variances = start;
  const bool is_ml = estimate_ == Estimate::ml;
  const double inner_tolerance = is_ml ? 1e-7 : 1e-4;
  double highest = -HUGE_VAL;
  LogDensity density{[&](const Point& point) {
    if (std::ranges::any_of(point, [](double x) { return std::abs(x) > farthest_variable + 2; }))
      return -HUGE_VAL;
    Iterate iterate = mode_at(point, inner_tolerance);
    const double value = value_of(iterate) + log_prior(point);
    if (value > highest) std::tie(highest, best_) = std::pair(value, std::move(iterate));
    return value;
  }};
  // At their maximum, the flat weights can be held while a derivative is taken.
  density.shortcut = [this](const Point& point) {
    return [this, point](std::size_t axis, double coordinate) {
      Point moved = point;
      moved[axis] = coordinate;
      return value_of(mode_at(moved, HUGE_VAL)) + log_prior(moved);
    };
  };
  const bool has_determinant = !is_ml || !model_->design->blocks.empty();
  if (has_determinant) density.difference_step = 1e-2;
  const double tolerance = has_determinant ? 1e-4 : 1e-14 * (std::abs(best_.log_likelihood) + 1e3);
  const Mode mode = find_mode(density, point_, tolerance);
  if (!std::isfinite(mode.value)) {
    throw InputError(fmt::format("the {} fit did not converge", likelihood_.name),
                     "leave out terms or groups that the rows say little about");
  }
  point_ = mode.point;
  curvatures_ = mode.curvatures;
  has_converged_ = mode.converged;
  if (likelihood_.width != Width::fixed && std::abs(point_[scale_count_]) > farthest_variable) {
    throw InputError(
        fmt::format(
            "the terms fit so many rows of {} exactly that the {} likelihood has no maximum",
            printable(model_->basis().responses[0].label), likelihood_.name),
        "use the family gaussian");
  }
}

// The working response is the working residual plus what the shrunk weights fit.
Scales LaplaceSearch::working_scales(ScaleRule rule) const {
  const Linearisation& linear = *best_.linear;
  std::vector<double> shrunk = best_.position.columns;
  std::fill(shrunk.end() - static_cast<std::ptrdiff_t>(model_->design->flat), shrunk.end(), 0.0);
  const std::vector<double> scores = linear.gradient(best_.variances, model_->zeros().columns);
  std::vector<double> right = linear.system.gram_times(shrunk);
  add_scaled(right.data(), 1, scores.data(), right.size());
  const double squares = linear.problem.raw_squares[0] + 1 +
                         dot(shrunk.data(), right.data(), right.size()) +
                         dot(shrunk.data(), scores.data(), right.size());
  const System system(linear.equations_with(right, squares));
  const NoisePrior noise(Prior{.noise_sd = 1});
  Scales scales = settle_scales(system, rule, noise);
  // From here on it is relative to the density at the likeliest variances.
  const System::Solution solution = system.solve(likeliest(scales));
  scales.log_density -=
      noise.log_marginal(system.count(), solution.squares) - solution.log_determinant_ratio() / 2;
  return scales;
}

LaplaceSearch::Slope LaplaceSearch::slope_at(const Iterate& iterate) const {
  const Linearisation& linear = *iterate.linear;
  const std::size_t flat = model_->design->flat;
  std::vector<double> whole =
      passes_.tilt(newton_.query_at(iterate), linear, iterate.variances, Tilt::determinant);
  const std::size_t size = whole.size();
  add_scaled(whole.data(), 1, linear.gradient(iterate.variances, iterate.position.columns).data(),
             size);
  SparseCholesky factor = linear.system.solve(iterate.variances).factor;
  factor.invert();
  // The shrunk weights stay at their own mode, so their part of the gradient passes to the flat.
  const std::vector<double> passed =
      linear.system.gram_times(factor.inverse_times(as_entries(whole), flat));
  Slope slope{std::vector<double>(size), {}};
  for (std::size_t column = size - flat; column < size; ++column)
    slope.gradient[column] = whole[column] - passed[column];
  slope.step = factor.inverse_times(as_entries(slope.gradient));
  slope.decrement = dot(slope.gradient.data(), slope.step.data(), size);
  return slope;
}

bool LaplaceSearch::climb_flat_columns(Iterate& iterate, double tolerance) {
  if (!newton_.converge(iterate, Moving::shrunk_columns, mode_tolerance)) return false;
  const auto value = [&](const Iterate& at) {
    return newton_.log_posterior(at) - at.conditional_log_ratio / 2;
  };
  Slope last;
  double taken = 0;
  for (int round = 0; round < 100 && tolerance < HUGE_VAL; ++round) {
    Slope slope = slope_at(iterate);
    if (slope.decrement < tolerance) break;
    if (round > 0) {
      const double fall =
          last.decrement - dot(slope.gradient.data(), last.step.data(), slope.gradient.size());
      if (fall > 0) multiple_ = std::clamp(taken * last.decrement / fall, 0.2, 3.0);
    }
    const Position step = iterate.linear->step_of(slope.step);
    for (taken = multiple_;; taken /= 3) {
      if (taken < 1e-3) return true;
      Iterate next = newton_.moved(iterate, taken, step);
      if (!newton_.converge(next, Moving::shrunk_columns, mode_tolerance) ||
          value(next) < value(iterate) - 1e-5)
        continue;
      iterate = std::move(next);
      break;
    }
    if (slope.decrement < 30 * tolerance) break;
    last = std::move(slope);
  }
  return true;
}

std::vector<double> LaplaceSearch::parameter_spreads() const {
  std::vector<double> spreads;
  for (const double curvature : std::span(curvatures_).subspan(scale_count_))
    spreads.push_back(1 / std::sqrt(std::max(curvature, 0.5)));
  return spreads;
}

Scales LaplaceSearch::scales() {
  Scales result{{{1, best_.variances, best_.variances}}, value_of(best_), NAN, has_converged_};
  if (estimate_ != Estimate::bayes) return result;
  result.log_density += log_prior(point_);
  if (scale_count_ > 0) {
    const auto head = [&](const auto& all) {
      return Point(all.begin(), all.begin() + static_cast<std::ptrdiff_t>(scale_count_));
    };
    const LogDensity density{[&](Point point) {
      point.insert(point.end(), parameter_variables().begin(), parameter_variables().end());
      return value_of(mode_at(point, 1e-2)) + log_prior(point);
    }};
    // Each point costs some ten passes here, and a factor in the posterior.
    const double affordable = std::min(160e6 / best_.linear->system.plan().bytes(),
                                       model_->reference->rows < 100'000 ? 61.0 : 13.0);
    const Cubature rule =
        integrate_about(density, {head(point_), result.log_density, head(curvatures_)},
                        static_cast<std::size_t>(affordable));
    result.log_density = rule.log_integral;
    result.parts.clear();
    for (std::size_t at = 0; at < rule.points.size(); ++at) {
      const Variances variances =
          block_scales(best_.linear->system.equations(), rule.points[at].data(), true).variances;
      result.parts.push_back({rule.weights[at], within_reach(best_, variances), variances});
    }
  } else if (!model_->design->blocks.empty()) {
    Scales working = working_scales(ScaleRule::integral);
    Iterate there = best_;
    there.variances = likeliest(working);
    if (newton_.converge(there, Moving::all, mode_tolerance))
      result.log_density += value_of(there) - value_of(best_) + working.log_density;
    result.parts = std::move(working.parts);
  }
  for (const double spread : parameter_spreads())
    result.log_density += std::log(spread * std::sqrt(2 * std::numbers::pi));
  return result;
}

// The Hessian of the approximation, by differences of its gradient, with the scales profiled out.
// It is taken along axes on which the working model's information R'R is the identity.
Matrix LaplaceSearch::extra_information() {
  constexpr std::size_t most_columns = 100;
  constexpr double step = 0.01;
  const std::size_t flat = model_->design->flat;
  if (scale_count_ == 0 || flat == 0 || flat > most_columns) return {};
  const std::size_t first = model_->design->size() - flat;
  SparseCholesky factor = best_.linear->system.solve(best_.variances).factor;
  const Matrix root = factor.trailing_rows(flat);
  const Matrix axes = invert_upper(root, flat).transposed();
  factor.invert();

  // The scales come first, in units of the step.
  const std::size_t scales = scale_count_;
  WideMatrix hessian(scales + flat, scales + flat);
  const std::vector<double> centre = slope_at(best_).gradient;
  const auto add_slope = [&](const Iterate& at, double multiple, double* row) {
    std::vector<double> change =
        at.linear ? slope_at(at).gradient : std::vector(centre.size(), not_available);
    add_scaled(change.data(), -1, centre.data(), centre.size());
    for (std::size_t axis = 0; axis < flat; ++axis)
      row[scales + axis] -= multiple * dot(axes[axis], &change[first], flat);
  };
  for (std::size_t axis = 0; axis < flat; ++axis) {
    std::vector<double> along(first + flat);
    along[first + axis] = 1;
    Iterate at = newton_.moved(best_, step, best_.linear->step_of(factor.colour(along)));
    if (!newton_.converge(at, Moving::shrunk_columns, mode_tolerance)) return {};
    add_slope(at, 1 / step, hessian.high[scales + axis]);
  }
  const CentralDifferences differences(scales, 0, [&](const auto& steps, std::size_t index) {
    Point point = point_;
    add_scaled(point.data(), step, steps.data(), scales);
    const Iterate at = mode_at(point, HUGE_VAL);
    if (index > 0 && index <= 2 * scales)
      add_slope(at, index % 2 == 1 ? 0.5 : -0.5, hessian.high[(index - 1) / 2]);
    return value_of(at);
  });
  for (std::size_t i = 0; i < scales; ++i)
    add_scaled(hessian.high[i], -1, differences.hessian[i], scales);
  for (std::size_t i = scales; i < hessian.rows(); ++i) {
    for (std::size_t j = i; j < hessian.rows(); ++j)
      hessian.high[i][j] = (hessian.high[i][j] + hessian.high[j][i]) / 2;
  }

  // A scale that the rows say nothing of is taken as known.
  std::vector<double> tolerances(scales, 0.05 * step * step);
  tolerances.resize(scales + flat, 0.01);
  const Cholesky joint(hessian, tolerances);
  Matrix profiled(flat, flat);
  for (std::size_t i = 0; i < flat; ++i) {
    if (!joint.is_kept(scales + i)) return {};
    std::copy_n(joint[scales + i].high + scales + i, flat - i, profiled[i] + i);
  }
  profiled = multiply(profiled, root);
  Matrix extra = multiply(profiled.transposed(), profiled);
  const Matrix working = multiply(root.transposed(), root);
  for (std::size_t i = 0; i < flat; ++i) add_scaled(extra[i], -1, working[i], flat);
  return extra;
}

std::pair<Position, double> LaplaceSearch::step_to_mean() {
  const Linearisation& linear = *best_.linear;
  // Absorbed effects have no covariance here, and so the rows have no variances.
  if (linear.problem.absorption) return {best_.step, 0};
  std::vector<double> gradient =
      passes_.tilt(newton_.query_at(best_), linear, best_.variances, Tilt::skewness);
  const std::size_t size = gradient.size();
  add_scaled(gradient.data(), 1, linear.gradient(best_.variances, best_.position.columns).data(),
             size);
  SparseCholesky factor = linear.system.solve(best_.variances).factor;
  factor.invert();
  std::vector<double> step = factor.inverse_times(as_entries(gradient));
  double largest = 0;
  SparseCholesky::Scratch scratch;
  for (std::size_t column = size - model_->design->flat; column < size; ++column) {
    const Entry unit{static_cast<std::uint32_t>(column), 1};
    largest = std::max(
        largest, std::abs(step[column]) / std::sqrt(factor.inverse_form({&unit, 1}, scratch)));
  }
  // A first-order step is not to be trusted beyond a standard deviation or so.
  for (double& value : step) value /= std::max(largest, 1.0);
  return {linear.step_of(std::move(step)), largest};
}

}  // namespace suitei::regression::detail
