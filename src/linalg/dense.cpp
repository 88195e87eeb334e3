#include "linalg/dense.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "linalg/kernels.h"
#include "linalg/workers.h"

namespace suitei::linalg {
namespace {

constexpr std::size_t leaf_rows = row_padding;
// The block that a product takes at a time: its depth fills the first-level cache.
constexpr std::size_t block_rows = 96;
constexpr std::size_t block_depth = 192;

std::size_t middle_of(Indices rows) { return rows.begin + round_up(rows.size() / 2, leaf_rows); }

// target[i] -= sum over k in `depth` of r[k][i] * target[k], for the rows i, and the columns that
// `columns_of` gives for a block of rows and of depth.
template <class Columns>
void eliminate_rows(Matrix& target, const Matrix& r, Indices rows, Indices depth,
                    Columns columns_of) {
  const double operations = static_cast<double>(rows.size() * depth.size() * r.columns()) / 8;
  Workers::for_each((rows.size() + block_rows - 1) / block_rows, operations, [&](std::size_t item) {
    const std::size_t first = rows.begin + item * block_rows;
    const Indices block{first, std::min(first + block_rows, rows.end)};
    for (std::size_t k = depth.begin; k < depth.end; k += block_depth) {
      const Indices part{k, std::min(k + block_depth, depth.end)};
      subtract_products(target, block, columns_of(block, part), r, target, part);
    }
  });
}

bool factor_rows(Matrix& a, Indices rows) {
  const std::size_t size = a.columns();
  if (rows.size() > leaf_rows) {
    const std::size_t middle = middle_of(rows);
    if (!factor_rows(a, {rows.begin, middle})) return false;
    eliminate_rows(a, a, {middle, rows.end}, {rows.begin, middle},
                   [&](Indices block, Indices /*depth*/) { return Indices{block.begin, size}; });
    return factor_rows(a, {middle, rows.end});
  }
  for (std::size_t i = rows.begin; i < rows.end; ++i) {
    for (std::size_t k = rows.begin; k < i; ++k) add_scaled(a[i] + i, -a[k][i], a[k] + i, size - i);
    if (i + 1 == size) break;
    if (!(a[i][i] > 0)) return false;
    const double scale = 1 / std::sqrt(a[i][i]);
    for (double& value : std::span(a[i] + i, size - i)) value *= scale;
  }
  return true;
}

// Solves R' V = I for some rows of V, which is lower triangular.
void invert_rows(const Matrix& r, Matrix& v, Indices rows) {
  if (rows.size() > leaf_rows) {
    const std::size_t middle = middle_of(rows);
    invert_rows(r, v, {rows.begin, middle});
    eliminate_rows(v, r, {middle, rows.end}, {rows.begin, middle},
                   [](Indices /*block*/, Indices depth) { return Indices{0, depth.end}; });
    invert_rows(r, v, {middle, rows.end});
    return;
  }
  for (std::size_t i = rows.begin; i < rows.end; ++i) {
    v[i][i] = 1;
    for (std::size_t k = rows.begin; k < i; ++k) add_scaled(v[i], -r[k][i], v[k], k + 1);
    const double scale = 1 / r[i][i];
    for (double& value : std::span(v[i], i + 1)) value *= scale;
  }
}

}  // namespace

bool factor_bordered(Matrix& a) { return factor_rows(a, {0, a.rows()}); }

Matrix invert_upper(const Matrix& r, std::size_t size) {
  Matrix v(size, size);
  invert_rows(r, v, {0, size});
  for (std::size_t first = 0; first < size; first += row_padding) {
    for (std::size_t i = first; i < size; ++i) {
      for (std::size_t j = first; j < std::min(first + row_padding, i); ++j) {
        std::swap(v[i][j], v[j][i]);
      }
    }
  }
  return v;
}

}  // namespace suitei::linalg
