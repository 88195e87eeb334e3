#include "linalg/orthogonalize.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "linalg/kernels.h"
#include "linalg/workers.h"

namespace suitei::linalg {
namespace {

struct Tridiagonal {
  std::vector<double> diagonal;
  /// Between each row and the next.
  std::vector<double> beside;
};

// Householder's reflections H, which take `square` to H square H and `rows` to H rows.
Tridiagonal tridiagonalize(Matrix square, Matrix& rows) {
  const std::size_t size = square.rows();
  Tridiagonal result{std::vector<double>(size), std::vector<double>(size)};
  std::vector<double> image(size);
  std::vector<double> mixed(rows.columns());
  for (std::size_t k = 0; k < size; ++k) {
    result.diagonal[k] = square[k][k];
    const std::size_t next = k + 1;
    const std::size_t count = size - next;
    double* const v = square[k] + next;
    const double norm = std::sqrt(dot(v, v, count));
    if (!(norm > 1e-150)) continue;
    result.beside[k] = -std::copysign(norm, v[0]);
    v[0] -= result.beside[k];
    // With |v|^2 = 2, H = I - v v'.
    const double scale = 1 / std::sqrt(norm * std::abs(v[0]));
    for (double& value : std::span(v, count)) value *= scale;
    std::ranges::fill(mixed, 0);
    for (std::size_t i = 0; i < count; ++i) {
      image[i] = dot(square[next + i] + next, v, count);
      add_scaled(mixed.data(), v[i], rows[next + i], mixed.size());
    }
    add_scaled(image.data(), -dot(image.data(), v, count) / 2, v, count);
    for (std::size_t i = count; i-- > 0;) {
      add_scaled(square[next + i] + next, -v[i], image.data(), count);
      add_scaled(square[next + i] + next, -image[i], v, count);
      add_scaled(rows[next + i], -v[i], mixed.data(), mixed.size());
    }
    Workers::poll();
  }
  return result;
}

// One implicit QR step with Wilkinson's shift on rows `first` to `last`: rotations chase a bulge
// down the band.
void chase_bulge(Tridiagonal& band, std::size_t first, std::size_t last, Matrix& rows) {
  auto& [d, e] = band;
  const double gap = (d[last - 1] - d[last]) / 2;
  const double shift =
      d[last] -
      e[last - 1] * (e[last - 1] / (gap + std::copysign(std::hypot(gap, e[last - 1]), gap)));
  double x = d[first] - shift;
  double bulge = e[first];
  for (std::size_t k = first; k < last && bulge != 0; ++k) {
    const double length = std::hypot(x, bulge);
    const double c = x / length;
    const double s = bulge / length;
    if (k > first) e[k - 1] = length;
    const double turn = s * (d[k + 1] - d[k]) + 2 * c * e[k];
    d[k] += s * turn;
    d[k + 1] -= s * turn;
    x = e[k] = c * turn - e[k];
    bulge = s * e[k + 1];
    e[k + 1] *= c;
    rotate(rows[k], rows[k + 1], c, -s, rows.columns());
  }
}

// The eigenvectors of B B' nearly do the job, at a tenth of the cost of Jacobi's sweeps. They fall
// short only between the small rows, since squaring loses those.
void mix_by_eigenvectors(Matrix& rows, std::size_t length) {
  Matrix leading(rows.rows(), length);
  double largest = 1e-300;
  for (std::size_t row = 0; row < rows.rows(); ++row)
    largest = std::max(largest, std::sqrt(dot(rows[row], rows[row], length)));
  for (std::size_t row = 0; row < rows.rows(); ++row)
    add_scaled(leading[row], 1 / largest, rows[row], length);
  Tridiagonal band = tridiagonalize(multiply(leading, leading.transposed()), rows);
  const auto is_split = [&](std::size_t k) {
    return !(std::abs(band.beside[k]) >
             1e-16 * (std::abs(band.diagonal[k]) + std::abs(band.diagonal[k + 1])) + 1e-100);
  };
  std::size_t last = rows.rows() - 1;
  for (std::size_t step = 0; last > 0 && step < 30 * rows.rows(); ++step) {
    std::size_t first = last;
    while (first > 0 && !is_split(first - 1)) --first;
    if (first == last) {
      band.beside[--last] = 0;
    } else {
      chase_bulge(band, first, last, rows);
    }
    Workers::poll();
  }
}

// One sweep of one-sided Jacobi, over the pairs with a row that moved in the sweep before.
std::vector<bool> sweep_pairs(Matrix& rows, std::size_t length, const std::vector<bool>& moved) {
  const double tolerance = std::max(1e-15, 1e-18 * std::pow(static_cast<double>(rows.rows()), 2));
  std::vector<double> squares(rows.rows());
  for (std::size_t i = 0; i < rows.rows(); ++i) squares[i] = dot(rows[i], rows[i], length);
  std::vector<bool> moving(rows.rows());
  for (std::size_t i = 0; i < rows.rows(); ++i) {
    Workers::poll();
    for (std::size_t j = i + 1; j < rows.rows(); ++j) {
      if (!moved[i] && !moved[j]) continue;
      const double product = dot(rows[i], rows[j], length);
      if (!(std::abs(product) > tolerance * std::sqrt(squares[i]) * std::sqrt(squares[j])))
        continue;
      const double gap = (squares[j] - squares[i]) / (2 * product);
      const double tangent = std::copysign(1 / (std::abs(gap) + std::hypot(1.0, gap)), gap);
      const double cosine = 1 / std::sqrt(1 + tangent * tangent);
      rotate(rows[i], rows[j], cosine, cosine * tangent, rows.columns());
      for (const std::size_t row : {i, j}) {
        squares[row] = dot(rows[row], rows[row], length);
        moving[row] = true;
      }
    }
  }
  return moving;
}

}  // namespace

void orthogonalize_rows(Matrix& rows, std::size_t length) {
  constexpr std::size_t few_rows = 48;
  constexpr int most_sweeps = 60;
  if (rows.rows() > few_rows) mix_by_eigenvectors(rows, length);
  std::vector<bool> moved(rows.rows(), true);
  for (int sweep = 0; sweep < most_sweeps && moved != std::vector<bool>(moved.size()); ++sweep) {
    moved = sweep_pairs(rows, length, moved);
  }
}

}  // namespace suitei::linalg
