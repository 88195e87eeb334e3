#include "regression/solvers/posterior.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "linalg/kernels.h"
#include "suitei/error.h"

namespace suitei::regression::detail {
namespace {

std::vector<Functional> in_mixture(const Posterior& posterior, const WideMatrix& vectors,
                                   std::vector<bool>& estimable) {
  std::vector<Functional> functions(vectors.columns());
  for (std::size_t term = 0; term < vectors.rows(); ++term) {
    for (std::size_t index = 0; index < functions.size(); ++index) {
      if (vectors.high[term][index] == 0) continue;
      if (posterior.frame->is_dropped(term)) estimable[index] = false;
      for (const auto& [weight, factor] : (*posterior.readout)[term])
        functions[index].push_back({weight, (factor * vectors[term][index]).high});
    }
  }
  return functions;
}

}  // namespace

Frame::Frame(Cholesky root, std::vector<double> slack)
    : root_(std::move(root)), slack_(std::move(slack)) {
  for (std::size_t term = 0; term < root_.size(); ++term)
    dropped_.push_back(!root_.is_kept(term) && std::isfinite(slack_[term]));
}

Frame::Frame(Cholesky root, std::vector<double> slack, Matrix directions, double intercept_scale)
    : Frame(std::move(root), std::move(slack)) {
  is_turned_ = true;
  directions_ = std::move(directions);
  intercept_scale_ = intercept_scale;
  if (has_null_space()) transposed_ = directions_.transposed();
}

std::size_t Frame::axes() const {
  return is_turned_ ? 1 + directions_.rows() + transposed_.rows() : root_.size();
}

Frame::Coordinates Frame::locate(WideMatrix vectors) const {
  const std::size_t count = vectors.columns();
  Coordinates result{is_turned_ ? Matrix(axes(), count) : Matrix(), std::vector<bool>(count, true)};
  if (intercept_scale_ != 0) add_scaled(result.values[0], intercept_scale_, vectors.high[0], count);
  root_.whiten(vectors, count);
  Matrix& white = vectors.high;
  for (std::size_t term = 0; term < root_.size(); ++term) {
    if (root_.is_kept(term)) continue;
    for (std::size_t index = 0; index < count; ++index) {
      if (std::abs(std::exchange(white[term][index], 0)) > slack_[term])
        result.estimable[index] = false;
    }
  }
  if (!is_turned_) {
    result.values = std::move(white);
    return result;
  }
  const Matrix turned = multiply(directions_, white);
  std::size_t axis = 1;
  for (std::size_t row = 0; row < turned.rows(); ++row) {
    std::copy_n(turned[row], count, result.values[axis++]);
  }
  // The part that the data never saw. Subtracting vectors, not their squares, keeps its digits.
  const Matrix seen = multiply(transposed_, turned);
  for (std::size_t row = 0; row < seen.rows(); ++row) {
    std::transform(white[row], white[row] + count, seen[row], result.values[axis++],
                   std::minus<>());
  }
  return result;
}

std::vector<double> estimability_slack(const Problem& problem) {
  std::vector<double> slack;
  for (std::size_t term = 0; term < problem.terms; ++term) {
    const double spread = std::sqrt(problem.whole_squares[term] / problem.weight);
    slack.push_back(1e-7 * spread + 1e-13 * std::abs(problem.centres[term].high));
  }
  return slack;
}

Posterior::Posterior(WideVector weights, std::shared_ptr<const Frame> axes, double noise_variance,
                     double degrees_of_freedom)
    : mean(std::move(weights)),
      frame(std::move(axes)),
      df(degrees_of_freedom),
      shares{1},
      noise_variances{noise_variance},
      offsets(1, frame->axes()),
      spreads(1, frame->axes()) {
  std::fill_n(spreads[0], spreads.columns(), 1.0);
}

Posterior::Posterior(std::shared_ptr<const ScaleMixture> parts,
                     std::shared_ptr<const std::vector<Combination>> terms, WideVector origin,
                     double degrees_of_freedom)
    : mean(std::move(origin)),
      df(degrees_of_freedom),
      mixture(std::move(parts)),
      readout(std::move(terms)) {
  std::vector<bool> dropped;
  for (const Combination& term : *readout) {
    DoubleDouble& weight = mean[dropped.size()];
    for (const auto& [index, factor] : term) weight += factor * mixture->weights()[index];
    dropped.push_back(term.empty());
  }
  frame = std::make_shared<const Frame>(std::move(dropped));
  for (const Scales::Part& part : mixture->scales().parts) shares.push_back(part.share);
  if (shares.size() > 1) quantiles = MixtureQuantiles(df);
}

Frame::Coordinates Posterior::locate(WideMatrix vectors) const {
  if (!mixture) return frame->locate(std::move(vectors));
  const std::size_t count = vectors.columns();
  Frame::Coordinates result{Matrix(count, count), std::vector(count, true)};
  const std::vector<Functional> functions = in_mixture(*this, vectors, result.estimable);
  WideMatrix covariance(count, count);
  std::vector<double> tolerances;
  for (std::size_t i = 0; i < count; ++i) {
    const std::vector<double> with_weights = mixture->covariances(0, functions[i]);
    for (std::size_t j = i; j < count; ++j)
      covariance.high[i][j] = evaluate(functions[j], with_weights);
    tolerances.push_back(1e-13 * covariance.high[i][i]);
  }
  const Cholesky root(covariance, tolerances);
  for (std::size_t i = 0; i < count; ++i) std::copy_n(root[i].high, count, result.values[i]);
  return result;
}

Projection::Projection(const Posterior& posterior, std::span<const Functional> functions,
                       std::vector<bool> estimable)
    : posterior_(posterior),
      estimable_(std::move(estimable)),
      first_scratch_(posterior.shares.size()),
      second_scratch_(posterior.shares.size()) {
  estimable_.resize(functions.size(), true);
  posterior.mixture->project(functions, offsets_, leverages_);
}

Projection::Projection(const Posterior& posterior, WideMatrix vectors)
    : posterior_(posterior),
      first_scratch_(posterior.shares.size()),
      second_scratch_(posterior.shares.size()) {
  if (posterior.mixture) {
    estimable_.assign(vectors.columns(), true);
    posterior.mixture->project(in_mixture(posterior, vectors, estimable_), offsets_, leverages_);
    return;
  }
  auto [coordinates, estimable] = posterior.frame->locate(std::move(vectors));
  estimable_ = std::move(estimable);
  offsets_ = multiply(posterior.offsets, coordinates).transposed();
  for (std::size_t axis = 0; axis < coordinates.rows(); ++axis) {
    for (double& value : std::span(coordinates[axis], coordinates.columns())) value *= value;
  }
  leverages_ = multiply(posterior.spreads, coordinates).transposed();
}

double Projection::leverage(std::size_t index) const {
  return dot(leverages_[index], posterior_.shares.data(), posterior_.shares.size());
}

void Projection::add_leverage(std::size_t index, double amount) {
  for (double& value : std::span(leverages_[index], leverages_.columns())) value += amount;
}

Projection::Spread Projection::spread(std::size_t index, double noise, const Coverage* coverage) {
  const std::vector<double>& shares = posterior_.shares;
  std::vector<double>& scales = first_scratch_;
  const std::span centres(offsets_[index], shares.size());
  double within = 0;
  double between = 0;
  for (std::size_t part = 0; part < shares.size(); ++part) {
    scales[part] = posterior_.noise_variances[part] * (noise + leverages_[index][part]);
    within += shares[part] * scales[part];
    between += shares[part] * centres[part] * centres[part];
  }
  Spread result;
  result.sd = std::sqrt((within == 0 ? 0 : within * t_variance(posterior_.df)) + between);
  result.scale = std::sqrt(within + between);
  if (coverage == nullptr) return result;
  if (shares.size() == 1) {
    result.upper = coverage->half_width * std::sqrt(within);
    result.lower = -result.upper;
    return result;
  }
  std::vector<double>& mirrored = second_scratch_;
  for (double& scale : scales) scale = std::sqrt(scale);
  std::ranges::transform(centres, mirrored.begin(), std::negate<>());
  const double tail = (1 - coverage->level) / 2;
  result.lower = posterior_.quantiles.lower(tail, -coverage->half_width, shares, centres, scales);
  result.upper = -posterior_.quantiles.lower(tail, -coverage->half_width, shares, mirrored, scales);
  return result;
}

// Within a part the error is r / (1 - h), with h the leverage. Without the observation, the part's
// share is divided by the density with which it would have predicted it.
double Projection::held_out_error(std::size_t index, double residual, double precision) {
  const double df = posterior_.df;
  std::vector<double>& errors = first_scratch_;
  std::vector<double>& log_shares = second_scratch_;
  for (std::size_t part = 0; part < errors.size(); ++part) {
    const double free = 1 - precision * leverages_[index][part];
    const double variance = posterior_.noise_variances[part];
    const bool is_defined = free > 1e-13;
    errors[part] = is_defined ? (residual - offsets_[index][part]) / free : 0;
    if (errors.size() == 1) return is_defined ? errors[0] : not_available;
    const double squared = precision * errors[part] * errors[part] * free / variance;
    const double surprise =
        std::isinf(df) ? squared : (1 - df) * std::log1p(-std::min(squared / df, 1 - 1e-15));
    log_shares[part] =
        is_defined ? std::log(posterior_.shares[part]) + (std::log(variance / free) + surprise) / 2
                   : -HUGE_VAL;
  }
  const double largest = std::ranges::max(log_shares);
  double total = 0;
  double error = 0;
  for (std::size_t part = 0; part < errors.size(); ++part) {
    const double share = std::exp(log_shares[part] - largest);
    total += share;
    error += share * errors[part];
  }
  return error / total;
}

void check_level(double level) {
  if (!(level > 0 && level < 1)) {
    throw InvalidArgument(fmt::format("the level must lie between 0 and 1, not {}", level),
                          "0.95 gives 95% intervals");
  }
}

}  // namespace suitei::regression::detail
