#include "regression/statistics/category_tally.h"

#include <fmt/core.h>

#include <algorithm>

#include "linalg/kernels.h"

namespace suitei::regression::detail {
namespace {
constexpr std::uint32_t unmet = UINT32_MAX;
constexpr std::size_t few_links = 4096;
}  // namespace

CategoryTally::CategoryTally(const Scheme& scheme)
    : scheme_(scheme),
      sums_(scheme),
      link_limits_(sums_.links.size(), few_links),
      cells_(scheme.groupings.size()) {
  for (const Grouping& grouping : scheme.groupings) {
    numberings_.emplace_back().of_pair.resize(grouping.factors.size() - 1);
    weighted_.emplace_back(grouping.inner.size(), slice_rows);
  }
}

void CategoryTally::find_cells(std::size_t grouping, const Expander& rows) {
  const Term& factors = scheme_.groupings[grouping].factors;
  auto& [of_code, of_pair] = numberings_[grouping];
  Cells& cells = sums_.cells[grouping];
  auto count = static_cast<std::uint32_t>(cells.size());
  of_code.resize(of_pair.empty() ? rows.met_levels()[factors[0]].size() : 0, unmet);
  cells_[grouping].resize(rows.count());
  for (std::size_t row = 0; row < rows.count(); ++row) {
    auto cell = static_cast<std::uint32_t>(rows.code(factors[0], row));
    if (of_pair.empty()) cell = of_code[cell] = std::min(of_code[cell], count);
    for (std::size_t step = 0; step < of_pair.size(); ++step) {
      const std::uint64_t pair = std::uint64_t{cell} << 32U |
                                 static_cast<std::uint32_t>(rows.code(factors[step + 1], row));
      cell = of_pair[step].try_emplace(pair, of_pair[step].size()).first->second;
    }
    cells_[grouping][row] = cell;
    if (cell < count) continue;
    ++count;
    for (const std::size_t factor : factors) cells.levels.push_back(rows.code(factor, row));
  }
  const std::size_t needed = count * cells.stride();
  if (needed > cells.values.capacity() && needed > 1U << 22U) {
    require_memory(6.0 * sizeof(double) * static_cast<double>(needed),
                   fmt::format("the sums of {} levels", count),
                   "use fewer terms or categories, or --threads 1");
  }
  cells.values.resize(needed);
}

void CategoryTally::add(const Expander& rows, const WideMatrix& numbers,
                        const WideMatrix* weights) {
  if (cells_.empty()) return;
  const std::size_t count = rows.count();
  const std::size_t width = numbers.rows();
  rows_.resize(2 * width * count);
  for (std::size_t number = 0; number < width; ++number) {
    const ConstWideRun values = numbers[number];
    for (std::size_t row = 0; row < count; ++row) {
      rows_[2 * width * row + number] = values.high[row];
      rows_[2 * width * row + width + number] = values.low[row];
    }
  }
  for (std::size_t grouping = 0; grouping < cells_.size(); ++grouping) {
    find_cells(grouping, rows);
    Cells& cells = sums_.cells[grouping];
    for (std::size_t place = 0; place < cells.inner; ++place) {
      const ConstWideRun inner = numbers[scheme_.groupings[grouping].inner[place]];
      const WideRun scales = weighted_[grouping][place];
      std::copy_n(inner.high, count, scales.high);
      std::copy_n(inner.low, count, scales.low);
      if (weights != nullptr) multiply_each(scales, (*weights)[0], count);
      add_to_rows(cells.sums(0, place).high, cells.stride(), cells_[grouping], scales, rows_.data(),
                  width);
    }
  }
  for (std::size_t index = 0; index < sums_.links.size(); ++index) add_links(index, numbers, count);
}

// Appending and sorting now and then is quicker than a hash table too large for the cache.
void CategoryTally::add_links(std::size_t index, const WideMatrix& numbers, std::size_t count) {
  Links& links = sums_.links[index];
  const WideMatrix& left = weighted_[links.first];
  const std::vector<std::size_t>& right = scheme_.groupings[links.second].inner;
  const std::size_t block = left.rows() * right.size();
  const std::size_t before = links.size();
  links.cells.resize(2 * (before + count));
  links.values.resize(block * (before + count));
  for (std::size_t row = 0; row < count; ++row) {
    links.cells[2 * (before + row)] = cells_[links.first][row];
    links.cells[2 * (before + row) + 1] = cells_[links.second][row];
  }
  for (std::size_t at = 0; at < block; ++at) {
    const ConstWideRun a = left[at / right.size()];
    const std::size_t number = right[at % right.size()];
    for (std::size_t row = 0; row < count; ++row) {
      links.values[block * (before + row) + at] =
          number == scheme_.ones() ? a[row] : a[row] * numbers[number][row];
    }
  }
  if (links.size() < link_limits_[index]) return;
  links.compact(sums_.cells[links.first].size(), sums_.cells[links.second].size());
  // Where pairs seldom repeat, sorting often gains nothing.
  const bool is_futile = 2 * links.size() > before && links.size() < 1U << 20U;
  link_limits_[index] = std::max(few_links, (is_futile ? 16 : 3) * links.size());
}

}  // namespace suitei::regression::detail
