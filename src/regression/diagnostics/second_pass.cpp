#include "regression/diagnostics/second_pass.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <unordered_map>

#include "base/text.h"
#include "linalg/kernels.h"
#include "regression/diagnostics/residuals.h"
#include "regression/inference/sandwich.h"
#include "suitei/error.h"
#include "suitei/regression/warning.h"

namespace suitei::regression::detail {
namespace {

// Every `step`th row.
Chunk thinned(const Chunk& chunk, std::size_t step,
              std::deque<std::vector<std::string_view>>& text) {
  Chunk sample;
  sample.rows = (chunk.rows + step - 1) / step;
  for (ColumnView column : chunk.columns) {
    column.stride *= static_cast<std::ptrdiff_t>(step);
    if (column.text != nullptr) {
      auto& words = text.emplace_back();
      for (std::size_t row = 0; row < chunk.rows; row += step) words.push_back(column.text[row]);
      column.text = words.data();
    }
    sample.columns.push_back(column);
  }
  return sample;
}

// The work is bounded, so that a large fit does not feel it: of a long file, only the start is
// read.
void check_spread(const Fitted& fitted, const Data& data, std::vector<Warning>& warnings) {
  struct Enough {};
  const std::vector<Input>& inputs = fitted.layout().basis().inputs;
  const std::uint64_t all = fitted.summary.rows + fitted.summary.dropped_rows;
  const std::uint64_t reach = std::holds_alternative<CsvFile>(data)
                                  ? std::min<std::uint64_t>(all, 200'000 / inputs.size())
                                  : all;
  const std::size_t wanted =
      std::clamp<std::size_t>(200'000 / fitted.summary.terms.size(), 200, 2000);
  std::vector<std::vector<std::pair<double, double>>> pairs(fitted.responses.size());
  std::uint64_t seen = 0;
  const auto visit = [&](std::size_t /*slot*/, const Chunk& chunk) {
    std::deque<std::vector<std::string_view>> text;
    for_each_residuals(
        fitted, thinned(chunk, (reach / wanted) | 1U, text), [&](const Residuals& part) {
          for (std::size_t at = 0; at < part.rows.size(); ++at) {
            pairs[part.response].emplace_back(
                part.fitted[at], part.values[at] * std::sqrt(part.slice.precision(part.rows[at])));
          }
        });
    seen += chunk.rows;
  };
  const auto stop = [&](std::size_t /*slot*/) {
    if (seen >= reach) throw Enough();
  };
  try {
    Source::open(data, names_of(inputs))->scan({inputs, 1, visit, stop}, {1});
  } catch (const Enough&) {
    // The sample is complete.
  }
  for (std::size_t response = 0; response < pairs.size(); ++response) {
    if (auto doubt = doubt_about_spread(std::move(pairs[response]), fitted.responses[response])) {
      warnings.push_back(std::move(*doubt));
    }
  }
}

// The scores of one chunk, along the axes of the posterior, where the bread is the identity.
struct ChunkScores {
  std::vector<std::vector<double>> scores;
  std::vector<double> frequencies;
  /// Row by row: the name or the model's level for each clustering column, and the absorbed cells.
  std::vector<std::string> clusters{};
  std::vector<std::uint32_t> levels{};
  std::vector<std::uint32_t> cells{};
};

class RobustPass {
 public:
  RobustPass(const Fitted& fitted, const ErrorOptions& errors)
      : fitted_(fitted),
        errors_(errors),
        inputs_(fitted.layout().basis().inputs),
        axes_(fitted.summary.terms.size()),
        meats_(fitted.responses.size(), Meat(axes_, errors)),
        indices_(errors.cluster.size()) {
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
    if (!fitted.absorption) return;
    factors_ = fitted.absorption->factors;
    homes_.assign(fitted.absorption->weights.size() * variables_.size(), UINT32_MAX);
    is_nested_.assign(factors_.size() * variables_.size(), 1);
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
    const std::size_t clusters = meats_[0].clusters();
    if (clusters == 1) throw InputError("clustered errors need at least two clusters");
    if (clusters > 0 && clusters < 20) {
      review.warnings.push_back(warning::few_clusters(fmt::format(
          "there are only {} clusters, so the standard errors may be too small", clusters)));
    }
    review.test_df = clusters > 0 ? static_cast<double>(clusters - 1) : summary.residual_df;
    // As in fixest, effects that are nested in the clusters cost no degrees of freedom.
    std::size_t parameters = summary.rank;
    for (std::size_t factor = 0; factor < factors_.size(); ++factor) {
      const auto ways =
          std::span(is_nested_).subspan(factor * variables_.size(), variables_.size());
      if (std::ranges::count(ways, 1) > 0) parameters -= factors_[factor].levels - 1;
    }
    for (const Meat& meat : meats_) {
      review.meats.push_back(
          meat.total(summary.observations, static_cast<double>(parameters),
                     factors_.empty() ? Meat::Correction::each : Meat::Correction::fewest));
    }
  }

 private:
  [[nodiscard]] ChunkScores score(Predictor& predictor, const Chunk& chunk) const {
    ChunkScores result{std::vector<std::vector<double>>(meats_.size()), {}};
    result.scores[0].reserve(chunk.rows * axes_);
    for_each_residuals(fitted_, predictor, chunk, [&](const Residuals& part) {
      const Matrix terms = part.slice.coordinates(part.response).transposed();
      for (std::size_t at = 0; at < part.rows.size(); ++at) {
        const std::size_t row = part.rows[at];
        const std::span term(terms[row], axes_);
        double weight = part.slice.precision(row) * part.values[at];
        if (errors_.se == StandardErrors::hc3) {
          const double free = 1 - part.slice.precision(row) * dot(term.data(), term.data(), axes_);
          if (free < 1e-10) {
            chunk.refuse(part.slice.rows().chunk_row(row),
                         "HC3 is undefined, as this row alone fixes a coefficient", "use hc1");
          }
          weight /= free;
        }
        for (const double value : term) result.scores[part.response].push_back(weight * value);
        if (part.response > 0) continue;
        result.frequencies.push_back(part.slice.frequency(row));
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
        for (std::size_t factor = 0; factor < factors_.size(); ++factor) {
          if (is_nested_[factor * clusters.size() + way] == 0) continue;
          std::uint32_t& home =
              homes_[chunk.cells[row * factors_.size() + factor] * clusters.size() + way];
          if (home != UINT32_MAX && home != clusters[way])
            is_nested_[factor * clusters.size() + way] = 0;
          home = clusters[way];
        }
      }
      for (std::size_t response = 0; response < meats_.size(); ++response) {
        meats_[response].add({&chunk.scores[response][row * axes_], axes_}, clusters,
                             chunk.frequencies[row]);
      }
    }
  }

  const Fitted& fitted_;
  const ErrorOptions& errors_;
  std::vector<Input> inputs_;
  std::size_t axes_;
  std::vector<Meat> meats_;
  std::vector<std::unordered_map<std::string, std::uint32_t>> indices_;
  /// For each clustering column, the model's category of that name, if it has one.
  std::vector<std::optional<std::size_t>> variables_;
  std::vector<Absorption::Factor> factors_;
  /// By clustering column: each absorbed cell's cluster, and whether each factor's have only one.
  std::vector<std::uint32_t> homes_;
  std::vector<std::uint8_t> is_nested_;
  std::uint64_t rows_ = 0;
};

}  // namespace

void check_errors_apply(const FitOptions& options, const Data& data) {
  if (checked_errors(options.errors).is_classical()) return;
  if (options.estimate != Estimate::ml) {
    throw InvalidArgument("robust standard errors are for the estimate ml",
                          "add --estimate ml, or estimate=\"ml\" in Python");
  }
  if (!is_repeatable(data)) {
    throw InvalidArgument("robust standard errors need a second pass, which a pipe does not allow",
                          "read from a file");
  }
}

std::shared_ptr<const Review> review_rows(const Fitted& fitted, const Data& data,
                                          const ErrorOptions& errors, const RunOptions& run) {
  Review review{fitted.options, {}, 0, fitted.summary.warnings};
  review.options.errors = checked_errors(errors);
  check_errors_apply(review.options, data);
  if (is_repeatable(data) && fitted.summary.residual_df >= 40)
    check_spread(fitted, data, review.warnings);
  if (!errors.is_classical()) {
    if (fitted.estimates.design) {
      throw InvalidArgument(
          "robust errors are for least squares, without group terms, smooths or reml",
          "absorb the groups instead, as in y ~ x | g, and cluster by them");
    }
    if (fitted.absorption && errors.se == StandardErrors::hc3) {
      throw InvalidArgument("HC3 needs each row's leverage, which absorbing effects does not give",
                            "use hc1, or cluster");
    }
    if (errors.newey_west && fitted.layout().basis().frequency_input) {
      throw InvalidArgument(
          "Newey-West errors need each observation in a row of its own, without frequency weights");
    }
    if (!(fitted.summary.residual_df > 0))
      throw InputError("robust errors need more rows than terms");
    RobustPass(fitted, review.options.errors).run(data, run, review);
  }
  return std::make_shared<const Review>(std::move(review));
}

}  // namespace suitei::regression::detail
