#include "regression/predict/average_prediction.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "linalg/kernels.h"
#include "linalg/workers.h"
#include "regression/inference/review.h"
#include "regression/reweighting/family_fit.h"
#include "regression/reweighting/outcomes.h"
#include "suitei/error.h"

namespace suitei::regression::detail {
namespace {

// The predictors, and whatever weighs the rows, if the data has it: their frequencies and trials.
std::vector<Input> averaged_inputs(const Basis& basis, const Source& source,
                                   std::vector<std::optional<std::size_t>>& positions) {
  std::vector<Input> inputs;
  for (std::size_t index = 0; index < basis.inputs.size(); ++index) {
    const bool weighs = index == basis.frequency_input || basis.failures ||
                        (index == basis.precision_input && basis.family == Family::binomial);
    positions.emplace_back();
    if (index >= basis.predictor_inputs &&
        !(weighs && io::find_name(source.names(), basis.inputs[index].name)))
      continue;
    positions.back() = inputs.size();
    inputs.push_back(basis.inputs[index]);
  }
  return inputs;
}

double link_slope(Link link, double mean) {
  return link == Link::identity ? 1 : link == Link::log ? mean : mean * (1 - mean);
}

}  // namespace

AveragePrediction::AveragePrediction(const Model& model, Source& source, std::size_t most_rows,
                                     const RunOptions& run)
    : model_(model),
      fitted_(model.fitted()),
      scale_(fitted_.family ? std::nullopt : OriginalScale::of(fitted_.layout().basis(), 0)),
      inputs_(averaged_inputs(fitted_.layout().basis(), source, positions_)),
      sample_(source, inputs_, most_rows, {}, nullptr, run),
      words_(inputs_.size()) {
  if (scale_ && scale_->is_identity()) scale_.reset();
  chunk_.rows = sample_.table().rows();
  for (std::size_t input = 0; input < inputs_.size(); ++input) {
    words_[input].assign(sample_.text(input).begin(), sample_.text(input).end());
    chunk_.columns.push_back(words_[input].empty() ? ColumnView{sample_.numbers(input).data()}
                                                   : ColumnView{.text = words_[input].data()});
  }
  const Basis& basis = fitted_.layout().basis();
  const bool has_trials = basis.failures && inputs_.size() == basis.inputs.size();
  Predictor slice(fitted_, positions_, chunk_.rows);
  slice.for_each_slice(chunk_, [&] {
    const auto outcomes =
        has_trials ? read_outcomes(basis, chunk_, slice.rows()) : std::vector<Outcome>();
    for (std::size_t row = 0; row < slice.rows().count(); ++row) {
      const double weight =
          slice.frequency(row) * (has_trials ? outcomes[row].precision : slice.precision(row));
      shares_.push_back(slice.is_usable(row) ? weight : 0);
    }
  });
  const double total = std::reduce(shares_.begin(), shares_.end());
  if (!(total > 0)) throw InputError("no row has a prediction to average");
  for (double& share : shares_) share /= total;
}

Link AveragePrediction::link() const {
  return fitted_.family ? fitted_.family->likelihood->link : Link::identity;
}

std::string AveragePrediction::response() const {
  const Basis& basis = fitted_.layout().basis();
  const std::string& label = basis.responses[0].label;
  if (basis.failures) return "P(success)";
  if (link() == Link::logit)
    return fmt::format("P({} = {})", label, basis.outcomes.empty() ? "1" : basis.outcomes.back());
  return scale_ ? scale_->column() : label;
}

std::pair<double, double> AveragePrediction::respond(const Predictor& slice, std::size_t row,
                                                     double eta) const {
  if (!scale_) {
    const double mean = inverse_link(link(), eta);
    return {mean, link_slope(link(), mean)};
  }
  const NoiseModel* const noise = model_.review().noise_of(0);
  const double sd = noise != nullptr && noise->variance
                        ? std::sqrt(slice.noise(*noise->variance, row, eta).variance)
                        : fitted_.summary.responses[0].noise_sd;
  const double step = 1e-3 * sd + 1e-6 * std::abs(eta);
  const double above = scale_->mean(eta + step, sd);
  const double below = scale_->mean(eta - step, sd);
  return {(above + below) / 2, (above - below) / (2 * step)};
}

void AveragePrediction::add_slice(Predictor& slice, std::span<const double> multiples,
                                  PredictionSum& sum) const {
  const LinearForms& forms = slice.forms();
  const std::size_t count = forms.size();
  WideMatrix etas = slice.means(0);
  if (fitted_.layout().basis().offset) add_scaled(etas[0], 1, slice.offset(), count);
  std::optional<Projection> projection;
  if (fitted_.summary.is_sampled) projection.emplace(slice.project(0));
  std::vector<double> slopes(count);
  for (std::size_t row = 0; row < count; ++row) {
    const double multiple = multiples[slice.rows().chunk_row(row)];
    if (multiple == 0) continue;
    const double eta = slice.flag(row) == RowFlag::none ? etas.high[0][row] : not_available;
    const auto [mean, slope] = respond(slice, row, eta);
    sum.value += multiple * mean;
    slopes[row] = multiple * slope;
    for (std::size_t at = 0; !forms.effects.empty() && at < forms.effects[row].size(); ++at)
      sum.effects[forms.effects[row][at].index] += slopes[row] * forms.effects[row][at].value;
    if (!projection) continue;
    // The centres are stretched to make up for the kernels' own variance.
    const double stretch = 1 / std::sqrt(1 - fitted_.family->kernel_variance);
    const auto offsets = projection->offsets(row);
    sum.draws.resize(offsets.size());
    for (std::size_t at = 0; at < offsets.size(); ++at)
      sum.draws[at] += multiple * inverse_link(link(), eta + stretch * offsets[at]);
  }
  sum.terms.resize(forms.terms.rows());
  for (std::size_t term = 0; term < sum.terms.size(); ++term)
    sum.terms[term] += dot(slopes.data(), forms.terms.high[term], count);
}

void AveragePrediction::add(const std::string& name, ColumnView replacement,
                            std::span<const double> multiples, PredictionSum& sum) const {
  Chunk changed = chunk_;
  for (std::size_t input = 0; input < inputs_.size(); ++input) {
    if (inputs_[input].name == name) changed.columns[input] = replacement;
  }
  Predictor slice(fitted_, positions_, changed.rows);
  slice.for_each_slice(changed, [&] { add_slice(slice, multiples, sum); });
  Workers::poll();
}

void AveragePrediction::describe(const PredictionSum& sum, double level, bool is_level,
                                 Effect& effect) const {
  if (!std::isfinite(sum.value)) return;
  const Posterior& posterior = fitted_.posterior(0);
  LinearForms form{WideMatrix(sum.terms.size(), 1), {}};
  for (std::size_t term = 0; term < sum.terms.size(); ++term)
    form.terms.high[term][0] = sum.terms[term];
  form.effects.resize(sum.effects.empty() ? 0 : 1);
  for (const auto& [column, value] : sum.effects) form.effects[0].push_back({column, value});
  if (!posterior.project(form).is_estimable(0)) return;
  effect.estimate = sum.value;
  if (fitted_.options.estimate == Estimate::map) return;

  if (std::vector<double> draws = sum.draws; !draws.empty()) {
    const auto count = static_cast<double>(draws.size());
    effect.estimate = std::reduce(draws.begin(), draws.end()) / count;
    for (double& draw : draws) draw -= effect.estimate;
    effect.standard_error = std::sqrt(dot(draws.data(), draws.data(), draws.size()) / count);
    std::ranges::sort(draws);
    const auto tail = static_cast<std::size_t>((1 - level) / 2 * count);
    effect.lower = effect.estimate + draws[tail];
    effect.upper = effect.estimate + draws[draws.size() - 1 - tail];
    return;
  }
  const ErrorLaw law = error_law(fitted_, model_.review(), 0);
  const Projection::Coverage coverage{level, two_sided_quantile(level, law.df)};
  Projection::Spread spread = spreads_of(posterior, model_.review().noise_of(0), form, coverage)[0];
  if (fitted_.options.estimate == Estimate::ml) {
    const Matrix loadings = posterior.loadings(form).values.transposed();
    spread.sd = law.standard_error({sum.value, {loadings[0], loadings[0] + loadings.columns()}});
    spread.lower = -(spread.upper = coverage.half_width * spread.sd);
  }
  const Link scale = is_level ? link() : Link::identity;
  const auto end_at = [&](double gap) {
    return inverse_link(scale, apply_link(scale, sum.value) + gap / link_slope(scale, sum.value));
  };
  effect.standard_error = spread.sd;
  effect.lower = end_at(spread.lower);
  effect.upper = end_at(spread.upper);
}

}  // namespace suitei::regression::detail
