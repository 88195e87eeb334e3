#include "linalg/orthogonalize.h"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>
#include <vector>

#include "linalg/kernels.h"

namespace suitei::linalg {
namespace {

// The eigenvectors of B B' nearly do the job, at a tenth of the cost of Jacobi's sweeps. They fall
// short only between the small rows, since squaring loses those.
void mix_by_eigenvectors(Matrix& rows, std::size_t length) {
  const auto count = static_cast<Eigen::Index>(rows.rows());
  Matrix leading(rows.rows(), length);
  for (std::size_t row = 0; row < rows.rows(); ++row) std::copy_n(rows[row], length, leading[row]);
  Matrix square = multiply(leading, leading.transposed());
  Eigen::Map<Eigen::MatrixXd, 0, Eigen::OuterStride<>> view(
      square[0], count, count, static_cast<Eigen::Index>(square.stride()));
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(view);
  if (solver.info() != Eigen::Success) return;
  // The view is column-major, so this makes each eigenvector a row.
  view = solver.eigenvectors();
  rows = multiply(square, rows);
}

// One sweep of one-sided Jacobi, over the pairs with a row that moved in the sweep before.
std::vector<bool> sweep_pairs(Matrix& rows, std::size_t length, const std::vector<bool>& moved) {
  const double tolerance = std::max(1e-15, 1e-18 * std::pow(static_cast<double>(rows.rows()), 2));
  std::vector<double> squares(rows.rows());
  for (std::size_t i = 0; i < rows.rows(); ++i) squares[i] = dot(rows[i], rows[i], length);
  std::vector<bool> moving(rows.rows());
  for (std::size_t i = 0; i < rows.rows(); ++i) {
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
