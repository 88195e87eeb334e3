#include "regression/solvers/sparse/sparse_posterior.h"

#include <algorithm>
#include <cmath>

#include "linalg/kernels.h"
#include "linalg/workers.h"
#include "regression/solvers/sparse/identification.h"
#include "suitei/error.h"

namespace suitei::regression::detail {
namespace {

ScaleRule rule_for(const FitOptions& options) {
  if (options.estimate == Estimate::ml)
    return options.reml ? ScaleRule::restricted : ScaleRule::likelihood;
  return options.estimate == Estimate::map ? ScaleRule::mode : ScaleRule::integral;
}

System::Solution solve_or_refuse(const System& system, const Variances& variances) {
  if (system.suits(variances)) {
    System::Solution solution = system.solve(variances);
    if (solution.factor.is_valid()) return solution;
  }
  throw InputError("the terms' scales do not suit their sums");
}

// x . weights, where the weights of unseen levels count as zero.
double sparse_dot(const SparseVector& x, std::span<const double> weights) {
  double sum = 0;
  for (const auto& [index, value] : x) sum += index < weights.size() ? value * weights[index] : 0;
  return sum;
}

}  // namespace

SparsePosterior::SparsePosterior(std::shared_ptr<const BlockDesign> design, const Totals& totals,
                                 const NormalEquations& problem, std::size_t response,
                                 const FitOptions& options, std::optional<Scales> known)
    : design_(std::move(design)), system_(design_->equations(totals, problem, response)) {
  const bool is_ml = options.estimate == Estimate::ml;
  const NoisePrior noise(is_ml ? Prior{} : options.prior);
  noise.check_enough(system_.count(), problem.observations);
  const bool is_new = !known;
  if (is_new && response == 0) check_identified(totals, *design_, system_, noise.sd.has_value());
  scales_ = known ? std::move(*known) : settle_scales(system_, rule_for(options), noise);
  (is_ml ? report.log_likelihood : report.log_evidence) =
      scales_.log_density + system_.equations().log_plain_prior;
  report.prior_scale = scales_.slope_scale;

  const double count = is_ml && !options.reml ? problem.observations : system_.count();
  for (const double squares : factor_components())
    noise_variances.push_back(noise.variance(count, squares));
  // Under ml with groups, no one t law suits every form: tests ask test_df().
  if (is_ml && !design_->grouped.empty()) is_restricted_ = options.reml;
  df = is_restricted_.has_value() ? HUGE_VAL : noise.df(system_.count());
  // Now, while the fit's threads are at hand. A model that is opened to predict never needs it.
  if (is_restricted_.has_value() && is_new) satterthwaite();
  read_weights(problem, response);
}

SparsePosterior::SparsePosterior(std::shared_ptr<const BlockDesign> design, Equations equations,
                                 const NormalEquations& problem, Scales scales,
                                 double degrees_of_freedom)
    : design_(std::move(design)), system_(std::move(equations)), scales_(std::move(scales)) {
  df = degrees_of_freedom;
  noise_variances.assign(factor_components().size(), 1);
  read_weights(problem, 0);
}

void SparsePosterior::read_weights(const NormalEquations& problem, std::size_t response) {
  if (shares.size() > 1) quantiles_ = MixtureQuantiles(df);
  weights = problem.origins[response];
  dropped.assign(problem.terms, true);
  for (std::size_t column = design_->dense_first; const Combination& terms : design_->dense) {
    for (const auto& [term, factor] : terms) {
      weights[term] += factor * mean_[column];
      dropped[term] = false;
    }
    ++column;
  }
  for (std::size_t block = 0; block < design_->blocks.size(); ++block) {
    for (std::size_t place = 0; place < design_->blocks[block].width; ++place)
      unseen_.emplace_back(block, place);
  }
}

std::vector<double> SparsePosterior::factor_components() {
  const std::size_t count = scales_.parts.size();
  require_memory(static_cast<double>(count) * system_.plan().bytes(),
                 "the posterior of the effects");
  mean_.resize(system_.columns());
  std::vector<std::optional<SparseCholesky>> factors(count);
  std::vector<double> squares(count);
  Matrix centres(count, mean_.size());
  Workers::for_each(count, static_cast<double>(count) * system_.plan().operations(),
                    [&](std::size_t index) {
                      const Scales::Part& prior = scales_.parts[index];
                      System::Solution solution = solve_or_refuse(system_, prior.for_means);
                      std::ranges::copy(solution.factor.solution(), centres[index]);
                      if (prior.for_spreads != prior.for_means)
                        solution.factor = solve_or_refuse(system_, prior.for_spreads).factor;
                      solution.factor.invert();
                      factors[index] = std::move(solution.factor);
                      squares[index] = solution.squares;
                    });
  for (std::size_t index = 0; index < count; ++index) {
    shares.push_back(scales_.parts[index].share);
    add_scaled(mean_.data(), shares.back(), centres[index], mean_.size());
    factors_.push_back(std::move(factors[index].value()));
  }
  for (std::size_t index = 0; index < count; ++index)
    add_scaled(centres[index], -1, mean_.data(), mean_.size());
  offsets_ = centres.transposed();
  if (system_.plan().fills_in())
    diagonal_ = system_.diagonal(scales_.parts[likeliest_component()].for_spreads);
  return squares;
}

WideMatrix SparsePosterior::means(const LinearForms& forms) const {
  WideMatrix sums = Posterior::means(forms);
  for (std::size_t form = 0; form < forms.effects.size(); ++form)
    sums[0].set(form, sums[0][form] + sparse_dot(forms.effects[form], mean_));
  return sums;
}

std::size_t SparsePosterior::likeliest_component() const {
  return std::ranges::max_element(shares) - shares.begin();
}

// Where large groups are crossed, a row reaches most of the factor, which is too costly. They are
// then taken as balanced against each other, which leaves the diagonal of the precision.
std::vector<double> SparsePosterior::rough_leverages(const LinearForms& forms) const {
  const SparseCholesky& factor = factors_[likeliest_component()];
  SparseCholesky::Scratch scratch;
  std::vector<double> result;
  for (SparseVector& x : design_->in_columns(forms)) {
    std::erase_if(x, [&](const Entry& entry) { return entry.index >= mean_.size(); });
    double& sum = result.emplace_back(diagonal_.empty() ? factor.inverse_form(x, scratch) : 0);
    if (diagonal_.empty()) continue;
    for (const auto& [column, value] : x) sum += value * value / diagonal_[column];
  }
  return result;
}

std::vector<double> SparsePosterior::column_means(std::size_t component) const {
  std::vector<double> result = mean_;
  for (std::size_t column = 0; column < result.size(); ++column)
    result[column] += offsets_[column][component];
  return result;
}

// A weight counts for 1 - v / d, where v is its posterior variance and d its prior one.
double SparsePosterior::effective_df(const BlockDesign::Curve& curve) const {
  auto sum = static_cast<double>(curve.count);
  SparseCholesky::Scratch scratch;
  for (std::size_t component = 0; component < shares.size(); ++component) {
    for (const std::size_t block : curve.blocks) {
      for (const std::uint32_t column : design_->blocks[block].columns) {
        const Entry unit{column, 1};
        const double variance = factors_[component].inverse_form({&unit, 1}, scratch);
        sum += shares[component] * (1 - variance / *block_covariance(component, block));
      }
    }
  }
  return sum;
}

double SparsePosterior::unseen_variance(std::size_t component, std::span<const Entry> x) const {
  double sum = 0;
  for (const Entry& a : x) {
    const auto [block, i] = unseen_[a.index - mean_.size()];
    const double* const row = block_covariance(component, block) + i * design_->blocks[block].width;
    for (const Entry& b : x) {
      const auto [other, j] = unseen_[b.index - mean_.size()];
      if (other == block) sum += a.value * row[j] * b.value;
    }
  }
  return sum;
}

Posterior::Marginals SparsePosterior::marginals(const LinearForms& forms) const {
  const std::size_t count = shares.size();
  Marginals result{Matrix(forms.size(), count), Matrix(forms.size(), count),
                   design_->are_estimable(forms)};
  SparseCholesky::Scratch scratch;
  SparseVector seen;
  SparseVector unseen;
  for (std::size_t form = 0; const SparseVector& x : design_->in_columns(forms)) {
    seen.clear();
    unseen.clear();
    for (const Entry& entry : x) (entry.index < mean_.size() ? seen : unseen).push_back(entry);
    if (count > 1) {
      for (const auto& [column, value] : seen)
        add_scaled(result.offsets[form], value, offsets_[column], count);
    }
    for (std::size_t component = 0; component < count; ++component) {
      result.leverages[form][component] =
          factors_[component].inverse_form(seen, scratch) + unseen_variance(component, unseen);
    }
    ++form;
  }
  return result;
}

Matrix SparsePosterior::covariance_with_columns(std::span<const SparseVector> forms,
                                                std::span<const double> multiples) const {
  Matrix result(forms.size(), mean_.size());
  for (std::size_t component = 0; component < multiples.size(); ++component)
    factors_[component].add_inverse_times(multiples[component], forms, result);
  return result;
}

Matrix SparsePosterior::summed_covariance(const LinearForms& forms,
                                          std::span<const double> multiples) const {
  constexpr std::size_t batch = 64;
  const std::vector<SparseVector> x = design_->in_columns(forms);
  Matrix result(x.size(), x.size());
  for (std::size_t first = 0; first < x.size(); first += batch) {
    const Matrix with_columns = covariance_with_columns(
        std::span(x).subspan(first, std::min(batch, x.size() - first)), multiples);
    for (std::size_t i = first; i < first + with_columns.rows(); ++i) {
      for (std::size_t j = i; j < x.size(); ++j)
        result[i][j] = result[j][i] = sparse_dot(x[j], {with_columns[i - first], mean_.size()});
    }
  }
  return result;
}

Matrix SparsePosterior::within_covariance(const LinearForms& forms) const {
  std::vector<double> multiples(shares.size());
  std::ranges::transform(shares, noise_variances, multiples.begin(), std::multiplies<>());
  return summed_covariance(forms, multiples);
}

// The axes are those of a Cholesky factor of the forms' own covariance.
Posterior::Loadings SparsePosterior::loadings(const LinearForms& forms) const {
  WideMatrix covariance(forms.size(), forms.size());
  covariance.high = summed_covariance(forms, shares);
  std::vector<double> tolerances;
  for (std::size_t i = 0; i < forms.size(); ++i)
    tolerances.push_back(1e-13 * covariance.high[i][i]);
  const Cholesky root(covariance, tolerances);
  Loadings result{Matrix(forms.size(), forms.size()), design_->are_estimable(forms)};
  for (std::size_t i = 0; i < forms.size(); ++i)
    std::copy_n(root[i].high, forms.size(), result.values[i]);
  return result;
}

const Satterthwaite& SparsePosterior::satterthwaite() const {
  const std::scoped_lock lock(mutex_);
  if (!satterthwaite_)
    satterthwaite_.emplace(*design_, system_, scales_.parts[0].for_means, is_restricted_.value());
  return *satterthwaite_;
}

double SparsePosterior::test_df(const LinearForms& forms, std::size_t given) const {
  if (!is_restricted_.has_value()) return df;
  return satterthwaite().test_df(design_->in_columns(forms), given);
}

Posterior::CovarianceWith SparsePosterior::covariance_with(const LinearForms& fixed) const {
  const Matrix with_columns = covariance_with_columns(design_->in_columns(fixed), shares);
  return [this, by_column = with_columns.transposed()](const LinearForms& forms) {
    Matrix result(forms.size(), by_column.columns());
    for (std::size_t form = 0; const SparseVector& x : design_->in_columns(forms)) {
      for (const auto& [column, value] : x) {
        if (column < by_column.rows())
          add_scaled(result[form], value, by_column[column], by_column.columns());
      }
      ++form;
    }
    return result.transposed();
  };
}

Posterior::Sampler SparsePosterior::sampler(const LinearForms& forms) const {
  return [this, x = design_->in_columns(forms)](std::size_t component, double noise_sd,
                                                Random& random, double* values) {
    std::vector<double> errors(mean_.size());
    for (double& error : errors) error = noise_sd * random.normal();
    errors = factors_[component].colour(std::move(errors));
    for (std::size_t column = 0; column < errors.size(); ++column)
      errors[column] += offsets_[column][component];
    for (std::size_t form = 0; form < x.size(); ++form) values[form] += sparse_dot(x[form], errors);
  };
}

}  // namespace suitei::regression::detail
