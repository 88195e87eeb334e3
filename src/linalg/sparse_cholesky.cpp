#include "linalg/sparse_cholesky.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "linalg/dense.h"
#include "linalg/kernels.h"
#include "linalg/workers.h"

namespace suitei::linalg {

SparseCholesky::SparseCholesky(const Elimination& plan, std::span<const double> values)
    : plan_(&plan), head_(plan.head_.columns.size()), tail_(plan.tail(), plan.tail()) {
  for (std::size_t at = 0; at < values.size(); ++at) {
    const std::size_t target = plan.targets_[at];
    (target < head_.size() ? head_[target] : tail_[0][target - head_.size()]) = values[at];
  }
  is_valid_ = factor_head() && factor_bordered(tail_);
}

// Each row gathers what the rows above it take away.
bool SparseCholesky::factor_head() {
  const Elimination& plan = *plan_;
  const std::size_t head = plan.head();
  const std::uint32_t* const columns = plan.head_.columns.data();
  double* const r = head_.data();
  std::vector<double> taken(plan.size());
  for (std::size_t row = 0; row < head; ++row) {
    for (std::size_t link = plan.above_starts_[row]; link < plan.above_starts_[row + 1]; ++link) {
      const auto [above, first] = plan.above_[link];
      for (std::size_t at = first; at < plan.head_.starts[above + 1]; ++at)
        taken[columns[at]] += r[first] * r[at];
    }
    const std::size_t begin = plan.head_.starts[row];
    const std::size_t end = plan.head_.starts[row + 1];
    const double pivot = r[begin] - taken[row];
    if (!(pivot > 0)) return false;
    const double scale = 1 / std::sqrt(pivot);
    for (std::size_t at = begin; at < end; ++at)
      r[at] = (r[at] - std::exchange(taken[columns[at]], 0)) * scale;
    if (row % 256 == 0) Workers::poll();
  }
  scatter_to_tail();
  return true;
}

// The tail is taken in panels of rows that fit the cache. Each panel costs a sweep over the head,
// so there are no more of them than entries in a row of that.
void SparseCholesky::scatter_to_tail() {
  constexpr std::size_t cached_numbers = 65536;
  const std::size_t head = plan_->head();
  const std::size_t tail = tail_.rows();
  const std::uint32_t* const columns = plan_->head_.columns.data();
  const double* const r = head_.data();
  const std::size_t panels = 1 + std::min(tail * tail / cached_numbers, head_.size() / (head + 1));
  std::vector<std::size_t> next = plan_->tail_starts_;
  for (std::size_t panel = 1; panel <= panels; ++panel) {
    const std::size_t panel_end = head + tail * panel / panels;
    for (std::size_t row = 0; row < head; ++row) {
      const std::size_t end = plan_->head_.starts[row + 1];
      std::size_t first = next[row];
      for (; first < end && columns[first] < panel_end; ++first) {
        double* const target = tail_[columns[first] - head];
        const double factor = r[first];
        for (std::size_t at = first; at < end; ++at) target[columns[at] - head] -= factor * r[at];
      }
      next[row] = first;
      if (row % 4096 == 0) Workers::poll();
    }
  }
}

double SparseCholesky::log_determinant(std::size_t skipped) const {
  double sum = 0;
  for (std::size_t row = 0; row < plan_->head(); ++row)
    sum += std::log(head_[plan_->head_.starts[row]]);
  for (std::size_t row = 0; row + skipped + 1 < tail_.rows(); ++row)
    sum += std::log(tail_[row][row]);
  return 2 * sum;
}

double SparseCholesky::pivot(std::size_t row) const {
  const std::size_t place = plan_->places_[row];
  const std::size_t head = plan_->head();
  const double root =
      place < head ? head_[plan_->head_.starts[place]] : tail_[place - head][place - head];
  return root * root;
}

Matrix SparseCholesky::trailing_rows(std::size_t count) const {
  const std::size_t first = tail_.rows() - 1 - count;
  Matrix rows(count, count);
  for (std::size_t i = 0; i < count; ++i)
    std::copy_n(tail_[first + i] + first + i, count - i, rows[i] + i);
  return rows;
}

std::vector<double> SparseCholesky::substitute_head(std::vector<double> x) const {
  const Pattern& pattern = plan_->head_;
  for (std::size_t row = plan_->head(); row-- > 0;) {
    double sum = x[row];
    for (std::size_t at = pattern.starts[row] + 1; at < pattern.starts[row + 1]; ++at)
      sum -= head_[at] * x[pattern.columns[at]];
    x[row] = sum / head_[pattern.starts[row]];
  }
  std::vector<double> ordered(plan_->size() - 1);
  for (std::size_t row = 0; row < ordered.size(); ++row) ordered[row] = x[plan_->places_[row]];
  return ordered;
}

// R (x, -1) = 0 in every row but the last.
std::vector<double> SparseCholesky::solution() const {
  std::vector<double> x(plan_->size());
  x.back() = -1;
  double* const tail = x.data() + plan_->head();
  for (std::size_t row = tail_.rows() - 1; row-- > 0;) {
    tail[row] =
        -dot(tail_[row] + row + 1, tail + row + 1, tail_.rows() - row - 1) / tail_[row][row];
  }
  return substitute_head(std::move(x));
}

void SparseCholesky::solve(Matrix& vectors, std::size_t skipped) const {
  const Pattern& pattern = plan_->head_;
  const std::size_t head = plan_->head();
  const std::size_t size = vectors.rows();
  const std::size_t count = vectors.columns();
  // By place. The right-hand side's row takes what is scattered to it, and is then cleared.
  std::vector<double> spare(count);
  std::vector<double*> x(size + 1, spare.data());
  for (std::size_t row = 0; row < size; ++row) x[plan_->places_[row]] = vectors[row];
  const auto for_each_later = [&](std::size_t row, auto visit) {
    if (row < head) {
      for (std::size_t at = pattern.starts[row] + 1; at < pattern.starts[row + 1]; ++at)
        visit(x[pattern.columns[at]], head_[at]);
    } else {
      for (std::size_t column = row + 1; column < size; ++column)
        visit(x[column], tail_[row - head][column - head]);
    }
  };
  const auto divide = [&](std::size_t row) {
    const double scale =
        1 / (row < head ? head_[pattern.starts[row]] : tail_[row - head][row - head]);
    for (double& value : std::span(x[row], count)) value *= scale;
  };
  for (std::size_t row = skipped; row < size; ++row) {
    divide(row);
    for_each_later(row, [&](double* later, double r) { add_scaled(later, -r, x[row], count); });
  }
  std::ranges::fill(spare, 0);
  for (std::size_t row = size; row-- > skipped;) {
    for_each_later(row,
                   [&](const double* later, double r) { add_scaled(x[row], -r, later, count); });
    divide(row);
  }
}

void SparseCholesky::invert() { tail_ = invert_upper(tail_, tail_.rows() - 1); }

// The squared norm of R^-T x. A heap yields the rows of the head that x reaches, in order.
double SparseCholesky::inverse_form(std::span<const Entry> x, Scratch& scratch,
                                    std::size_t skipped) const {
  const Pattern& pattern = plan_->head_;
  const std::size_t head = plan_->head();
  const std::size_t tail = tail_.rows();
  scratch.values.resize(plan_->size());
  scratch.is_met.resize(plan_->size());
  const auto add = [&](std::uint32_t place, double value) {
    scratch.values[place] += value;
    if (scratch.is_met[place]) return;
    scratch.is_met[place] = true;
    (place < head ? scratch.head : scratch.tail).push_back(place);
    if (place < head) std::ranges::push_heap(scratch.head, std::greater<>());
  };
  const auto take = [&](std::uint32_t place) {
    scratch.is_met[place] = false;
    return std::exchange(scratch.values[place], 0);
  };
  for (const Entry& entry : x) add(plan_->places_[entry.index], entry.value);
  double sum = 0;
  while (!scratch.head.empty()) {
    std::ranges::pop_heap(scratch.head, std::greater<>());
    const std::uint32_t row = scratch.head.back();
    scratch.head.pop_back();
    const double white = take(row) / head_[pattern.starts[row]];
    sum += white * white;
    for (std::size_t at = pattern.starts[row] + 1; at < pattern.starts[row + 1]; ++at)
      add(pattern.columns[at], -white * head_[at]);
  }
  scratch.white.assign(tail, 0);
  for (const std::uint32_t place : scratch.tail) {
    const double value = take(place);
    const std::size_t row = place - head;
    if (row < tail) add_scaled(scratch.white.data() + row, value, tail_[row] + row, tail - row);
  }
  scratch.tail.clear();
  return sum + dot(scratch.white.data(), scratch.white.data(), tail - skipped);
}

// A^-1 = R^-1 R^-T, and the leading part of R^-1 is the inverse of the leading part of R.
Matrix SparseCholesky::inverse_block(std::span<const std::uint32_t> indices,
                                     std::size_t skipped) const {
  Matrix block(indices.size(), indices.size());
  for (std::size_t i = 0; i < indices.size(); ++i) {
    for (std::size_t j = i; j < indices.size(); ++j) {
      const std::size_t first = std::min(indices[i], indices[j]) - plan_->head();
      const std::size_t last = std::max(indices[i], indices[j]) - plan_->head();
      block[i][j] = block[j][i] =
          dot(tail_[first] + last, tail_[last] + last, tail_.rows() - skipped - last);
    }
  }
  return block;
}

std::vector<double> SparseCholesky::colour(std::vector<double> z) const {
  z.resize(plan_->size());
  z.back() = 0;
  double* const tail = z.data() + plan_->head();
  for (std::size_t row = 0; row < tail_.rows(); ++row)
    tail[row] = dot(tail_[row] + row, tail + row, tail_.rows() - row);
  return substitute_head(std::move(z));
}

std::vector<double> SparseCholesky::whiten_head(std::span<const Entry> x) const {
  const Pattern& pattern = plan_->head_;
  const std::size_t head = plan_->head();
  std::vector<double> z(plan_->size());
  for (const Entry& entry : x) z[plan_->places_[entry.index]] += entry.value;
  for (std::size_t row = 0; row < head; ++row) {
    if (z[row] == 0) continue;
    z[row] /= head_[pattern.starts[row]];
    for (std::size_t at = pattern.starts[row] + 1; at < pattern.starts[row + 1]; ++at)
      z[pattern.columns[at]] -= z[row] * head_[at];
  }
  return z;
}

// With T the inverse of R's tail, the tails of all the vectors are multiplied by T T' at once.
void SparseCholesky::add_inverse_times(double multiple, std::span<const std::vector<Entry>> x,
                                       Matrix& sums) const {
  const std::size_t head = plan_->head();
  std::vector<std::vector<double>> z;
  Matrix tails(x.size(), tail_.rows());
  for (const std::vector<Entry>& entries : x) {
    z.push_back(whiten_head(entries));
    std::copy_n(&z.back()[head], tail_.rows(), tails[z.size() - 1]);
  }
  tails = multiply(tail_, multiply(tails, tail_).transposed()).transposed();
  for (std::size_t at = 0; at < x.size(); ++at) {
    std::copy_n(tails[at], tail_.rows(), &z[at][head]);
    z[at].back() = 0;
    add_scaled(sums[at], multiple, substitute_head(std::move(z[at])).data(), sums.columns());
  }
}

std::vector<double> SparseCholesky::inverse_times(std::span<const Entry> x,
                                                  std::size_t skipped) const {
  const std::size_t head = plan_->head();
  std::vector<double> z = whiten_head(x);
  for (std::size_t row = tail_.rows(); row-- > 0;) {
    const double value = std::exchange(z[head + row], 0);
    if (value != 0) add_scaled(&z[head + row], value, tail_[row] + row, tail_.rows() - row);
  }
  z.resize(z.size() - 1 - skipped);
  return colour(std::move(z));
}

}  // namespace suitei::linalg
