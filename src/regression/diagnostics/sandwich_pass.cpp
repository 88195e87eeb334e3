#include "regression/diagnostics/sandwich_pass.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <utility>

#include "base/random.h"
#include "linalg/kernels.h"
#include "regression/noise/symmetric.h"

namespace suitei::regression::detail {
namespace {

// The modelled variances help every estimate, so none counts as having fewer degrees of freedom.
constexpr double least_df = 4;

Predictor whole_row_predictor(const Fitted& fitted) {
  const Basis& basis = fitted.layout().basis();
  return {fitted, leading_positions(basis, basis.inputs.size()), slice_rows};
}

SampledRows pick_rows(const Chunk& chunk, std::span<const std::size_t> rows) {
  SampledRows picked;
  picked.positions.assign(rows.begin(), rows.end());
  for (const ColumnView& column : chunk.columns) {
    std::vector<double>& numbers = picked.numbers.emplace_back();
    std::vector<std::string_view>& words = picked.words.emplace_back();
    for (const std::size_t row : rows) {
      if (column.is_numeric()) {
        numbers.push_back(column.number(row));
      } else {
        words.push_back(column.text[row]);
      }
    }
  }
  return picked;
}

}  // namespace

double mean_leverage(const Fitted& fitted) {
  const Totals& totals = fitted.statistics.totals();
  double weights = fitted.summary.observations - fitted.summary.residual_df;
  for (const Scheme::Place& group : totals.scheme->groups) {
    if (fitted.absorption || !group.grouping) continue;
    weights +=
        static_cast<double>(totals.categories.cells[*group.grouping].size() * group.numbers.size());
  }
  return weights / fitted.summary.observations;
}

bool has_many_weights(const Fitted& fitted) {
  constexpr std::size_t many_dense_terms = 300;
  return mean_leverage(fitted) > (fitted.estimates.centres.size() > many_dense_terms ? 0.25 : 0.02);
}

SandwichTally::SandwichTally(const Fitted& fitted, std::size_t response,
                             const CoefficientAxes& axes, const VarianceFunction& variance)
    : fitted_(fitted),
      response_(response),
      axes_(axes),
      variance_(variance),
      noise_variance_(mean_noise_variance(fitted.posterior(response))),
      // Where the axes cover every weight, they give the leverages themselves.
      projects_(
          (axes.size() < fitted.summary.terms.size() || !fitted.layout().basis().groups.empty()) &&
          has_many_weights(fitted)),
      predictor_(whole_row_predictor(fitted)),
      meat_(axes.size(), axes.size()),
      gram_(axes.size(), axes.size()),
      influences_(axes.size(), 3) {}

void SandwichTally::add(const Chunk& chunk, std::span<const double> expansions) {
  if (!(noise_variance_ > 0)) return;
  for_each_residuals(fitted_, predictor_, chunk, [&](const Residuals& part) {
    if (part.response == response_) add_slice(part, expansions);
  });
}

void SandwichTally::add_slice(const Residuals& part, std::span<const double> expansions) {
  const Predictor& slice = part.slice;
  const std::size_t count = slice.rows().count();
  const Matrix covariances = axes_.covariances(slice.forms());
  const Matrix coordinates = axes_.locate(covariances);
  std::vector<double> lengths(count);
  for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
    for (std::size_t row = 0; row < count; ++row)
      lengths[row] += coordinates[axis][row] * coordinates[axis][row];
  }
  const std::vector<double> leverages = projects_ ? slice.rough_leverages(response_) : lengths;

  std::vector<double> meat_weights(count);
  Matrix weights(3, count);
  for (std::size_t at = 0; at < part.rows.size(); ++at) {
    const std::size_t row = part.rows[at];
    const double expansion = expansions[slice.rows().chunk_row(row)];
    const double observations = expansion * slice.frequency(row);
    const double precision = slice.precision(row);
    const double leverage = std::min(precision * leverages[row], 1.0);
    const double square = precision * part.values[at] * part.values[at] / noise_variance_;
    const double modelled = slice.noise(variance_, row, part.fitted[at]).variance / noise_variance_;
    // At the far end of a long tail the model has only this row to go by, and falls short.
    const double shortfall = std::max(square / std::max(1 - leverage, 0.01) - modelled, 0.0);
    meat_weights[row] = observations * precision *
                        (square + leverage * modelled + precision * lengths[row] * shortfall);
    weights[0][row] = observations * precision;
    weights[1][row] = weights[0][row] * modelled;
    weights[2][row] = weights[1][row] * expansion * precision * modelled;
    weight_ += observations * (1 - leverage);
    squares_ += observations * square;
    is_sampled_ = is_sampled_ || expansion > 1;
  }
  add_outer_products(meat_, coordinates, meat_weights);
  add_outer_products(gram_, coordinates, {weights[0], count});
  for (std::size_t term = 0; term < axes_.size(); ++term) {
    if (!(axes_.variance(term) > 0)) continue;
    for (std::size_t row = 0; row < count; ++row) {
      const double square = covariances[term][row] * covariances[term][row] / axes_.variance(term);
      influences_[term][0] += weights[0][row] * square;
      influences_[term][1] += weights[1][row] * square;
      influences_[term][2] += weights[2][row] * square * square;
    }
  }
}

void SandwichTally::merge(const SandwichTally& other) {
  add_matrix(meat_, 1, other.meat_);
  add_matrix(gram_, 1, other.gram_);
  add_matrix(influences_, 1, other.influences_);
  weight_ += other.weight_;
  squares_ += other.squares_;
  is_sampled_ = is_sampled_ || other.is_sampled_;
}

// Satterthwaite's degrees of freedom for the sum of a^2 e^2 are (sum a^2 v)^2 / sum a^4 v^2. The
// priors' part of a variance is not estimated in this way, and adds to the first sum only.
std::vector<double> SandwichTally::own_inverse_df(double share_of_rows) const {
  std::vector<double> result;
  for (std::size_t term = 0; term < axes_.size(); ++term) {
    const double* influence = influences_[term];
    const double priors =
        fitted_.estimates.design ? std::max(share_of_rows - influence[0], 0.0) : 0;
    const double whole = influence[1] + priors;
    result.push_back(whole > 0 ? influence[2] / whole / whole : 0);
  }
  return result;
}

// The same rule joins the parts' degrees of freedom, by what each adds to a coefficient's variance.
SandwichSums SandwichTally::finish(std::span<const SandwichSums* const> earlier) const {
  SandwichSums sums{
      .weight = weight_, .squares = squares_ * noise_variance_, .is_sampled = is_sampled_};
  for (const SandwichSums* other : earlier) {
    sums.weight += other->weight;
    sums.squares += other->squares;
    sums.is_sampled = sums.is_sampled || other->is_sampled;
  }
  if (!(sums.weight > 0 && sums.squares > 0)) return {};
  const std::size_t size = axes_.size();
  const double mean_square = sums.squares / sums.weight;
  std::vector<CoefficientAxes::Restored> parts;
  const auto add_part = [&](CoefficientAxes::Restored part, double unit) {
    const Matrix own = std::exchange(part.meat, Matrix(size, size));
    add_matrix(part.meat, unit / mean_square, own);
    parts.push_back(std::move(part));
  };
  for (const SandwichSums* other : earlier) {
    if (other->weight > 0) add_part(axes_.restore(*other), other->squares / other->weight);
  }
  add_part({meat_, gram_, own_inverse_df(weight_ / sums.weight)}, noise_variance_);

  Matrix meat(size, size);
  Matrix gram(size, size);
  for (const auto& part : parts) {
    add_matrix(meat, 1, part.meat);
    add_matrix(gram, 1, part.gram);
  }
  const std::vector<double> variances = axes_.variances_under(meat);
  std::vector<double> inverse_df(size);
  for (const auto& part : parts) {
    const std::vector<double> own = axes_.variances_under(part.meat);
    for (std::size_t term = 0; term < size; ++term) {
      // A sample may have missed all the rows that a coefficient depends on.
      const double inverse = variances[term] > 0
                                 ? std::pow(own[term] / variances[term], 2) * part.inverse_df[term]
                                 : (axes_.variance(term) > 0 ? 1 : 0);
      inverse_df[term] = std::min(inverse_df[term] + inverse, 1 / least_df);
    }
  }
  axes_.store(meat, gram, inverse_df, sums);
  return sums;
}

// Importance sampling: a row is taken with a probability in proportion to a cheap guess at its
// part in the sums, and then stands for one over that many rows.
SandwichSums sum_sandwich(const Fitted& fitted, std::size_t response, const CoefficientAxes& axes,
                          const VarianceFunction& variance, const Data& data,
                          const RunOptions& run) {
  const double wanted = std::clamp(1e8 / std::pow(axes.size() + 1, 2), 1e4, 1e5);
  const double rate = wanted / static_cast<double>(fitted.summary.rows);
  const double noise_variance = mean_noise_variance(fitted.posterior(response));
  const std::size_t slots = choose_slots(run, 1e6);
  std::deque<SandwichTally> tallies;
  std::deque<Predictor> predictors;
  while (tallies.size() < slots) {
    tallies.emplace_back(fitted, response, axes, variance);
    predictors.emplace_back(whole_row_predictor(fitted)).allow_rough_means();
  }
  const auto visit = [&](std::size_t slot, const Chunk& chunk) {
    std::vector<std::size_t> rows;
    std::vector<double> expansions;
    for_each_residuals(fitted, predictors[slot], chunk, [&](const Residuals& part) {
      if (part.response != response) return;
      const std::vector<double> rarities = part.slice.rarities();
      for (std::size_t at = 0; at < part.rows.size(); ++at) {
        const std::size_t row = part.rows[at];
        const std::size_t place = part.slice.rows().chunk_row(row);
        const double square = part.slice.precision(row) * part.values[at] * part.values[at];
        const double chance = std::min(
            1.0, rate * std::max(1.0, rarities[row] / 8) * std::max(1.0, square / noise_variance));
        if (Random(chunk.first_row + place).uniform() >= chance) continue;
        rows.push_back(place);
        expansions.push_back(1 / chance);
      }
    });
    tallies[slot].add(pick_rows(chunk, rows).chunk(), expansions);
  };
  const std::vector<Input>& inputs = fitted.layout().basis().inputs;
  Source::open(data, names_of(inputs))->scan({inputs, slots, visit}, run);
  for (std::size_t slot = 1; slot < slots; ++slot) tallies[0].merge(tallies[slot]);
  return tallies[0].finish({});
}

}  // namespace suitei::regression::detail
