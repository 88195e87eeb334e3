// Hamiltonian Monte Carlo (Neal, 2011), along axes on which the Normal approximation is standard.
// The CRF's Langevin sampler accepts every step, which suits a million weights. Here a few weights
// may meet a steep wall, as under separation, so each trajectory is accepted or refused.

#include "regression/reweighting/sampling.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "base/random.h"
#include "linalg/dense.h"
#include "linalg/kernels.h"
#include "linalg/workers.h"
#include "regression/reweighting/laplace.h"

namespace suitei::regression::detail {
namespace {

constexpr std::size_t most_sampled_terms = 100;
constexpr std::size_t kernel_count = 512;
constexpr int most_steps = 30;

// A chain magnifies differences in the last bit, such as the order of the rows or the number of
// threads makes. Ending each move on a grid, far finer than the posterior, wipes them out.
double snapped(double value) { return std::round(value * 512) / 512; }

class HamiltonianChain {
 public:
  HamiltonianChain(const FamilyFit& fit, const DistinctRows& rows,
                   std::span<const double> variables, std::span<const double> spreads)
      : fit_(fit),
        size_(fit.linear->problem.terms),
        axes_(size_, size_),
        variables_(variables.begin(), variables.end()),
        step_(0.7 / std::pow(size_, 0.25)) {
    const NormalEquations& problem = fit.linear->problem;
    const Cholesky root = fit.linear->dense_factor();
    const WideVector mode = problem.centred(fit.position.coefficients);
    WideMatrix terms(size_, rows.size());
    for (const auto& [values, frequency] : rows) {
      double& eta = etas_.emplace_back(values[size_ + 2]);
      for (std::size_t term = 0; term < size_; ++term) {
        terms.high[term][outcomes_.size()] = values[term];
        eta += values[term] * mode[term].high;
      }
      outcomes_.push_back({values[size_], values[size_ + 1]});
      frequencies_.push_back(frequency);
    }
    root.whiten(terms, rows.size());
    terms_ = std::move(terms.high);
    for (std::size_t axis = 0; axis < size_; ++axis) {
      is_kept_.push_back(root.is_kept(axis));
      if (!is_kept_[axis]) std::fill_n(terms_[axis], rows.size(), 0.0);
      WideVector unit(size_);
      unit[axis] = 1;
      WideVector change = root.solve(unit);
      for (std::size_t term = 1; problem.intercept && term < size_; ++term)
        change[0] -= problem.centres[term] * change[term];
      std::ranges::transform(change, axes_[axis], &DoubleDouble::high);
    }
    for (double& variable : variables_) variable = snapped(variable);
    for (const double spread : spreads)
      spreads_.push_back(std::exp2(std::round(std::log2(spread))));
    here_ = point_at(std::vector<double>(size_), parameters_of(variables_));
  }

  // One trajectory of about a quarter turn, and a Metropolis step in each parameter.
  bool advance() {
    const Parameters parameters = parameters_of(variables_);
    const double length = spread_ * (0.9 + 1.4 * random_.uniform());
    const int steps = std::min(static_cast<int>(std::ceil(length / step_)), most_steps);
    const double step = std::min(length / steps, step_);
    std::vector<double> momentum(size_);
    for (double& value : momentum) value = random_.normal();
    const auto energy = [&](const ChainPoint& at) {
      return dot(momentum.data(), momentum.data(), size_) / 2 - at.log_density;
    };
    const double before = energy(here_);
    ChainPoint next = here_;
    for (int leap = 0; leap < steps && std::isfinite(next.log_density); ++leap) {
      add_scaled(momentum.data(), step / 2, next.gradient.data(), size_);
      add_scaled(next.x.data(), step, momentum.data(), size_);
      if (leap + 1 == steps) std::ranges::transform(next.x, next.x.begin(), snapped);
      next = point_at(std::move(next.x), parameters);
      add_scaled(momentum.data(), step / 2, next.gradient.data(), size_);
    }
    const bool is_accepted = std::log(random_.uniform()) < before - energy(next);
    if (is_accepted) here_ = std::move(next);
    for (std::size_t at = 0; at < variables_.size(); ++at) move_parameter(at);
    return is_accepted;
  }

  // Shortens the step until most trajectories are accepted, and lengthens those to the widest axis.
  void warm_up() {
    constexpr int window = 40;
    std::vector<double> squares(size_);
    for (int round = 1; round <= 6; ++round) {
      int accepted = 0;
      for (int trial = 0; trial < window; ++trial) {
        accepted += advance() ? 1 : 0;
        for (std::size_t axis = 0; axis < size_; ++axis)
          squares[axis] += here_.x[axis] * here_.x[axis];
      }
      if (accepted < 0.8 * window) step_ *= accepted < 0.4 * window ? 0.4 : 0.7;
      spread_ = std::clamp(
          std::round(2 * std::sqrt(std::ranges::max(squares) / (round * window))) / 2, 1.0, 5.0);
    }
  }

  // Of the likelihood, in a typical trajectory.
  [[nodiscard]] double evaluations() const {
    return std::min(1.6 * spread_ / step_, 1.0 * most_steps) +
           3.0 * static_cast<double>(variables_.size());
  }
  [[nodiscard]] const std::vector<double>& x() const { return here_.x; }
  [[nodiscard]] const std::vector<double>& variables() const { return variables_; }

  [[nodiscard]] Parameters parameters_of(std::span<const double> variables) const {
    return parameters_at(*fit_.likelihood, variables, fit_.model().unit);
  }
  [[nodiscard]] std::vector<double> coefficients_at(std::span<const double> x) const {
    std::vector<double> coefficients = fit_.position.coefficients;
    for (std::size_t axis = 0; axis < size_; ++axis)
      add_scaled(coefficients.data(), x[axis], axes_[axis], size_);
    return coefficients;
  }

 private:
  struct ChainPoint {
    std::vector<double> x;
    // Less what depends on the parameters alone.
    double log_density;
    std::vector<double> gradient;
  };

  [[nodiscard]] ChainPoint point_at(std::vector<double> x, const Parameters& parameters) const {
    std::vector<double> slopes(size_);
    double log_density = fit_.model().prior.log_density(coefficients_at(x), slopes);
    std::vector<double> values = etas_;
    for (std::size_t axis = 0; axis < size_; ++axis)
      add_scaled(values.data(), x[axis], terms_[axis], values.size());
    for (std::size_t row = 0; row < values.size(); ++row) {
      const Working work = fit_.likelihood->work(outcomes_[row], values[row], parameters);
      log_density += frequencies_[row] * work.log_kernel;
      values[row] = frequencies_[row] * work.score;
    }
    std::vector<double> gradient(size_);
    for (std::size_t axis = 0; axis < size_; ++axis) {
      gradient[axis] =
          dot(terms_[axis], values.data(), values.size()) + dot(axes_[axis], slopes.data(), size_);
      // A dropped term's axis moves nothing, and is left standard Normal.
      if (is_kept_[axis]) continue;
      log_density -= x[axis] * x[axis] / 2;
      gradient[axis] -= x[axis];
    }
    return {std::move(x), log_density, std::move(gradient)};
  }

  [[nodiscard]] double log_constant(std::span<const double> variables) const {
    const Parameters parameters = parameters_of(variables);
    double sum = 0;
    for (std::size_t at = 0; at < variables.size(); ++at)
      sum += fit_.likelihood->parameters[at].log_prior(variables[at]);
    for (std::size_t row = 0; row < outcomes_.size(); ++row)
      sum += frequencies_[row] * fit_.likelihood->log_constant(outcomes_[row], parameters);
    return sum;
  }

  void move_parameter(std::size_t at) {
    if (!log_constant_) log_constant_ = log_constant(variables_);
    std::vector<double> variables = variables_;
    variables[at] += 2.4 * spreads_[at] * random_.normal();
    ChainPoint next = point_at(here_.x, parameters_of(variables));
    const double constant = log_constant(variables);
    if (!(std::log(random_.uniform()) <
          next.log_density + constant - here_.log_density - *log_constant_))
      return;
    here_ = std::move(next);
    variables_ = std::move(variables);
    log_constant_ = constant;
  }

  const FamilyFit& fit_;
  std::size_t size_;
  // Axes by rows, and axes by raw coefficients.
  Matrix terms_;
  Matrix axes_;
  std::vector<bool> is_kept_;
  std::vector<double> etas_;
  std::vector<Outcome> outcomes_;
  std::vector<double> frequencies_;

  Random random_{0};
  ChainPoint here_;
  std::vector<double> variables_;
  std::vector<double> spreads_;
  std::optional<double> log_constant_;
  double step_;
  double spread_ = 1;
};

// Subtracts the rows' mean from each, and returns it.
std::vector<double> centre_draws(Matrix& draws) {
  std::vector<double> mean(draws.columns());
  for (std::size_t row = 0; row < draws.rows(); ++row)
    add_scaled(mean.data(), 1 / static_cast<double>(draws.rows()), draws[row], mean.size());
  for (std::size_t row = 0; row < draws.rows(); ++row)
    add_scaled(draws[row], -1, mean.data(), mean.size());
  return mean;
}

// The Cholesky factor of the centred draws' covariance, less `less` on its diagonal; or empty.
Matrix covariance_root(const Matrix& draws, double less) {
  const std::size_t size = draws.columns();
  const Matrix products = multiply(draws.transposed(), draws);
  Matrix bordered(size + 1, size + 1);
  for (std::size_t i = 0; i < size; ++i) {
    add_scaled(bordered[i], 1 / static_cast<double>(draws.rows()), products[i], size);
    bordered[i][i] -= less;
  }
  if (!factor_bordered(bordered)) return {};
  Matrix root(size, size);
  for (std::size_t i = 0; i < size; ++i) std::copy_n(bordered[i] + i, size - i, root[i] + i);
  return root;
}

// Some of the draws, moved so that narrow kernels about them have the covariance of all.
bool place_kernels(const Matrix& draws, FamilyFit& fit) {
  const std::size_t size = draws.columns();
  // Taking them evenly along the most skewed axis keeps its quantiles.
  std::vector<double> cubes(size);
  for (std::size_t row = 0; row < draws.rows(); ++row) {
    for (std::size_t axis = 0; axis < size; ++axis) cubes[axis] += std::pow(draws[row][axis], 3);
  }
  const auto axis =
      std::ranges::max_element(cubes, {}, [](double x) { return std::abs(x); }) - cubes.begin();
  std::vector<const double*> order;
  for (std::size_t row = 0; row < draws.rows(); ++row) order.push_back(draws[row]);
  std::ranges::stable_sort(order, {}, [&](const double* draw) { return draw[axis]; });
  Matrix some(kernel_count, size);
  for (std::size_t row = 0; row < kernel_count; ++row)
    std::copy_n(order[(2 * row + 1) * draws.rows() / (2 * kernel_count)], size, some[row]);
  centre_draws(some);
  const Matrix own = covariance_root(some, 0);
  for (const double variance : {0.04, 0.004}) {
    const Matrix wanted = covariance_root(draws, variance);
    if (own.rows() == 0 || wanted.rows() == 0) continue;
    fit.kernel_centres = multiply(some, multiply(invert_upper(own, size), wanted));
    fit.kernel_variance = variance;
    return true;
  }
  return false;
}

}  // namespace

bool sample_posterior(const Passes& passes, std::span<const double> variables,
                      std::span<const double> spreads, FamilyFit& fit) {
  const std::size_t size = fit.linear->problem.terms;
  if (size > most_sampled_terms) return false;
  // A row's likelihood costs about as much as 50 of its terms. The whole takes under a second.
  const double row_cost = 1 + static_cast<double>(size) / 50;
  const auto rows = passes.list(*fit.linear, static_cast<std::size_t>(5000 / row_cost));
  if (!rows) return false;
  HamiltonianChain chain(fit, *rows, variables, spreads);
  chain.warm_up();
  const double affordable =
      1.5e6 / (chain.evaluations() * row_cost * static_cast<double>(rows->size() + 4 * size + 10));
  Matrix draws(
      kernel_count * static_cast<std::size_t>(std::clamp(affordable / kernel_count, 3.0, 16.0)),
      size);
  std::vector<std::vector<double>> values(variables.size());
  for (std::size_t draw = 0; draw < draws.rows(); ++draw) {
    chain.advance();
    std::ranges::copy(chain.x(), draws[draw]);
    for (std::size_t at = 0; at < values.size(); ++at)
      values[at].push_back(chain.parameters_of(chain.variables()).at(at));
    Workers::poll();
  }
  const std::vector<double> mean = centre_draws(draws);
  if (!place_kernels(draws, fit)) return false;
  fit.position.coefficients = chain.coefficients_at(mean);
  // Medians, since a parameter such as theta has no posterior mean.
  for (std::size_t at = 0; at < values.size(); ++at) {
    std::ranges::sort(values[at]);
    fit.parameters.at(at) = values[at][draws.rows() / 2];
  }
  return true;
}

}  // namespace suitei::regression::detail
