// A model file holds the formula, the options and the statistics, so it can be updated or merged.
// Loading solves for the posterior again, from the scales that were found.

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <span>

#include "base/text.h"
#include "regression/bases/basis_file.h"
#include "regression/diagnostics/noise_fit.h"
#include "regression/inference/review.h"
#include "regression/inference/sandwich.h"
#include "regression/model/family_file.h"
#include "regression/model/noise_file.h"
#include "regression/model/upgrade.h"
#include "suitei/error.h"

namespace suitei::regression {
namespace {

constexpr std::string_view model_kind = "regression";
constexpr std::string_view statistics_kind = "regression-statistics";
constexpr std::string_view design_kind = "regression-design";

class ModelWriter : public detail::RegressionWriter {
 public:
  explicit ModelWriter(const Model& model) : RegressionWriter(model_kind) {
    add_totals(model.statistics().totals());
    set("estimate", to_string(model.options().estimate));
    add_strings("prior", std::vector{model.options().prior.to_json()});
    if (const auto noise = model.options().noise) set("noise", suitei::to_string(*noise));
    add_errors(model.review());
    // Those of the fit itself follow from the statistics.
    std::vector<std::string> warnings;
    for (const Warning& warning :
         std::span(model.warnings()).subspan(model.fitted().summary.warnings.size()))
      warnings.insert(warnings.end(), {warning.code, warning.message});
    add_strings("warnings", warnings);
    for (std::size_t response = 0; response < model.review().noise.size(); ++response)
      add_noise(model.fitted(), response, model.review().noise[response]);
    if (model.options().reml) set("reml", 1);
    if (const auto family = model.review().suggested_family)
      set("suggested_family", suitei::to_string(*family));
    if (const auto& family = model.fitted().family) {
      detail::write_family(*this, *family);
      add_scales("scales.0", family->scales);
      return;
    }
    for (std::size_t response = 0; response < model.responses().size(); ++response) {
      if (const auto* posterior = model.fitted().estimates.sparse(response))
        add_scales(fmt::format("scales.{}", response), posterior->scales());
    }
  }

 private:
  void add_errors(const detail::Review& review) {
    const ErrorOptions& errors = review.options.errors;
    if (errors.is_classical()) return;
    set("se", suitei::to_string(errors.se));
    add_strings("cluster", errors.cluster);
    if (errors.newey_west) set("newey_west", *errors.newey_west);
    set("test_df", review.test_df);
    std::vector<double>& numbers = new_array();
    for (const detail::Matrix& meat : review.meats) {
      for (std::size_t i = 0; i < meat.rows(); ++i)
        numbers.insert(numbers.end(), meat[i], meat[i] + meat.rows());
    }
    add("meats", numbers);
  }

  void add_noise(const detail::Fitted& fitted, std::size_t response,
                 const detail::NoiseModel& noise) {
    const std::string prefix = detail::noise_prefix(0, response);
    if (noise.sums) {
      detail::write_noise_sums(*this, prefix, *noise.sums);
    } else if (!fitted.family && detail::noise_may_vary(fitted.options)) {
      detail::write_noise_sums(*this, prefix, detail::sum_even_noise(fitted, response));
    }
    if (noise.variance) detail::write_variance_function(*this, prefix + "curves", *noise.variance);
  }

  // Parts by their share and their two priors, after four figures.
  void add_scales(const std::string& name, const detail::Scales& scales) {
    std::vector<double>& numbers = new_array();
    numbers = {static_cast<double>(scales.parts.size()), scales.log_density, scales.slope_scale,
               scales.converged ? 1.0 : 0.0};
    for (const auto& [share, for_means, for_spreads] : scales.parts) {
      numbers.push_back(share);
      numbers.insert(numbers.end(), for_means.begin(), for_means.end());
      numbers.insert(numbers.end(), for_spreads.begin(), for_spreads.end());
    }
    add(name, numbers);
  }
};

std::optional<detail::Scales> read_scales(const io::Container& file, const std::string& name) {
  if (!file.has(name)) return std::nullopt;
  const auto numbers = file.array<double>(name);
  file.require(numbers.size() > 4 && numbers[0] >= 1 && numbers[0] <= 1000 &&
                   detail::are_finite(numbers.subspan(3)),
               name);
  const auto count = static_cast<std::size_t>(numbers[0]);
  const std::size_t length = (numbers.size() - 4) / count / 2;
  file.require(numbers.size() == 4 + count * (1 + 2 * length), name);
  detail::Scales scales{{}, numbers[1], numbers[2], numbers[3] != 0};
  for (const double* next = &numbers[4]; scales.parts.size() < count; next += 1 + 2 * length) {
    file.require(*next > 0 && *next <= 1, name);
    scales.parts.push_back(
        {*next, {next + 1, next + 1 + length}, {next + 1 + length, next + 1 + 2 * length}});
  }
  return scales;
}

Statistics read_statistics(const io::Container& file, std::string_view kind) {
  file.require_kind(kind);
  if (detail::is_outdated(file))
    return Statistics(std::make_shared<const detail::Totals>(detail::upgrade_totals(file)));
  auto totals = std::make_shared<detail::Totals>(detail::read_totals(file));
  const detail::Basis& basis = totals->layout.basis();
  for (std::size_t part = 0; file.has(detail::noise_prefix(part, 0) + "sandwich"); ++part) {
    std::vector<detail::NoiseSums> sums;
    while (sums.size() < basis.responses.size())
      sums.push_back(detail::read_noise_sums(file, detail::noise_prefix(part, sums.size()), basis));
    totals->saved_noise.push_back(std::make_shared<const decltype(sums)>(std::move(sums)));
  }
  totals->reservoir = detail::read_reservoir(file, totals->layout);
  return Statistics(std::move(totals));
}

FitOptions read_options(const io::Container& file) {
  const std::vector<std::string> prior = file.strings("prior");
  file.require(prior.size() == 1, "prior");
  const Estimate estimate = parse_estimate(file.text("estimate"));
  if (detail::is_outdated(file)) return detail::upgrade_options(file, estimate, prior[0]);
  FitOptions options{
      .estimate = estimate, .prior = Prior::from_json(prior[0]), .reml = file.has("reml")};
  if (file.has("noise")) options.noise = from_string<Noise>("noise", file.text("noise"));
  return options;
}

void read_errors(const io::Container& file, const detail::Fitted& fitted, detail::Review& review) {
  ErrorOptions errors{from_string<StandardErrors>("se", file.text("se")), file.strings("cluster")};
  if (file.has("newey_west")) errors.newey_west = file.count("newey_west", 100'000);
  review.options.errors = detail::checked_errors(errors);
  review.test_df = file.number("test_df");
  file.require(review.test_df > 0 && fitted.options.estimate != Estimate::map, "meats");
  if (fitted.options.estimate == Estimate::bayes) return;
  const std::size_t axes = fitted.summary.terms.size();
  const auto numbers = file.array<double>("meats");
  file.require(numbers.size() == fitted.responses.size() * axes * axes && !fitted.estimates.design,
               "meats");
  for (std::size_t row = 0; row * axes < numbers.size(); ++row) {
    if (row % axes == 0) review.meats.emplace_back(axes, axes);
    std::copy_n(&numbers[row * axes], axes, review.meats.back()[row % axes]);
  }
}

detail::NoiseModel read_noise(const io::Container& file, const detail::Fitted& fitted,
                              std::size_t response, bool is_robust) {
  const auto& saved = fitted.statistics.totals().saved_noise;
  if (saved.empty()) return {};
  const detail::NoiseSums& sums = (*saved[0])[response];
  detail::NoiseModel noise{.sums = sums};
  if (const std::string name = detail::noise_prefix(0, response) + "curves"; file.has(name))
    noise.variance = detail::read_variance_function(file, name, sums.variance, fitted.layout());
  if (!noise.variance && !is_robust) return noise;
  const std::set<std::string> columns(sums.sandwich.columns.begin(), sums.sandwich.columns.end());
  std::vector<std::size_t> terms;
  for (std::size_t term = 0; term < fitted.summary.terms.size(); ++term) {
    if (columns.contains(fitted.summary.terms[term])) terms.push_back(term);
  }
  noise.covariance.emplace(detail::CoefficientAxes(fitted, response, std::move(terms)),
                           sums.sandwich);
  return noise;
}

std::shared_ptr<const detail::Review> read_review(const io::Container& file,
                                                  const detail::Fitted& fitted) {
  detail::Review review{.options = fitted.options, .warnings = fitted.summary.warnings};
  if (file.has("suggested_family"))
    review.suggested_family = from_string<Family>("family", file.text("suggested_family"));
  if (file.has("meats")) read_errors(file, fitted, review);
  const auto warnings =
      file.has("warnings") ? file.strings("warnings") : std::vector<std::string>();
  for (std::size_t at = 0; at + 1 < warnings.size(); at += 2)
    review.warnings.push_back({printable(warnings[at]), printable(warnings[at + 1], 1000)});
  while (fitted.options.estimate == Estimate::bayes &&
         review.noise.size() < fitted.responses.size()) {
    review.noise.push_back(
        read_noise(file, fitted, review.noise.size(), !review.options.errors.is_classical()));
  }
  return std::make_shared<const detail::Review>(std::move(review));
}

Model read_model(const io::Container& file) {
  Statistics statistics = read_statistics(file, model_kind);
  try {
    FitOptions options = read_options(file);
    detail::KnownScales known;
    while (known.size() < statistics.totals().layout.basis().responses.size())
      known.push_back(read_scales(file, fmt::format("scales.{}", known.size())));
    std::shared_ptr<const detail::FamilyFit> family;
    if (statistics.totals().layout.basis().family != Family::gaussian) {
      file.require(known[0].has_value(), "scales.0");
      family = detail::read_family(file, statistics.shared_totals(), options,
                                   known[0].value_or(detail::Scales()));
    }
    const auto fitted =
        std::make_shared<const detail::Fitted>(std::move(statistics), std::move(options),
                                               RunOptions{}, std::move(known), std::move(family));
    return {fitted, read_review(file, *fitted)};
  } catch (const InvalidArgument& error) {
    throw InputError({file.blob().name()}, error.what());
  }
}

io::Container container_in(std::string_view bytes) {
  return io::Container(io::Blob::hold(std::string(bytes), "the given bytes"));
}

}  // namespace

std::string Design::to_bytes() const {
  detail::RegressionWriter file(design_kind);
  detail::write_basis(file, *basis_, file.new_array());
  detail::write_samples(file, basis_->facts, file.new_array());
  return file.to_bytes();
}

Design Design::from_bytes(std::string_view bytes) {
  const io::Container file = container_in(bytes);
  file.require_kind(design_kind);
  return Design(detail::read_basis(file));
}

std::string Statistics::to_bytes() const {
  detail::RegressionWriter file(statistics_kind);
  file.add_totals(*totals_);
  for (std::size_t part = 0; part < totals_->saved_noise.size(); ++part) {
    for (std::size_t response = 0; const detail::NoiseSums& sums : *totals_->saved_noise[part])
      detail::write_noise_sums(file, detail::noise_prefix(part, response++), sums);
  }
  detail::write_reservoir(file, totals_->reservoir);
  return file.to_bytes();
}

Statistics Statistics::from_bytes(std::string_view bytes) {
  return read_statistics(container_in(bytes), statistics_kind);
}

void Model::save(const std::filesystem::path& path) const { ModelWriter(*this).save(path); }

std::string Model::to_bytes() const { return ModelWriter(*this).to_bytes(); }

Model Model::load(const std::filesystem::path& path) {
  return read_model(io::Container(io::Blob::open(path)));
}

Model Model::from_bytes(std::string_view bytes) { return read_model(container_in(bytes)); }

}  // namespace suitei::regression
