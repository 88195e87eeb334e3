// A model file holds the formula, the options and the statistics, so it can be updated or merged.
// Loading solves for the posterior again, from the scales that were found.

#include <fmt/core.h>

#include "regression/bases/basis_file.h"
#include "regression/inference/review.h"
#include "regression/model/statistics_file.h"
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
    if (const auto* review = model.review()) detail::write_review(*this, *review, new_array());
    if (model.options().reml) set("reml", 1);
    for (std::size_t response = 0; response < model.responses().size(); ++response) {
      if (const auto* posterior = model.fitted().estimates.sparse(response))
        add_scales(fmt::format("scales.{}", response), posterior->scales());
    }
  }

 private:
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
  return Statistics(std::make_shared<const detail::Totals>(
      detail::is_outdated(file) ? detail::upgrade_totals(file) : detail::read_totals(file)));
}

FitOptions read_options(const io::Container& file) {
  const std::vector<std::string> prior = file.strings("prior");
  file.require(prior.size() == 1, "prior");
  const Estimate estimate = parse_estimate(file.text("estimate"));
  if (detail::is_outdated(file)) return detail::upgrade_options(file, estimate, prior[0]);
  return {.estimate = estimate, .prior = Prior::from_json(prior[0]), .reml = file.has("reml")};
}

Model read_model(const io::Container& file) {
  Statistics statistics = read_statistics(file, model_kind);
  try {
    FitOptions options = read_options(file);
    detail::KnownScales known;
    while (known.size() < statistics.totals().layout.basis().responses.size())
      known.push_back(read_scales(file, fmt::format("scales.{}", known.size())));
    const Model model(std::make_shared<const detail::Fitted>(
        std::move(statistics), std::move(options), RunOptions{}, std::move(known)));
    return model.with(detail::read_review(file, model.fitted()));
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
