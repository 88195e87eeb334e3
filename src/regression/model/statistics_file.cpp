#include "regression/model/statistics_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "regression/bases/basis_file.h"

namespace suitei::regression::detail {
namespace {

Layout read_layout(const io::Container& file, const std::shared_ptr<const Basis>& basis) {
  Levels levels(basis->variables.size());
  const bool has_rows = file.count("rows") > 0;
  for (std::size_t variable = 0; variable < levels.size(); ++variable) {
    if (!basis->variables[variable].is_category || !has_rows) continue;
    levels[variable] = file.strings(fmt::format("levels.{}", variable));
    file.require(!levels[variable].empty(), "levels");
  }
  Layout layout(basis, levels);
  file.require(layout.levels() == levels, "levels");
  return layout;
}

void read_cells(const io::Container& file, std::size_t index, Totals& totals) {
  Cells& cells = totals.categories.cells[index];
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

void read_links(const io::Container& file, std::size_t index, CategorySums& sums) {
  Links& links = sums.links[index];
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
  links.values = values.size() == count ? WideVector(values.begin(), values.end())
                                        : read_wide(file, name, count);
}

}  // namespace

void RegressionWriter::add_wide(const std::string& name, const WideVector& values) {
  std::vector<double>& parts = new_array();
  parts.reserve(2 * values.size());
  for (const DoubleDouble value : values) parts.insert(parts.end(), {value.high, value.low});
  add(name, parts);
}

void RegressionWriter::add_triangle(const std::string& name, const WideMatrix& matrix) {
  WideVector entries;
  for (std::size_t i = 0; i < matrix.rows(); ++i) {
    for (std::size_t j = i; j < matrix.rows(); ++j) entries.push_back(matrix[i][j]);
  }
  add_wide(name, entries);
}

void RegressionWriter::add_totals(const Totals& totals) {
  write_basis(*this, totals.layout.basis(), new_array());
  const Levels& levels = totals.layout.levels();
  for (std::size_t variable = 0; variable < levels.size(); ++variable) {
    if (!levels[variable].empty())
      add_strings(fmt::format("levels.{}", variable), levels[variable]);
  }
  set("rows", static_cast<double>(totals.rows));
  set("dropped_rows", static_cast<double>(totals.dropped_rows));
  add_wide("totals", {totals.weight, totals.observations, totals.log_precisions});
  add_wide("means", totals.means);
  add_triangle("products", totals.products);
  std::vector<double>& ranges = new_array();
  for (const auto [from, to] : totals.ranges) ranges.insert(ranges.end(), {from, to});
  add("input_ranges", ranges);
  add_categories(totals);
}

void RegressionWriter::add_categories(const Totals& totals) {
  for (std::size_t index = 0; const Cells& cells : totals.categories.cells) {
    if (!totals.scheme->groupings[index].is_complete)
      add(fmt::format("cell_levels.{}", index), cells.levels);
    add(fmt::format("cell_sums.{}", index++), cells.values);
  }
  for (std::size_t index = 0; const Links& links : totals.categories.links) {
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

bool are_finite(std::span<const double> values) {
  return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
}

WideVector read_wide(const io::Container& file, const std::string& name, std::size_t count) {
  const auto parts = file.array<double>(name);
  file.require(parts.size() == 2 * count, name);
  WideVector values;
  values.reserve(count);
  for (std::size_t at = 0; at < parts.size(); at += 2) {
    file.require(
        std::isfinite(parts[at]) && std::abs(parts[at + 1]) <= std::abs(parts[at]) * 0x1p-52, name);
    values.emplace_back(parts[at], parts[at + 1]);
  }
  return values;
}

WideMatrix read_triangle(const io::Container& file, const std::string& name, std::size_t size) {
  const WideVector entries = read_wide(file, name, size * (size + 1) / 2);
  WideMatrix matrix(size, size);
  auto next = entries.begin();
  for (std::size_t i = 0; i < size; ++i) {
    for (std::size_t j = i; j < size; ++j) matrix[i].set(j, *next++);
  }
  return matrix;
}

std::shared_ptr<const Basis> read_basis(const io::Container& file) {
  return std::make_shared<const Basis>(read_formula(file), read_facts(file));
}

Totals read_totals(const io::Container& file) {
  Totals totals = read_counts(file, read_basis(file));
  read_sums(file, totals);
  read_ranges(file, totals);
  return totals;
}

Totals read_counts(const io::Container& file, const std::shared_ptr<const Basis>& basis) {
  Totals totals(read_layout(file, basis));
  totals.rows = file.count("rows");
  totals.dropped_rows = file.count("dropped_rows");
  const WideVector sums = read_wide(file, "totals", 3);
  totals.weight = sums[0];
  totals.observations = sums[1];
  totals.log_precisions = sums[2];
  file.require(totals.rows > 0 ? sums[0] > 0 && sums[1] > 0 : sums[0] == 0, "totals");
  return totals;
}

void read_sums(const io::Container& file, Totals& totals) {
  totals.means = read_wide(file, "means", totals.scheme->ones());
  totals.products = read_triangle(file, "products", totals.scheme->ones());
  totals.categories = CategorySums(*totals.scheme, totals.layout, {});
  for (std::size_t index = 0; index < totals.categories.cells.size(); ++index)
    read_cells(file, index, totals);
  for (std::size_t index = 0; index < totals.categories.links.size(); ++index)
    read_links(file, index, totals.categories);
}

void read_ranges(const io::Container& file, Totals& totals) {
  const auto ends = file.array<double>("input_ranges");
  file.require(ends.size() == 2 * totals.ranges.size(), "input_ranges");
  for (std::size_t input = 0; input < totals.ranges.size(); ++input)
    totals.ranges[input] = {ends[2 * input], ends[2 * input + 1]};
}

}  // namespace suitei::regression::detail
