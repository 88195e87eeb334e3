#include "regression/solvers/sparse/satterthwaite.h"

#include <algorithm>
#include <cmath>

#include "linalg/dense.h"
#include "linalg/kernels.h"
#include "linalg/orthogonalize.h"
#include "regression/solvers/sparse/differences.h"

namespace suitei::regression::detail {
namespace {

// The upper triangle R of a group term's covariance R'R, and the step to take in each column of it.
struct GroupRoot {
  std::size_t start;
  Matrix entries;
  std::vector<double> steps{};
};

GroupRoot group_root(const GroupedTerm& term, const System& system, const Variances& variances) {
  const std::size_t width = term.columns.size();
  GroupRoot root{system.start_of(term.block), Matrix(width, width)};
  // Below this variance, a level's effect is lost in the noise of its rows.
  const double resolved = static_cast<double>(term.cells) / system.equations().observations;
  WideMatrix covariance(width, width);
  for (std::size_t i = 0; i < width; ++i) {
    std::copy_n(&variances[root.start + i * width], width, covariance.high[i]);
    root.steps.push_back(1e-3 * std::sqrt(covariance.high[i][i] + resolved));
  }
  const Cholesky factor(covariance, std::vector<double>(width));
  for (std::size_t i = 0; i < width; ++i)
    std::copy_n(factor[i].high + i, width - i, root.entries[i] + i);
  return root;
}

Variances stepped(Variances variances, const std::vector<GroupRoot>& roots,
                  const CentralDifferences::Steps& steps) {
  auto step = steps.begin();
  for (const GroupRoot& root : roots) {
    const std::size_t width = root.steps.size();
    Matrix r = root.entries;
    for (std::size_t i = 0; i < width; ++i) {
      for (std::size_t j = i; j < width; ++j) r[i][j] += *step++ * root.steps[j];
    }
    const Matrix covariance = multiply(r.transposed(), r);
    for (std::size_t i = 0; i < width; ++i) {
      double* const row = &variances[root.start + i * width];
      std::copy_n(covariance[i], width, row);
      // The equations hold its inverse, whose rounding must stay below the differences.
      row[i] += 1e-6 * row[i] + 1e-14;
    }
  }
  return variances;
}

// x' root, for an upper triangle.
void whiten_form(const double* x, const Matrix& root, double* white) {
  const std::size_t size = root.rows();
  for (std::size_t i = 0; i < size; ++i) {
    if (x[i] != 0) add_scaled(white + i, x[i], root[i] + i, size - i);
  }
}

// The F law whose mean is that of the average of independent squared t values.
double combined_df(const std::vector<double>& dfs) {
  const auto [least, most] = std::ranges::minmax(dfs);
  if (most - least < 1e-3 * least) return least;
  if (least <= 2) return 2;
  double mean = 0;
  for (const double df : dfs) mean += df / (df - 2);
  return 2 * mean / (mean - static_cast<double>(dfs.size()));
}

}  // namespace

Satterthwaite::Satterthwaite(const BlockDesign& design, const System& system,
                             const Variances& variances, bool is_restricted)
    : first_(design.dense_first),
      size_(design.dense.size()),
      count_(is_restricted ? system.count() : system.equations().observations) {
  std::vector<GroupRoot> roots;
  std::size_t variables = 0;
  for (const GroupedTerm& term : design.grouped) {
    roots.push_back(group_root(term, system, variances));
    variables += term.columns.size() * (term.columns.size() + 1) / 2;
  }
  errors_.resize(1 + 2 * variables);
  const auto deviance = [&](const CentralDifferences::Steps& steps, std::size_t index) {
    const System::Solution solution = system.solve(stepped(variances, roots, steps));
    if (!solution.factor.is_valid()) return not_available;
    if (index < errors_.size())
      errors_[index] = {invert_upper(solution.factor.trailing_rows(size_), size_),
                        solution.squares};
    return solution.log_determinant_ratio(is_restricted ? 0 : system.equations().flat) +
           count_ * std::log(solution.squares);
  };
  WideMatrix hessian(variables, variables);
  hessian.high = CentralDifferences(variables, system.plan().operations(), deviance).hessian;
  // On the boundary the deviance may be flat in some direction, in which no variance changes.
  std::vector<double> tolerances;
  for (std::size_t i = 0; i < variables; ++i)
    tolerances.push_back(1e-9 + 1e-5 * std::abs(hessian.high[i][i]));
  hessian_ = Cholesky(hessian, tolerances);
}

double Satterthwaite::df_of(const double* x) const {
  const auto log_variance = [&](const Errors& errors) {
    std::vector<double> white(size_);
    whiten_form(x, errors.root, white.data());
    return std::log(errors.noise * dot(white.data(), white.data(), size_));
  };
  WideMatrix gradient(hessian_.size(), 1);
  for (std::size_t i = 0; i < hessian_.size(); ++i)
    gradient.high[i][0] = (log_variance(errors_[2 * i + 1]) - log_variance(errors_[2 * i + 2])) / 2;
  hessian_.whiten(gradient, 1);
  double inverse = 1 / count_;
  for (std::size_t i = 0; i < hessian_.size(); ++i)
    inverse += hessian_.is_kept(i) ? std::pow(gradient.high[i][0], 2) : 0;
  return 1 / inverse;
}

double Satterthwaite::test_df(std::span<const SparseVector> forms, std::size_t given) const {
  // A step went where the equations are singular, so the variances are taken as known.
  if (std::ranges::count(errors_, 0.0, &Errors::noise) > 0) return count_;
  // A row has a form's loadings, and then the form, which follows whatever is done to those.
  Matrix rows(forms.size(), 2 * size_);
  for (std::size_t row = 0; row < forms.size(); ++row) {
    for (const auto& [column, value] : forms[row]) rows[row][size_ + column - first_] += value;
    whiten_form(rows[row] + size_, errors_[0].root, rows[row]);
  }
  const auto squares = [&](const double* row) { return dot(row, row, size_); };
  Matrix tested(forms.size() - given, 2 * size_);
  for (std::size_t row = 0; row < forms.size(); ++row) {
    for (std::size_t earlier = 0; earlier < std::min(row, given); ++earlier) {
      if (const double length = squares(rows[earlier]); length > 0) {
        add_scaled(rows[row], -dot(rows[row], rows[earlier], size_) / length, rows[earlier],
                   2 * size_);
      }
    }
    if (row >= given) std::copy_n(rows[row], 2 * size_, tested[row - given]);
  }
  // Along the eigenvectors of their covariance, the tested forms are independent.
  orthogonalize_rows(tested, size_);
  double largest = 0;
  for (std::size_t row = 0; row < tested.rows(); ++row)
    largest = std::max(largest, squares(tested[row]));
  std::vector<double> dfs;
  for (std::size_t row = 0; row < tested.rows(); ++row) {
    if (squares(tested[row]) > 1e-24 * largest) dfs.push_back(df_of(tested[row] + size_));
  }
  return dfs.empty() ? not_available : combined_df(dfs);
}

}  // namespace suitei::regression::detail
