#include "regression/noise/curve_prior.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "linalg/dense.h"
#include "linalg/kernels.h"

namespace suitei::regression::detail {
namespace {

struct CurveSize {
  double slope;
  double walk;
};

// From a variance that changes by a sixth over one sd of the covariate, to one that changes
// tenfold.
constexpr std::array<CurveSize, 5> curve_sizes = {
    {{0.15, 0.1}, {0.4, 0.2}, {1, 0.4}, {0.4, 0.9}, {1.5, 2}}};

// The standard Normal quantile at the middle of each column's share.
std::vector<double> normal_scores(std::span<const double> shares) {
  std::vector<double> scores;
  double below = 0;
  for (const double share : shares) {
    const double centred = std::clamp(2 * below + share - 1, -0.9999, 0.9999);
    const double size = centred == 0 ? 0 : two_sided_quantile(std::abs(centred), HUGE_VAL);
    scores.push_back(std::copysign(size, centred));
    below += share;
  }
  return scores;
}

Matrix curve_shapes(const Covariate& covariate, std::span<const double> shares) {
  const std::size_t size = shares.size();
  Matrix shapes(size, size + 1);
  if (covariate.kind == Covariate::Kind::category) {
    for (std::size_t level = 0; level < size; ++level) shapes[level][level + 1] = 1.5;
  } else {
    const std::vector<double> scores = normal_scores(shares);
    for (std::size_t knot = 0; knot < size; ++knot) {
      shapes[knot][0] = scores[knot];
      for (std::size_t step = 1; step <= knot; ++step)
        shapes[knot][step] = std::sqrt(std::max(scores[step] - scores[step - 1], 0.0));
    }
  }
  std::vector<double> means(size + 1);
  for (std::size_t i = 0; i < size; ++i) add_scaled(means.data(), shares[i], shapes[i], size + 1);
  for (std::size_t i = 0; i < size; ++i) add_scaled(shapes[i], -1, means.data(), size + 1);
  return shapes;
}

}  // namespace

CurvePrior::CurvePrior(const Covariate& covariate, const Matrix& products, std::size_t first) {
  const std::size_t size = covariate.size();
  Matrix own(size, size);
  for (std::size_t i = 0; i < size; ++i) {
    std::copy_n(products[first + i] + first, size, own[i]);
    // A row's columns add up to 1.
    shares_.push_back(std::accumulate(own[i], own[i] + size, 0.0));
  }
  const double total = std::accumulate(shares_.begin(), shares_.end(), 0.0);
  for (double& share : shares_) share = total > 0 ? share / total : 0;
  shapes_ = curve_shapes(covariate, shares_);
  gram_ = multiply(shapes_.transposed(), multiply(own, shapes_));
}

// With prior sds D, the shapes' weights have precision I + D G D / dispersion = R'R, and with
// y = R^-T D F' scores / dispersion the log ratio of evidences is |y|^2 / 2 - log det R.
CurvePrior::Posterior CurvePrior::posterior(std::span<const double> scores,
                                            double dispersion) const {
  const std::size_t size = shares_.size();
  const std::size_t count = shapes_.columns();
  std::vector<double> right(count);
  for (std::size_t i = 0; i < size; ++i)
    add_scaled(right.data(), scores[i] / dispersion, shapes_[i], count);

  std::vector<Posterior> parts;
  for (const auto [slope, walk] : curve_sizes) {
    std::vector<double> sds(count, walk);
    sds[0] = slope;
    Matrix root(count + 1, count + 1);
    for (std::size_t i = 0; i < count; ++i) {
      for (std::size_t j = i; j < count; ++j)
        root[i][j] = sds[i] * gram_[i][j] * sds[j] / dispersion;
      root[i][i] += 1;
      root[i][count] = sds[i] * right[i];
    }
    if (!factor_bordered(root)) continue;
    Posterior& part = parts.emplace_back();
    Matrix inverse = invert_upper(root, count);
    std::vector<double> whitened;
    for (std::size_t i = 0; i < count; ++i) {
      whitened.push_back(root[i][count]);
      part.log_ratio += whitened[i] * whitened[i] / 2 - std::log(root[i][i]);
      for (double& value : std::span(inverse[i], count)) value *= sds[i];
    }
    const Matrix loadings = multiply(shapes_, inverse);
    for (std::size_t i = 0; i < size; ++i) {
      const double mean = part.means.emplace_back(dot(loadings[i], whitened.data(), count));
      part.squares.push_back(mean * mean + dot(loadings[i], loadings[i], count));
    }
  }

  Posterior result{0, std::vector<double>(size), std::vector<double>(size)};
  if (parts.empty()) return result;
  const double largest = std::ranges::max_element(parts, {}, &Posterior::log_ratio)->log_ratio;
  double total = 0;
  for (const Posterior& part : parts) total += std::exp(part.log_ratio - largest);
  result.log_ratio = largest + std::log(total / static_cast<double>(parts.size()));
  for (const Posterior& part : parts) {
    const double share = std::exp(part.log_ratio - largest) / total;
    add_scaled(result.means.data(), share, part.means.data(), size);
    add_scaled(result.squares.data(), share, part.squares.data(), size);
  }
  return result;
}

}  // namespace suitei::regression::detail
