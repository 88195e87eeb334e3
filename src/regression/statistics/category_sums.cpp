#include "regression/statistics/category_sums.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "linalg/kernels.h"
#include "linalg/workers.h"

namespace suitei::regression::detail {
namespace {

using CellLevels = std::span<const std::uint32_t>;

bool comes_before(CellLevels a, CellLevels b) { return std::ranges::lexicographical_compare(a, b); }

// One stable pass of a radix sort, which moves the values along.
void sort_links_by(Links& links, std::size_t side, std::size_t cells, std::size_t block) {
  std::vector<std::size_t> starts(cells + 1);
  for (std::size_t link = 0; link < links.size(); ++link)
    ++starts[links.cells[2 * link + side] + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<std::uint32_t> sorted(links.cells.size());
  WideVector values(links.values.size());
  for (std::size_t link = 0; link < links.size(); ++link) {
    const std::size_t place = starts[links.cells[2 * link + side]]++;
    sorted[2 * place] = links.cells[2 * link];
    sorted[2 * place + 1] = links.cells[2 * link + 1];
    for (std::size_t at = 0; at < block; ++at)
      values[place * block + at] = links.values[link * block + at];
  }
  links.cells = std::move(sorted);
  links.values = std::move(values);
}

std::vector<std::uint32_t> every_combination(const Layout& layout, const Term& factors) {
  std::size_t count = 1;
  for (const std::size_t factor : factors) count *= layout.width_of(factor);
  std::vector<std::uint32_t> levels;
  for (std::size_t cell = 0; cell < count; ++cell) {
    for (std::size_t rest = cell; const std::size_t factor : factors) {
      levels.push_back(static_cast<std::uint32_t>(rest % layout.width_of(factor)));
      rest /= layout.width_of(factor);
    }
  }
  return levels;
}

std::vector<std::uint32_t> distinct_combinations(
    const std::vector<std::vector<std::uint32_t>>& lists, std::size_t factors) {
  std::vector<CellLevels> all;
  for (const auto& list : lists) {
    for (std::size_t at = 0; at < list.size(); at += factors) all.emplace_back(&list[at], factors);
  }
  std::ranges::sort(all, comes_before);
  std::vector<std::uint32_t> levels;
  for (std::size_t at = 0; at < all.size(); ++at) {
    if (at == 0 || comes_before(all[at - 1], all[at]))
      levels.insert(levels.end(), all[at].begin(), all[at].end());
  }
  return levels;
}

}  // namespace

void Links::compact(std::size_t first_cells, std::size_t second_cells) {
  if (cells.empty()) return;
  const std::size_t block = values.size() / size();
  sort_links_by(*this, 1, second_cells, block);
  sort_links_by(*this, 0, first_cells, block);
  std::size_t last = 0;
  for (std::size_t link = 1; link < size(); ++link) {
    const bool is_new =
        cells[2 * link] != cells[2 * last] || cells[2 * link + 1] != cells[2 * last + 1];
    last += is_new ? 1 : 0;
    cells[2 * last] = cells[2 * link];
    cells[2 * last + 1] = cells[2 * link + 1];
    for (std::size_t at = 0; at < block; ++at) {
      DoubleDouble& sum = values[last * block + at];
      sum = is_new ? values[link * block + at] : sum + values[link * block + at];
    }
  }
  cells.resize(2 * (last + 1));
  values.resize(block * (last + 1));
}

CategorySums::CategorySums(const Scheme& scheme) {
  for (const Grouping& grouping : scheme.groupings) {
    for (std::size_t earlier = 0; earlier < cells.size(); ++earlier)
      links.push_back({earlier, cells.size()});
    cells.emplace_back(scheme, grouping);
  }
}

CategorySums::CategorySums(const Scheme& scheme, const Layout& layout, std::span<const Part> parts)
    : CategorySums(scheme) {
  // For each grouping and part, where its cells go.
  std::vector targets(cells.size(), std::vector<std::vector<std::uint32_t>>(parts.size()));
  const auto add_cells = [&](std::size_t index) {
    const Grouping& grouping = scheme.groupings[index];
    Cells& all = cells[index];
    std::vector<std::vector<std::uint32_t>> levels;
    for (const Part& part : parts) {
      auto& list = levels.emplace_back(part.sums->cells[index].levels);
      for (std::size_t at = 0; at < list.size(); ++at)
        list[at] = part.levels[grouping.factors[at % all.factors]][list[at]];
    }
    all.levels = grouping.is_complete ? every_combination(layout, grouping.factors)
                                      : distinct_combinations(levels, all.factors);
    all.values.resize(all.size() * all.stride());
    for (std::size_t part = 0; part < parts.size(); ++part) {
      const Cells& some = parts[part].sums->cells[index];
      for (std::size_t cell = 0; cell < some.size(); ++cell) {
        const std::uint32_t target =
            find_cell(scheme, layout, index, {&levels[part][cell * all.factors], all.factors})
                .value();
        targets[index][part].push_back(target);
        for (std::size_t place = 0; place < all.inner; ++place)
          add_scaled(all.sums(target, place), 1, some.sums(cell, place), all.width);
      }
    }
  };
  const auto add_links = [&](std::size_t index) {
    Links& all = links[index];
    std::size_t count = 0;
    for (const Part& part : parts) count += part.sums->links[index].size();
    all.cells.reserve(2 * count);
    all.values.reserve(count * cells[all.first].inner * cells[all.second].inner);
    for (std::size_t part = 0; part < parts.size(); ++part) {
      const Links& some = parts[part].sums->links[index];
      for (std::size_t link = 0; link < some.size(); ++link) {
        all.cells.push_back(targets[all.first][part][some.cells[2 * link]]);
        all.cells.push_back(targets[all.second][part][some.cells[2 * link + 1]]);
      }
      all.values.insert(all.values.end(), some.values.begin(), some.values.end());
    }
    all.compact(cells[all.first].size(), cells[all.second].size());
    all.cells.shrink_to_fit();
    all.values.shrink_to_fit();
  };
  double operations = 0;
  for (const Part& part : parts) {
    for (const Links& some : part.sums->links) operations += 20 * static_cast<double>(some.size());
  }
  Workers::for_each(cells.size(), operations, add_cells);
  Workers::for_each(links.size(), operations, add_links);
}

std::optional<std::uint32_t> CategorySums::find_cell(const Scheme& scheme, const Layout& layout,
                                                     std::size_t grouping,
                                                     std::span<const std::uint32_t> levels) const {
  const Term& factors = scheme.groupings[grouping].factors;
  std::size_t cell = 0;
  if (scheme.groupings[grouping].is_complete) {
    for (std::size_t at = factors.size(); at-- > 0;)
      cell = cell * layout.width_of(factors[at]) + levels[at];
    return cell;
  }
  const Cells& all = cells[grouping];
  for (std::size_t end = all.size(); cell < end;) {
    const std::size_t middle = (cell + end) / 2;
    if (comes_before(all.levels_of(middle), levels)) {
      cell = middle + 1;
    } else {
      end = middle;
    }
  }
  if (cell == all.size() || comes_before(levels, all.levels_of(cell))) return std::nullopt;
  return cell;
}

WideMatrix CategorySums::cross(const Scheme& scheme, std::size_t grouping, std::size_t number,
                               std::span<const Site> sites) const {
  const Cells& own = cells[grouping];
  const std::size_t place = scheme.groupings[grouping].place_of(number);
  require_memory(3.0 * sizeof(DoubleDouble) * static_cast<double>(sites.size() * own.size()),
                 fmt::format("crossing {} terms with {} levels", sites.size(), own.size()));
  WideMatrix result(sites.size(), own.size());
  std::vector<std::size_t> plain;
  // For each grouping, cell and inner number, its row of the result.
  std::vector<std::vector<std::size_t>> rows(cells.size());
  for (std::size_t row = 0; row < sites.size(); ++row) {
    const auto& [column, other, cell] = sites[row];
    if (!other) {
      plain.push_back(row);
      continue;
    }
    rows[*other].resize(cells[*other].size() * cells[*other].inner, SIZE_MAX);
    rows[*other][cell * cells[*other].inner + scheme.groupings[*other].place_of(column)] = row;
  }
  for (std::size_t cell = 0; cell < own.size(); ++cell) {
    for (const std::size_t row : plain)
      result[row].set(cell, own.sums(cell, place)[sites[row].number]);
  }
  for (std::size_t other = 0; other < cells.size(); ++other) {
    if (rows[other].empty()) continue;
    for_each_link(grouping, other, scheme, [&](std::size_t cell, std::size_t linked, auto product) {
      for (std::size_t j = 0; j < cells[other].inner; ++j) {
        const std::size_t row = rows[other][linked * cells[other].inner + j];
        if (row != SIZE_MAX) result[row].set(cell, product(place, j));
      }
    });
  }
  return result;
}

}  // namespace suitei::regression::detail
