#include "regression/noise/coefficient_axes.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "linalg/kernels.h"
#include "regression/noise/symmetric.h"

namespace suitei::regression::detail {
namespace {

// One for each term of the formula, and at the end one for the intercept.
std::vector<std::vector<std::size_t>> places_by_term(const Fitted& fitted) {
  const Layout& layout = fitted.layout();
  std::vector<std::vector<std::size_t>> places(layout.basis().terms.size() + 1);
  std::size_t place = 0;
  if (fitted.selection.has_intercept()) places.back().push_back(place++);
  for (const std::size_t column : fitted.selection.columns)
    places[layout.term_of(column)].push_back(place++);
  return places;
}

// The factor of L'L, for loadings L. Forming that product in double-double keeps their digits.
Cholesky factor_loadings(const Matrix& loadings) {
  const WideMatrix wide = widened(loadings);
  const WideMatrix covariance = wide_product(transposed(wide), wide);
  std::vector<double> tolerances;
  for (std::size_t i = 0; i < covariance.rows(); ++i)
    tolerances.push_back(1e-26 * covariance.high[i][i]);
  return {covariance, tolerances};
}

}  // namespace

std::vector<std::size_t> sandwich_terms(const Fitted& fitted, std::size_t most) {
  std::vector<std::vector<std::size_t>> places = places_by_term(fitted);
  const auto& schemes = fitted.statistics.totals().scheme->terms;
  std::vector<std::size_t> factors;
  for (std::size_t term = 0; term < schemes.size(); ++term) {
    if (schemes[term].grouping) factors.push_back(term);
  }
  std::ranges::stable_sort(factors, std::greater<>(),
                           [&](std::size_t term) { return places[term].size(); });
  for (std::size_t count = fitted.summary.terms.size(); const std::size_t term : factors) {
    if (count <= most) break;
    count -= std::exchange(places[term], {}).size();
    // The intercept is one of that factor's levels.
    places.back().clear();
  }
  std::vector<std::size_t> terms;
  for (const auto& more : places) terms.insert(terms.end(), more.begin(), more.end());
  std::ranges::sort(terms);
  terms.resize(std::min(terms.size(), most));
  return terms;
}

CoefficientAxes::CoefficientAxes(const Fitted& fitted, std::size_t response,
                                 std::vector<std::size_t> terms)
    : fitted_(&fitted), terms_(std::move(terms)), root_(size(), size()), whitener_(size(), size()) {
  std::vector multiples(size(), std::vector<double>(fitted.summary.terms.size()));
  for (std::size_t at = 0; at < size(); ++at) multiples[at][terms_[at]] = 1;
  if (fitted.selection.has_intercept() && !terms_.empty() && terms_[0] == 0) {
    std::vector<std::size_t> columns;
    for (const std::size_t term : std::span(terms_).subspan(1))
      columns.push_back(fitted.selection.columns[term - 1]);
    const Totals& totals = fitted.statistics.totals();
    WideMatrix products(size(), size());
    means_ = {0};
    for (const DoubleDouble mean : totals.centre(totals.sites(columns), products, 0)) {
      multiples[0][terms_[means_.size()]] = mean.high;
      means_.emplace_back(mean.high);
    }
  }
  const Posterior& posterior = fitted.posterior(response);
  const LinearForms forms = fitted.estimates.coefficients.combinations(multiples);
  covariances_ = posterior.covariance_with(forms);
  const Cholesky root = factor_loadings(posterior.loadings(forms).values);
  for (std::size_t i = 0; i < size(); ++i) whitener_[i].set(i, 1);
  root.whiten(whitener_, size());
  variances_.resize(size());
  for (std::size_t i = 0; i < size(); ++i) {
    for (std::size_t j = 0; j < size(); ++j) {
      if (!root.is_kept(i)) whitener_[i].set(j, 0);
      if (j >= i) root_[i].set(j, root[i][j]);
      variances_[j] += root_.high[i][j] * root_.high[i][j];
    }
  }
  whitener_transposed_ = whitener_.high.transposed();
}

Matrix CoefficientAxes::locate(const Matrix& covariances) const {
  return multiply(whitener_.high, covariances);
}

Matrix CoefficientAxes::multiples(const Matrix& coordinates) const {
  return multiply(whitener_transposed_, coordinates);
}

Matrix CoefficientAxes::locate_errors(const Matrix& errors) const {
  Matrix own(size(), errors.columns());
  for (std::size_t at = 0; at < size(); ++at) {
    add_scaled(own[at], 1, errors[terms_[at]], own.columns());
    if (!means_.empty()) add_scaled(own[0], means_[at].high, errors[terms_[at]], own.columns());
  }
  return locate(own);
}

std::vector<double> CoefficientAxes::variances_under(const Matrix& covariance) const {
  const Matrix product = multiply(covariance, root_.high);
  std::vector<double> variances(size());
  for (std::size_t axis = 0; axis < size(); ++axis) {
    for (std::size_t at = 0; at < size(); ++at)
      variances[at] += root_.high[axis][at] * product[axis][at];
  }
  return variances;
}

void CoefficientAxes::store(const Matrix& meat, const Matrix& gram,
                            std::span<const double> inverse_df, SandwichSums& sums) const {
  // Each term's raw column, from the coordinates.
  WideMatrix raw = transposed(whitener_);
  for (std::size_t at = 1; at < means_.size(); ++at)
    add_scaled(raw[at], means_[at], raw[0], size());

  std::map<std::size_t, std::size_t> own;
  std::vector<TermSum> definitions;
  sums.columns.clear();
  for (const std::size_t term : terms_) {
    own.emplace(term, own.size());
    definitions.push_back({{term, 1}});
    sums.columns.push_back(fitted_->summary.terms[term]);
  }
  // A reference level has no term now, but it will if an earlier level appears.
  const Layout& layout = fitted_->layout();
  const auto places = places_by_term(*fitted_);
  const LevelCoding coding(fitted_->statistics.totals(), fitted_->selection, true);
  for (std::size_t column = 0; column < coding.columns.size(); ++column) {
    const std::vector<std::size_t>& siblings = places[layout.term_of(column)];
    if (std::ranges::binary_search(fitted_->selection.columns, column) ||
        (!siblings.empty() && !own.contains(siblings[0])))
      continue;
    definitions.push_back(coding.columns[column]);
    sums.columns.push_back(layout.column_name(column));
  }

  WideMatrix to_columns(definitions.size(), size());
  for (std::size_t column = 0; column < definitions.size(); ++column) {
    for (const auto& [term, count] : definitions[column]) {
      if (own.contains(term)) add_scaled(to_columns[column], count, raw[own[term]], size());
    }
  }
  sums.meat = congruence(to_columns, widened(meat));
  sums.gram = congruence(to_columns, widened(gram));
  sums.inverse_df.assign(inverse_df.begin(), inverse_df.end());
  sums.inverse_df.resize(definitions.size(), inverse_df.empty() ? 0 : std::ranges::max(inverse_df));
}

CoefficientAxes::Restored CoefficientAxes::restore(const SandwichSums& sums) const {
  std::map<std::string_view, std::size_t> stored;
  for (std::size_t column = 0; column < sums.columns.size(); ++column)
    stored.emplace(sums.columns[column], column);
  WideMatrix centred(size(), sums.columns.size());
  std::vector<double> inverse_df(size());
  for (std::size_t at = 0; at < size(); ++at) {
    if (const auto found = stored.find(fitted_->summary.terms[terms_[at]]); found != stored.end()) {
      centred[at].set(found->second, 1);
      inverse_df[at] = sums.inverse_df[found->second];
    }
    if (at > 0 && !means_.empty())
      add_scaled(centred[at], -means_[at], centred[0], centred.columns());
  }
  const auto to_axes = [&](const WideMatrix& products) {
    return congruence(root_, congruence(centred, products)).high;
  };
  return {to_axes(sums.meat), to_axes(sums.gram), std::move(inverse_df)};
}

}  // namespace suitei::regression::detail
