#include "linalg/cholesky.h"

#include <algorithm>
#include <cmath>

#include "linalg/kernels.h"
#include "linalg/workers.h"

namespace suitei::linalg {

namespace {

constexpr std::size_t panel_rows = 64;

// Adds to the rows of `r` from `first` on, which are not factored yet, what the rows in `panel`
// take from them.
void gather_panel(WideMatrix& r, std::span<const std::size_t> panel, std::size_t first) {
  constexpr std::size_t rows_each = 120;
  WideMatrix columns(r.columns(), panel.size());
  for (std::size_t column = first; column < r.columns(); ++column) {
    for (std::size_t k = 0; k < panel.size(); ++k) columns[column].set(k, r[panel[k]][column]);
  }
  const std::size_t left = r.rows() - first;
  Workers::for_each((left + rows_each - 1) / rows_each,
                    static_cast<double>(left * left * panel.size()), [&](std::size_t item) {
                      const std::size_t begin = first + item * rows_each;
                      add_gram(columns, 0, panel.size(), true, r,
                               {begin, std::min(begin + rows_each, r.rows())});
                    });
}

}  // namespace

Cholesky::Cholesky(const WideMatrix& a, std::span<const double> tolerances, std::size_t max_rank)
    : r_(tolerances.size(), a.columns()) {
  const std::size_t width = a.columns();
  std::vector<std::size_t> kept;
  WideMatrix scratch(1, width);
  for (std::size_t i = 0; i < size(); ++i) {
    const WideRun row = scratch[0];
    std::copy_n(a.high[i], width, row.high);
    std::copy_n(a.low[i], width, row.low);
    if (kept.size() >= panel_rows) {
      add_scaled(row.from(i), -1, r_[i].from(i), width - i);
      std::fill_n(r_.high[i], width, 0.0);
      std::fill_n(r_.low[i], width, 0.0);
    }
    if (kept.size() == max_rank) continue;
    for (const std::size_t k : std::span(kept).last(kept.size() % panel_rows)) {
      if (r_.high[k][i] != 0) add_scaled(row.from(i), -r_[k][i], r_[k].from(i), width - i);
    }
    Workers::poll();
    if (!(row.high[i] > tolerances[i])) continue;
    add_scaled(r_[i].from(i), DoubleDouble(1) / square_root(row[i]), row.from(i), width - i);
    kept.push_back(i);
    if (kept.size() % panel_rows == 0) gather_panel(r_, std::span(kept).last(panel_rows), i + 1);
  }
  for (std::size_t column = size(); column < width; ++column) {
    DoubleDouble& residual = residuals_.emplace_back(a[column][column]);
    for (const std::size_t k : kept) residual -= r_[k][column] * r_[k][column];
  }
}

Cholesky Cholesky::diagonal(std::span<const DoubleDouble> squares) {
  Cholesky result;
  result.r_ = WideMatrix(squares.size(), squares.size());
  for (std::size_t i = 0; i < squares.size(); ++i) result.r_[i].set(i, square_root(squares[i]));
  return result;
}

std::size_t Cholesky::rank() const {
  std::size_t rank = 0;
  for (std::size_t i = 0; i < size(); ++i) rank += is_kept(i) ? 1 : 0;
  return rank;
}

double Cholesky::log_determinant() const {
  double sum = 0;
  for (std::size_t i = 0; i < size(); ++i) {
    if (is_kept(i)) sum += 2 * std::log(r_.high[i][i]);
  }
  return sum;
}

WideVector Cholesky::solve(std::size_t response) const {
  WideVector right(size());
  for (std::size_t i = 0; i < size(); ++i) right[i] = r_[i][size() + response];
  return solve(std::move(right));
}

WideVector Cholesky::solve(WideVector right) const {
  for (std::size_t i = size(); i-- > 0;) {
    for (std::size_t j = i + 1; j < size(); ++j) {
      if (r_.high[i][j] != 0) right[i] -= r_[i][j] * right[j];
    }
    right[i] = is_kept(i) ? right[i] / r_[i][i] : 0;
  }
  return right;
}

void Cholesky::whiten(WideMatrix& vectors, std::size_t count) const {
  WideMatrix reciprocal(1, count);
  for (std::size_t i = 0; i < size(); ++i) {
    const std::span values(vectors.high[i], count);
    if (!is_kept(i) || std::ranges::count(values, 0.0) == std::ssize(values)) continue;
    if (i % 16 == 15) Workers::poll();
    const DoubleDouble scale = DoubleDouble(1) / r_[i][i];
    std::fill_n(reciprocal.high[0], count, scale.high);
    std::fill_n(reciprocal.low[0], count, scale.low);
    multiply_each(vectors[i], reciprocal[0], count);
    for (std::size_t j = i + 1; j < size(); ++j) {
      if (r_.high[i][j] != 0) add_scaled(vectors[j], -r_[i][j], vectors[i], count);
    }
  }
}

void Cholesky::add_square_to(WideMatrix& a, DoubleDouble scale) const {
  for (std::size_t k = 0; k < size(); ++k) {
    Workers::poll();
    for (std::size_t i = k; i < size(); ++i) {
      if (r_.high[k][i] != 0) add_scaled(a[i].from(i), scale * r_[k][i], r_[k].from(i), size() - i);
    }
  }
}

void Cholesky::centre(std::span<const DoubleDouble> centres) {
  for (std::size_t j = 1; j < size(); ++j) r_[0].set(j, r_[0][j] - r_[0][0] * centres[j]);
}

}  // namespace suitei::linalg
