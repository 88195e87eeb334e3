// A model file holds the formula, the options and the statistics. Loading solves for the posterior
// again, so a file can be updated or merged, and no derived array needs checking.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <deque>

#include "io/container/container.h"
#include "regression/bases/basis_file.h"
#include "regression/infer/review.h"
#include "suitei/error.h"

namespace suitei::regression {
namespace {

using detail::Basis;
using detail::Totals;

constexpr std::string_view model_kind = "regression";
constexpr std::string_view statistics_kind = "regression-statistics";
constexpr std::string_view design_kind = "regression-design";

// The container views its arrays, so this keeps them until it is written.
class RegressionWriter : public io::ContainerWriter {
 public:
  RegressionWriter(std::string_view kind, const Basis& basis) : ContainerWriter(kind) {
    detail::write_basis(*this, basis, arrays_.emplace_back());
  }

  RegressionWriter(std::string_view kind, const Totals& totals)
      : RegressionWriter(kind, totals.layout.basis()) {
    const detail::Levels& levels = totals.layout.levels();
    if (!detail::are_plain(levels)) require_version(2);
    for (std::size_t variable = 0; variable < levels.size(); ++variable) {
      if (!levels[variable].empty())
        add_strings(fmt::format("levels.{}", variable), levels[variable]);
    }
    set("rows", static_cast<double>(totals.rows));
    set("dropped_rows", static_cast<double>(totals.dropped_rows));
    add_wide("totals", {totals.weight, totals.observations, totals.log_precisions});
    add_wide("means", totals.means);
    detail::WideVector products;
    for (std::size_t i = 0; i < totals.means.size(); ++i) {
      for (std::size_t j = i; j < totals.means.size(); ++j)
        products.push_back(totals.products[i][j]);
    }
    add_wide("products", products);
  }

  explicit RegressionWriter(const Model& model)
      : RegressionWriter(model_kind, model.statistics().totals()) {
    set("estimate", to_string(model.options().estimate));
    add_strings("prior", std::vector{model.options().prior.to_json()});
    if (const auto* review = model.review())
      detail::write_review(*this, *review, arrays_.emplace_back());
  }

 private:
  void add_wide(const std::string& name, const detail::WideVector& values) {
    std::vector<double>& parts = arrays_.emplace_back();
    parts.reserve(2 * values.size());
    for (const DoubleDouble value : values) parts.insert(parts.end(), {value.high, value.low});
    add(name, parts);
  }

  std::deque<std::vector<double>> arrays_;
};

std::shared_ptr<const Basis> read_basis(const io::Container& file, std::string_view kind) {
  file.require_kind(kind);
  return detail::read_basis(file);
}

detail::WideVector read_wide(const io::Container& file, const std::string& name,
                             std::size_t count) {
  const auto parts = file.array<double>(name);
  file.require(parts.size() == 2 * count, name);
  detail::WideVector values;
  values.reserve(count);
  for (std::size_t at = 0; at < parts.size(); at += 2) {
    file.require(
        std::isfinite(parts[at]) && std::abs(parts[at + 1]) <= std::abs(parts[at]) * 0x1p-52, name);
    values.emplace_back(parts[at], parts[at + 1]);
  }
  return values;
}

detail::Layout read_layout(const io::Container& file, std::string_view kind) {
  const auto basis = read_basis(file, kind);
  detail::Levels levels(basis->variables.size());
  const bool has_rows = file.count("rows") > 0;
  for (std::size_t variable = 0; variable < levels.size(); ++variable) {
    if (!basis->variables[variable].is_category || !has_rows) continue;
    levels[variable] = file.strings(fmt::format("levels.{}", variable));
    file.require(!levels[variable].empty(), "levels");
  }
  detail::Layout layout(basis, levels);
  file.require(layout.levels() == levels, "levels");
  return layout;
}

Statistics read_statistics(const io::Container& file, std::string_view kind) {
  detail::Layout layout = read_layout(file, kind);
  const std::size_t width = layout.width();
  const detail::WideVector products = read_wide(file, "products", width * (width + 1) / 2);
  auto totals = std::make_shared<Totals>(std::move(layout));
  auto next = products.begin();
  for (std::size_t i = 0; i < width; ++i) {
    for (std::size_t j = i; j < width; ++j) totals->products[i].set(j, *next++);
  }
  totals->means = read_wide(file, "means", width);
  totals->rows = file.count("rows");
  totals->dropped_rows = file.count("dropped_rows");
  const detail::WideVector sums = read_wide(file, "totals", 3);
  totals->weight = sums[0];
  totals->observations = sums[1];
  totals->log_precisions = sums[2];
  file.require(totals->rows > 0 ? sums[0] > 0 && sums[1] > 0 : sums[0] == 0, "totals");
  return Statistics(std::move(totals));
}

Model read_model(const io::Container& file) {
  Statistics statistics = read_statistics(file, model_kind);
  const std::vector<std::string> prior = file.strings("prior");
  file.require(prior.size() == 1, "prior");
  try {
    const Model model(std::move(statistics),
                      {parse_estimate(file.text("estimate")), Prior::from_json(prior[0])});
    return model.with(detail::read_review(file, model.fitted()));
  } catch (const InvalidArgument& error) {
    throw InputError({file.blob().name()}, error.what());
  }
}

io::Container container_in(std::string_view bytes) {
  return io::Container(io::Blob::hold(std::string(bytes), "the given bytes"));
}

}  // namespace

std::string Design::to_bytes() const { return RegressionWriter(design_kind, *basis_).to_bytes(); }

Design Design::from_bytes(std::string_view bytes) {
  return Design(read_basis(container_in(bytes), design_kind));
}

std::string Statistics::to_bytes() const {
  return RegressionWriter(statistics_kind, *totals_).to_bytes();
}

Statistics Statistics::from_bytes(std::string_view bytes) {
  return read_statistics(container_in(bytes), statistics_kind);
}

void Model::save(const std::filesystem::path& path) const { RegressionWriter(*this).save(path); }

std::string Model::to_bytes() const { return RegressionWriter(*this).to_bytes(); }

Model Model::load(const std::filesystem::path& path) {
  return read_model(io::Container(io::Blob::open(path)));
}

Model Model::from_bytes(std::string_view bytes) { return read_model(container_in(bytes)); }

}  // namespace suitei::regression
