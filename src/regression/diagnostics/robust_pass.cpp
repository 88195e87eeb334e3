#include "regression/diagnostics/robust_pass.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <unordered_map>

#include "base/text.h"
#include "linalg/kernels.h"
#include "regression/diagnostics/absorbed_counts.h"
#include "regression/diagnostics/residuals.h"
#include "regression/inference/sandwich.h"
#include "regression/noise/symmetric.h"
#include "suitei/error.h"
#include "suitei/regression/warning.h"

namespace suitei::regression::detail {
namespace {

// The scores of one chunk, along the axes of the posterior, where the bread is the identity.
struct ChunkScores {
  std::vector<std::vector<double>> scores;
  std::vector<double> frequencies;
  /// Under bayes, for each response: the sum of z z' over the rows' coordinates.
  std::vector<Matrix> grams{};
  /// Whether each row's residual is zero, as it is for one that is alone in an absorbed level.
  std::vector<bool> is_exact{};
  /// Row by row: the name or the model's level for each clustering column, and the absorbed cells.
  std::vector<std::string> clusters{};
  std::vector<std::uint32_t> levels{};
  std::vector<std::uint32_t> cells{};
};

// Least squares has axes of its own.
std::vector<CoefficientAxes> axes_for(const Fitted& fitted) {
  std::vector<CoefficientAxes> axes;
  while (fitted.options.estimate == Estimate::bayes && axes.size() < fitted.responses.size())
    axes.emplace_back(fitted, axes.size(), sandwich_terms(fitted, 1500));
  return axes;
}

// The variances of two-way clustering are differences, and may be negative. Cameron, Gelbach and
// Miller's remedy sets the negative eigenvalues to zero; along these axes, no unit affects that.
void mend_if_negative(const Fitted& fitted, std::size_t response, Matrix& meat, Review& review) {
  bool is_negative = false;
  double trace = 0;
  for (std::size_t axis = 0; axis < meat.rows(); ++axis) trace += std::abs(meat[axis][axis]);
  Matrix mended = map_eigenvalues(meat, [&](double value) {
    is_negative = is_negative || value < -1e-10 * trace;
    return std::max(value, 0.0);
  });
  // A posterior's covariance must be a true one. With ml, only each variance must be.
  if (is_negative && fitted.options.estimate == Estimate::ml) {
    const LinearForms forms = fitted.estimates.coefficients.all_forms();
    const Matrix covariance =
        sandwich(fitted.posterior(response).loadings(forms).values.transposed(), meat);
    is_negative = false;
    for (std::size_t term = 0; term < covariance.rows(); ++term)
      is_negative = is_negative || covariance[term][term] < 0;
  }
  if (!is_negative) return;
  meat = std::move(mended);
  review.warnings.push_back(warning::negative_variance(fmt::format(
      "two-way clustering gave a negative variance for {}, as it may with few clusters; the "
      "covariance's negative eigenvalues were set to zero, and the errors are rough",
      printable(fitted.responses[response]))));
}

class RobustPass {
 public:
  RobustPass(const Fitted& fitted, const ErrorOptions& errors)
      : fitted_(fitted),
        errors_(errors),
        inputs_(fitted.layout().basis().inputs),
        axes_(axes_for(fitted)),
        width_(axes_.empty() ? fitted.summary.terms.size() : axes_[0].size()),
        meats_(fitted.responses.size(), Meat(width_, errors)),
        grams_(axes_.size(), Matrix(width_, width_)),
        indices_(errors.cluster.size()),
        counts_(fitted, errors.cluster.size()) {
    const Basis& basis = fitted.layout().basis();
    for (const std::string& name : errors.cluster) {
      const auto found = std::ranges::find_if(basis.variables, [&](const Variable& variable) {
        return variable.input && variable.stem == name;
      });
      variables_.push_back(found == basis.variables.end()
                               ? std::nullopt
                               : std::optional<std::size_t>(found - basis.variables.begin()));
      inputs_.push_back({name});
    }
    if (fitted.absorption) factors_ = fitted.absorption->factors;
  }

  void run(const Data& data, const RunOptions& run, Review& review) {
    const Basis& basis = fitted_.layout().basis();
    std::vector<ChunkScores> slots(choose_slots(run, fitted_.absorption ? 1e6 : 0));
    std::deque<Predictor> predictors;
    while (predictors.size() < slots.size())
      predictors.emplace_back(fitted_, leading_positions(basis, basis.inputs.size()), slice_rows);
    Source::open(data, names_of(inputs_))
        ->scan({inputs_, slots.size(),
                [&](std::size_t slot, const Chunk& chunk) {
                  slots[slot] = score(predictors[slot], chunk);
                },
                [&](std::size_t slot) { add(slots[slot]); }},
               run);
    const Summary& summary = fitted_.summary;
    if (rows_ != summary.rows) {
      throw InputError(fmt::format("robust errors need the {} rows of the fit, but found {}",
                                   summary.rows, rows_));
    }
    for (const std::size_t held : counts_.remove_singletons()) {
      const HeldRow& row = held_[held];
      for (std::size_t response = 0; response < meats_.size(); ++response)
        meats_[response].add({&row.scores[response * width_], width_}, row.clusters, row.frequency);
    }
    const std::size_t clusters = meats_[0].clusters();
    if (!errors_.cluster.empty() && clusters < 2)
      throw InputError("clustered errors need at least two clusters");
    if (clusters > 0 && clusters < 20) {
      review.warnings.push_back(warning::few_clusters(fmt::format(
          "there are only {} clusters, so the standard errors may be too small", clusters)));
    }
    review.test_df = clusters > 0 ? static_cast<double>(clusters - 1) : summary.residual_df;
    for (std::size_t response = 0; response < meats_.size(); ++response) {
      Matrix meat = meats_[response].total(
          counts_.observations(), counts_.parameters(),
          factors_.empty() ? Meat::Correction::each : Meat::Correction::fewest);
      if (errors_.cluster.size() == 2) mend_if_negative(fitted_, response, meat, review);
      if (axes_.empty()) {
        review.meats.push_back(std::move(meat));
      } else {
        set_covariance(response, meat, review.test_df, review.noise[response]);
      }
    }
  }

 private:
  struct HeldRow {
    /// Response by response.
    std::vector<double> scores;
    std::vector<std::uint32_t> clusters;
    double frequency;
  };

  void set_covariance(std::size_t response, const Matrix& meat, double df,
                      NoiseModel& noise) const {
    SandwichSums sums{.weight = 1, .squares = mean_noise_variance(fitted_.posterior(response))};
    Matrix relative(width_, width_);
    if (sums.squares > 0) add_matrix(relative, 1 / sums.squares, meat);
    axes_[response].store(relative, grams_[response], std::vector(width_, 1 / df), sums);
    noise.covariance.emplace(axes_[response], sums);
    if (!noise.sums) noise.sums.emplace();
    noise.sums->sandwich = std::move(sums);
  }

  [[nodiscard]] ChunkScores score(Predictor& predictor, const Chunk& chunk) const {
    ChunkScores result{std::vector<std::vector<double>>(meats_.size()),
                       {},
                       std::vector(axes_.size(), Matrix(width_, width_))};
    result.scores[0].reserve(chunk.rows * width_);
    for_each_residuals(fitted_, predictor, chunk, [&](const Residuals& part) {
      add_scores(chunk, part, result);
      for (std::size_t at = 0; part.response == 0 && at < part.rows.size(); ++at) {
        const std::size_t row = part.rows[at];
        result.frequencies.push_back(part.slice.frequency(row));
        result.is_exact.push_back(
            std::abs(part.values[at]) * std::sqrt(part.slice.precision(row)) <
            1e-4 * (fitted_.family ? 1 : fitted_.summary.responses[0].residual_sd));
        name_clusters(chunk, part.slice.rows().chunk_row(row), result.clusters);
        for (const auto variable : variables_) {
          if (variable) result.levels.push_back(part.slice.rows().level(*variable, row));
        }
        for (const Absorption::Factor& factor : factors_)
          result.cells.push_back(factor.first + part.slice.cell(factor.grouping, row));
      }
    });
    return result;
  }

  void add_scores(const Chunk& chunk, const Residuals& part, ChunkScores& result) const {
    const LinearForms& forms = part.slice.forms();
    const Matrix coordinates =
        axes_.empty() ? fitted_.posterior(part.response).loadings(forms).values
                      : axes_[part.response].locate(axes_[part.response].covariances(forms));
    const Matrix terms = coordinates.transposed();
    std::vector<double> weights(forms.size());
    for (std::size_t at = 0; at < part.rows.size(); ++at) {
      const std::size_t row = part.rows[at];
      const std::span term(terms[row], width_);
      weights[row] = part.slice.frequency(row) * part.slice.precision(row);
      double weight = part.slice.precision(row) * part.values[at];
      if (errors_.se == StandardErrors::hc3) {
        const double free = 1 - part.slice.precision(row) * dot(term.data(), term.data(), width_);
        if (free < 1e-10) {
          chunk.refuse(part.slice.rows().chunk_row(row),
                       "HC3 is undefined, as this row alone fixes a coefficient", "use hc1");
        }
        weight /= free;
      }
      for (const double value : term) result.scores[part.response].push_back(weight * value);
    }
    if (!axes_.empty()) add_outer_products(result.grams[part.response], coordinates, weights);
  }

  void name_clusters(const Chunk& chunk, std::size_t row, std::vector<std::string>& names) const {
    for (std::size_t input = inputs_.size() - indices_.size(); input < inputs_.size(); ++input) {
      if (variables_[input + indices_.size() - inputs_.size()]) continue;
      const ColumnView& column = chunk.columns[input];
      if (column.is_numeric() ? std::isnan(column.number(row)) : column.text[row].empty()) {
        chunk.refuse(row,
                     fmt::format("column '{}' names no cluster", printable(inputs_[input].name)),
                     "fill it in, or remove the row");
      }
      names.push_back(column.is_numeric() ? fmt::format("{}", column.number(row) + 0.0)
                                          : level_name(column.text[row]));
    }
  }

  void add(const ChunkScores& chunk) {
    std::vector<std::uint32_t> clusters(indices_.size());
    auto name = chunk.clusters.begin();
    auto level = chunk.levels.begin();
    for (std::size_t row = 0; row < chunk.frequencies.size(); ++row, ++rows_) {
      for (std::size_t way = 0; way < clusters.size(); ++way) {
        clusters[way] =
            variables_[way]
                ? *level++
                : indices_[way].try_emplace(*name++, indices_[way].size()).first->second;
      }
      const auto cells = std::span(chunk.cells).subspan(row * factors_.size(), factors_.size());
      counts_.add(cells, clusters, chunk.frequencies[row]);
      // Newey-West errors count neither rows nor levels, but depend on each row's place.
      const bool is_held = !cells.empty() && chunk.is_exact[row] && !errors_.newey_west;
      if (is_held) {
        counts_.hold(cells, chunk.frequencies[row]);
        held_.push_back({{}, clusters, chunk.frequencies[row]});
      }
      for (std::size_t response = 0; response < meats_.size(); ++response) {
        const auto score = std::span(chunk.scores[response]).subspan(row * width_, width_);
        if (is_held) {
          held_.back().scores.insert(held_.back().scores.end(), score.begin(), score.end());
        } else {
          meats_[response].add(score, clusters, chunk.frequencies[row]);
        }
      }
    }
    for (std::size_t response = 0; response < grams_.size(); ++response)
      add_matrix(grams_[response], 1, chunk.grams[response]);
  }

  const Fitted& fitted_;
  const ErrorOptions& errors_;
  std::vector<Input> inputs_;
  std::vector<CoefficientAxes> axes_;
  std::size_t width_;
  std::vector<Meat> meats_;
  std::vector<Matrix> grams_;
  std::vector<std::unordered_map<std::string, std::uint32_t>> indices_;
  /// For each clustering column, the model's category of that name, if it has one.
  std::vector<std::optional<std::size_t>> variables_;
  std::vector<Absorption::Factor> factors_;
  AbsorbedCounts counts_;
  /// Rows that wait until it is known which are alone in their level.
  std::vector<HeldRow> held_;
  std::uint64_t rows_ = 0;
};

}  // namespace

void add_robust_errors(const Fitted& fitted, const Data& data, const RunOptions& run,
                       Review& review) {
  RobustPass(fitted, review.options.errors).run(data, run, review);
}

}  // namespace suitei::regression::detail
