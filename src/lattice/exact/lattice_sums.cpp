// The Lattice's sums over paths: forward and backward.

#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "lattice/exact/lattice.h"

namespace suitei::lattice {

bool Lattice::forward() {
  if (dead_end_) return false;
  if (stage_ != Stage::loaded) return true;
  reserve_cells(alphas_, cells_);
  reserve_cells(marginals_, cells_);
  reserve_cells(ratios_, row_.size());
  ones_.resize(row_.size(), 1);
  is_logarithmic_ = !forward_scaled();
  if (is_logarithmic_ && !forward_logarithmic()) return false;
  stage_ = Stage::summed;
  return true;
}

// With M = exp(transition scores) and s = exp(state scores), of which the largest is 1:
//
//   incoming[t] = alpha[t-1] M,   alpha[t] = incoming[t] * s[t] / c[t],   log Z = sum log c[t]
//
// Underflow drops a label whose s is below e^-500. While every transition score is within
// `moderate_score` of 0, the steps into and out of it can win back at most e^240, so nothing is
// lost. A ban can leave such a label as the only way on, so with bans no underflow is accepted.
bool Lattice::forward_scaled() {
  const bool strict = transitions_->bans() != nullptr;
  log_sum_ = 0;
  double product = 1;
  for (std::size_t t = 0; t < size(); ++t) {
    const double* incoming = ones_.data();
    if (t > 0) {
      const std::optional<Block> block = steps_.factors(t, labels(t - 1), labels(t));
      if (!block) return false;
      incoming = &marginals_[offset(t)];
      kernels_->sum_product(&alphas_[offset(t - 1)], *block, &marginals_[offset(t)]);
    }
    const double sum = kernels_->emit(incoming, &scores_[offset(t)], labels(t).size(), strict,
                                      &alphas_[offset(t)]);
    if (!(sum > 0)) return false;
    product *= sum;
    if (product < 1e-100 || product > 1e100) log_sum_ += std::log(std::exchange(product, 1));
  }
  log_sum_ += std::log(product);
  return true;
}

// exp(alpha[t-1][i] + score[i][j] - row_[j]), where row_[j] is the largest exponent of column j.
Block Lattice::shifted_factors(std::size_t token) {
  const Block scores = steps_.scores(token, labels(token - 1), labels(token));
  const double* alpha = &alphas_[offset(token - 1)];
  kernels_->max_product(alpha, scores, nullptr, nullptr, live_.data(), row_.data());
  const std::size_t count = scores.rows * scores.columns;
  reserve_cells(block_, count + row_padding);
  for (std::size_t i = 0; i < scores.rows; ++i) {
    for (std::size_t j = 0; j < scores.columns; ++j) {
      block_[i * scores.columns + j] =
          row_[j] == impossible ? impossible : alpha[i] + scores.at(i, j) - row_[j];
    }
  }
  kernels_->exponentiate(block_.data(), count);
  return {block_.data(), scores.rows, scores.columns};
}

bool Lattice::forward_logarithmic() {
  log_sum_ = 0;
  std::copy_n(scores_.begin(), padded(labels(0).size()), alphas_.begin());
  for (std::size_t t = 1; t < size(); ++t) {
    const Block block = shifted_factors(t);
    double* incoming = &marginals_[offset(t)];
    double* alpha = &alphas_[offset(t)];
    kernels_->sum_product(ones_.data(), block, incoming);
    std::fill_n(alpha, padded(block.columns), 0);
    for (std::size_t j = 0; j < block.columns; ++j) alpha[j] = row_[j] + std::log(incoming[j]);
    log_sum_ += kernels_->add_and_shift(alpha, &scores_[offset(t)], block.columns);
    if (!check_finite(log_sum_, t)) return false;
  }
  const std::size_t last = size() - 1;
  log_sum_ += std::log(kernels_->emit(ones_.data(), &alphas_[offset(last)], labels(last).size(),
                                      false, row_.data()));
  return true;
}

std::span<const double> Lattice::conditionals(std::size_t token, std::size_t next) {
  const double* alpha = &alphas_[offset(token)];
  const std::span<double> result(row_.data(), labels(token).size());
  if (is_logarithmic_) {
    const double top = kernels_->shift(add_column(alpha, token, next).data(), result.size());
    if (!std::isfinite(top)) std::ranges::fill(result, impossible);
    kernels_->exponentiate(result.data(), result.size());
  } else if (token + 1 == size()) {
    std::copy_n(alpha, result.size(), result.begin());
  } else {
    const std::array label{static_cast<std::uint32_t>(next)};
    // forward_scaled() has accepted every column of this step.
    const Block column = steps_.factors(token + 1, labels(token), label).value_or(Block{});
    for (std::size_t i = 0; i < column.rows; ++i) result[i] = alpha[i] * column.cells[i];
  }
  const double sum = std::accumulate(result.begin(), result.end(), 0.0);
  const double inverse = sum > 0 ? 1 / sum : 0;
  for (double& probability : result) probability *= inverse;
  return result;
}

std::span<const double> Lattice::marginals() {
  if (stage_ == Stage::summed) count_pairs(nullptr);
  return {marginals_.data(), cells_};
}

// The marginals run backwards by themselves, with no second message to overflow:
//
//   P(y[t-1] = i, y[t] = j) = alpha[t-1][i] * M[i][j] / incoming[t][j] * P(y[t] = j)
std::span<const double> Lattice::count_pairs(const std::function<void(const Pairs&)>& visit) {
  stage_ = Stage::marginalised;
  if (size() == 0) return {};
  const std::size_t all = transitions_->labels();
  const auto swap_in_marginals = [&](std::size_t t, const double* row) {
    const std::size_t count = labels(t).size();
    double* marginals = &marginals_[offset(t)];
    std::copy_n(marginals, padded(count), incoming_.begin());
    std::fill(std::copy_n(row, count, marginals), marginals + padded(count), 0);
  };
  reserve_cells(incoming_, row_.size());
  swap_in_marginals(size() - 1, conditionals(size() - 1, 0).data());
  pairs_.clear();
  for (std::size_t t = size() - 1; t > 0; --t) {
    const Labels from = labels(t - 1);
    const Labels to = labels(t);
    const Block block =
        is_logarithmic_ ? shifted_factors(t) : steps_.factors(t, from, to).value_or(Block{});
    const double* in = is_logarithmic_ ? ones_.data() : &alphas_[offset(t - 1)];
    const bool sums_pairs = visit && transitions_->is_full(from, to);
    if (sums_pairs) reserve_cells(pairs_, all * padded(all));
    kernels_->step_back(in, block, &marginals_[offset(t)], incoming_.data(), ratios_.data(),
                        sums_pairs ? pairs_.data() : nullptr, row_.data());
    swap_in_marginals(t - 1, row_.data());
    if (visit) visit({t, from, to, in, block, ratios_.data()});
  }
  return pairs_;
}

}  // namespace suitei::lattice
