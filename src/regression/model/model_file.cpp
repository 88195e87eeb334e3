// A model file holds the formula, the options and the statistics, so it can be updated or merged.
// Loading solves for the posterior again, from the scales that were found.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <deque>

#include "io/container/container.h"
#include "regression/bases/basis_file.h"
#include "regression/inference/review.h"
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
    std::vector<double>& ranges = arrays_.emplace_back();
    for (const auto [from, to] : totals.ranges) ranges.insert(ranges.end(), {from, to});
    add("input_ranges", ranges);
    add_categories(totals);
  }

  explicit RegressionWriter(const Model& model)
      : RegressionWriter(model_kind, model.statistics().totals()) {
    set("estimate", to_string(model.options().estimate));
    add_strings("prior", std::vector{model.options().prior.to_json()});
    if (const auto* review = model.review())
      detail::write_review(*this, *review, arrays_.emplace_back());
    if (model.options().reml) set("reml", 1);
    for (std::size_t response = 0; response < model.responses().size(); ++response) {
      if (const auto* posterior = model.fitted().estimates.sparse(response))
        add_scales(fmt::format("scales.{}", response), posterior->scales());
    }
    if (detail::is_adaptive(model.options())) set("prior_scale", "adaptive");
  }

 private:
  void add_categories(const Totals& totals) {
    for (std::size_t index = 0; const detail::Cells& cells : totals.categories.cells) {
      if (!totals.scheme->groupings[index].is_complete)
        add(fmt::format("cell_levels.{}", index), cells.levels);
      add(fmt::format("cell_sums.{}", index++), cells.values);
    }
    for (std::size_t index = 0; const detail::Links& links : totals.categories.links) {
      add(fmt::format("link_cells.{}", index), links.cells);
      // Counts have no low parts, and take half the room without them.
      const std::string name = fmt::format("link_sums.{}", index++);
      if (std::ranges::count(links.values, 0.0, &DoubleDouble::low) < std::ssize(links.values)) {
        add_wide(name, links.values);
        continue;
      }
      std::vector<double>& highs = arrays_.emplace_back(links.values.size());
      std::ranges::transform(links.values, highs.begin(), &DoubleDouble::high);
      add(name, highs);
    }
  }

  // Parts by their share and their two priors, after four figures.
  void add_scales(const std::string& name, const detail::Scales& scales) {
    std::vector<double>& numbers = arrays_.emplace_back();
    numbers = {static_cast<double>(scales.parts.size()), scales.log_density, scales.slope_scale,
               scales.converged ? 1.0 : 0.0};
    for (const auto& [share, for_means, for_spreads] : scales.parts) {
      numbers.push_back(share);
      numbers.insert(numbers.end(), for_means.begin(), for_means.end());
      numbers.insert(numbers.end(), for_spreads.begin(), for_spreads.end());
    }
    add(name, numbers);
  }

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

bool are_finite(std::span<const double> values) {
  return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
}

void read_cells(const io::Container& file, std::size_t index, Totals& totals) {
  detail::Cells& cells = totals.categories.cells[index];
  const auto& [factors, inner, is_complete] = totals.scheme->groupings[index];
  if (!is_complete) {
    const auto levels = file.array<std::uint32_t>(fmt::format("cell_levels.{}", index));
    cells.levels.assign(levels.begin(), levels.end());
    bool is_valid = levels.size() % factors.size() == 0 && levels.empty() == (totals.rows == 0);
    for (std::size_t at = 0; at < levels.size(); ++at)
      is_valid = is_valid && levels[at] < totals.layout.width_of(factors[at % factors.size()]);
    for (std::size_t cell = 1; cell < cells.size(); ++cell)
      is_valid = is_valid && std::ranges::lexicographical_compare(cells.levels_of(cell - 1),
                                                                  cells.levels_of(cell));
    file.require(is_valid, "cell_levels");
  }
  const auto sums = file.array<double>(fmt::format("cell_sums.{}", index));
  file.require(sums.size() == cells.size() * cells.stride() && are_finite(sums), "cell_sums");
  cells.values.assign(sums.begin(), sums.end());
}

void read_links(const io::Container& file, std::size_t index, detail::CategorySums& sums) {
  detail::Links& links = sums.links[index];
  const auto cells = file.array<std::uint32_t>(fmt::format("link_cells.{}", index));
  links.cells.assign(cells.begin(), cells.end());
  bool is_valid = cells.size() % 2 == 0;
  for (std::size_t at = 0; is_valid && at < cells.size(); at += 2) {
    is_valid =
        cells[at] < sums.cells[links.first].size() &&
        cells[at + 1] < sums.cells[links.second].size() &&
        (at == 0 || std::pair(cells[at - 2], cells[at - 1]) < std::pair(cells[at], cells[at + 1]));
  }
  const std::string name = fmt::format("link_sums.{}", index);
  const auto values = file.array<double>(name);
  file.require(is_valid && are_finite(values), "link_cells");
  const std::size_t count =
      links.size() * sums.cells[links.first].inner * sums.cells[links.second].inner;
  links.values = values.size() == count ? detail::WideVector(values.begin(), values.end())
                                        : read_wide(file, name, count);
}

void read_sums(const io::Container& file, Totals& totals) {
  const bool is_dense = !totals.categories.cells.empty() && !file.has("cell_sums.0");
  file.require(!is_dense || totals.layout.basis().groups.empty(), "cell_sums");
  const std::size_t width = is_dense ? totals.layout.width() : totals.scheme->ones();
  const detail::WideVector listed = read_wide(file, "products", width * (width + 1) / 2);
  detail::WideMatrix dense(is_dense ? width : 0, width);
  auto next = listed.begin();
  for (std::size_t i = 0; i < width; ++i) {
    for (std::size_t j = i; j < width; ++j) (is_dense ? dense : totals.products)[i].set(j, *next++);
  }
  if (is_dense) {
    totals.set_from_dense(read_wide(file, "means", width), dense);
    return;
  }
  totals.means = read_wide(file, "means", width);
  totals.categories = detail::CategorySums(*totals.scheme, totals.layout, {});
  for (std::size_t index = 0; index < totals.categories.cells.size(); ++index)
    read_cells(file, index, totals);
  for (std::size_t index = 0; index < totals.categories.links.size(); ++index)
    read_links(file, index, totals.categories);
}

void read_ranges(const io::Container& file, Totals& totals) {
  if (totals.rows > 0) std::ranges::fill(totals.ranges, detail::Interval{-HUGE_VAL, HUGE_VAL});
  if (!file.has("input_ranges")) return;
  const auto ends = file.array<double>("input_ranges");
  file.require(ends.size() == 2 * totals.ranges.size(), "input_ranges");
  for (std::size_t input = 0; input < totals.ranges.size(); ++input)
    totals.ranges[input] = {ends[2 * input], ends[2 * input + 1]};
}

std::optional<detail::Scales> read_scales(const io::Container& file, const std::string& name) {
  if (!file.has(name)) return std::nullopt;
  const auto numbers = file.array<double>(name);
  file.require(
      numbers.size() > 4 && numbers[0] >= 1 && numbers[0] <= 1000 && are_finite(numbers.subspan(3)),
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
  auto totals = std::make_shared<Totals>(read_layout(file, kind));
  totals->rows = file.count("rows");
  totals->dropped_rows = file.count("dropped_rows");
  const detail::WideVector sums = read_wide(file, "totals", 3);
  totals->weight = sums[0];
  totals->observations = sums[1];
  totals->log_precisions = sums[2];
  file.require(totals->rows > 0 ? sums[0] > 0 && sums[1] > 0 : sums[0] == 0, "totals");
  read_sums(file, *totals);
  read_ranges(file, *totals);
  return Statistics(std::move(totals));
}

Model read_model(const io::Container& file) {
  Statistics statistics = read_statistics(file, model_kind);
  const std::vector<std::string> prior = file.strings("prior");
  file.require(prior.size() == 1, "prior");
  try {
    FitOptions options{
        parse_estimate(file.text("estimate")), Prior::from_json(prior[0]), {}, file.has("reml")};
    if (!file.has("prior_scale")) options = detail::from_first_release(std::move(options));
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
