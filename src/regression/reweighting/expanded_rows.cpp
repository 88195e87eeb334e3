#include "regression/reweighting/expanded_rows.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <numeric>
#include <utility>

#include "linalg/workers.h"
#include "regression/reweighting/outcomes.h"
#include "suitei/error.h"

namespace suitei::regression::detail {
namespace {

// A file's rows take no more memory than this, however many they are.
constexpr double file_budget_bytes = 80e6;

// After the numbers: y, the precision, the frequency and the offset.
constexpr std::size_t outcome_columns = 4;

// Finds a pair of cells among links that are sorted by both.
class LinkFinder {
 public:
  LinkFinder(const Links& links, std::size_t first_cells) : starts_(first_cells + 1) {
    for (std::size_t link = 0; link < links.size(); ++link) {
      ++starts_[links.cells[2 * link] + 1];
      seconds_.push_back(links.cells[2 * link + 1]);
    }
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  }

  [[nodiscard]] std::uint32_t operator()(std::uint32_t first, std::uint32_t second) const {
    std::uint32_t found = starts_[first];
    std::uint32_t count = starts_[first + 1] - found;
    // Bisection with no branch on the data, so that the searches of several rows overlap.
    for (; count > 1; count -= count / 2)
      found += static_cast<std::uint32_t>(seconds_[found + count / 2] <= second) * (count / 2);
    if (count == 0 || seconds_[found] != second)
      throw InputError("the rows changed while they were being fitted");
    return found;
  }

 private:
  std::vector<std::uint32_t> starts_;
  std::vector<std::uint32_t> seconds_;
};

}  // namespace

ExpandedRows::ExpandedRows(SharedBasis basis, double budget_bytes, bool are_whole,
                           const RunOptions& run)
    : basis_(std::move(basis)),
      scheme_(basis_),
      budget_bytes_(budget_bytes),
      are_whole_(are_whole),
      slots_(choose_slots(run)) {
  // Each slot has an open part beside the budget. Large ones get huge pages.
  const double bytes = std::min(budget_bytes / 8 / static_cast<double>(slots_.size()), 0x1p23);
  part_size_ = std::max(static_cast<std::size_t>(bytes) / sizeof(double),
                        slice_rows * (scheme_.numbers.response_start() + outcome_columns));
}

template <class Items>
void ExpandedRows::store(Stored<Items>& items) {
  const auto bytes = static_cast<double>(items.held.size() * sizeof(typename Items::value_type));
  std::unique_lock lock(mutex_);
  if (!items.place && held_bytes_ + bytes <= budget_bytes_) {
    held_bytes_ += bytes;
    return;
  }
  io::Spool& spool = spool_ ? *spool_ : spool_.emplace();
  lock.unlock();
  items.place = spool.write(items.held);
  items.held = Items();
}

template <class Items>
const Items& ExpandedRows::fetch(const Stored<Items>& items, Items& room) const {
  if (!items.place || !spool_) return items.held;
  spool_->read(*items.place, room);
  return room;
}

void ExpandedRows::add(std::size_t slot, const Chunk& chunk, Expander& rows,
                       const WideMatrix& numbers) {
  auto& [parts, levels] = slots_[slot];
  levels.resize(rows.met_levels().size());
  for (std::size_t variable = 0; const std::vector<std::string>& met : rows.met_levels()) {
    std::vector<std::string>& known = levels[variable++];
    known.insert(known.end(), met.begin() + std::ssize(known), met.end());
  }
  const std::size_t count = rows.count();
  const std::size_t width = scheme_.numbers.response_start();
  if (parts.empty() ||
      parts.back().values.held.size() + count * (width + outcome_columns) > part_size_) {
    if (!parts.empty()) {
      store(parts.back().values);
      store(parts.back().indices);
    }
    parts.emplace_back().slot = slot;
    // A short first slice is most often the only one.
    if (count == slice_rows || parts.size() > 1) parts.back().values.held.reserve(part_size_);
  }
  Part& part = parts.back();
  part.counts.push_back(static_cast<std::uint32_t>(count));
  rows_ += count;

  AlignedVector<double>& values = part.values.held;
  const std::size_t start = values.size();
  values.resize(start + count * (width + outcome_columns));
  double* next = &values[start];
  for (std::size_t number = 0; number < width; ++number)
    next = std::copy_n(numbers.high[number], count, next);
  const std::vector<Outcome> outcomes = read_outcomes(*basis_, chunk, rows, are_whole_);
  next = std::ranges::transform(outcomes, next, &Outcome::y).out;
  next = std::ranges::transform(outcomes, next, &Outcome::precision).out;
  next = basis_->frequency_input ? std::copy_n(rows.inputs()[*basis_->frequency_input], count, next)
                                 : std::fill_n(next, count, 1.0);
  if (basis_->offset) std::copy_n(rows.offset().high, count, next);
  for (std::size_t row = 0; basis_->offset && row < count; ++row) {
    if (std::isfinite(next[row])) continue;
    chunk.refuse(rows.chunk_row(row), "the offset is infinite or undefined",
                 "correct the row, or mark the value as missing");
  }
  for (const Grouping& grouping : scheme_.groupings) {
    for (const std::size_t factor : grouping.factors) {
      for (std::size_t row = 0; row < count; ++row)
        part.indices.held.push_back(rows.code(factor, row));
    }
  }
}

void ExpandedRows::finish(const Totals& totals) {
  const CategorySums& sums = totals.categories;
  index_columns_ = sums.cells.size() + sums.links.size();
  std::vector<LinkFinder> finders;
  for (const Links& links : sums.links) finders.emplace_back(links, sums.cells[links.first].size());
  // For each slot and variable, the layout's index of each level that the slot met.
  std::vector<std::vector<std::vector<std::uint32_t>>> levels(slots_.size());
  const double operations = 100 * static_cast<double>(rows_ * index_columns_);
  Workers::for_each(slots_.size(), operations, [&](std::size_t slot) {
    for (const std::vector<std::string>& names : slots_[slot].levels) {
      auto& places = levels[slot].emplace_back();
      for (const std::string& name : names)
        places.push_back(totals.layout.find_level(levels[slot].size() - 1, name).value_or(0));
    }
  });
  for (Slot& slot : std::exchange(slots_, {}))
    std::ranges::move(slot.parts, std::back_inserter(parts_));

  Workers::for_each(index_columns_ > 0 ? parts_.size() : 0, operations, [&](std::size_t index) {
    Part& part = parts_[index];
    std::vector<std::uint32_t> room;
    const std::uint32_t* codes = fetch(part.indices, room).data();
    std::vector<std::uint32_t> found;
    found.reserve(index_columns_ * std::reduce(part.counts.begin(), part.counts.end(), 0U));
    std::vector<std::uint32_t> own;
    for (const std::size_t count : part.counts) {
      const std::size_t first = found.size();
      for (std::size_t grouping = 0; grouping < sums.cells.size(); ++grouping) {
        const Term& factors = scheme_.groupings[grouping].factors;
        own.resize(factors.size());
        for (std::size_t row = 0; row < count; ++row) {
          for (std::size_t at = 0; at < own.size(); ++at)
            own[at] = levels[part.slot][factors[at]][codes[at * count + row]];
          found.push_back(own.size() == 1
                              ? own[0]
                              : sums.find_cell(scheme_, totals.layout, grouping, own).value_or(0));
        }
        codes += own.size() * count;
      }
      for (std::size_t pair = 0; pair < finders.size(); ++pair) {
        for (std::size_t row = first; row < first + count; ++row) {
          found.push_back(finders[pair](found[row + sums.links[pair].first * count],
                                        found[row + sums.links[pair].second * count]));
        }
      }
    }
    {
      const std::scoped_lock lock(mutex_);
      held_bytes_ -= static_cast<double>(part.indices.held.size() * sizeof(std::uint32_t));
    }
    part.indices.held = std::move(found);
    store(part.indices);
  });
}

void ExpandedRows::for_each(std::size_t slots,
                            const std::function<void(std::size_t, const RowSlice&)>& visit) const {
  const std::size_t width = scheme_.numbers.response_start();
  Workers::for_each(slots, 100 * static_cast<double>(rows_), [&](std::size_t slot) {
    AlignedVector<double> value_room;
    std::vector<std::uint32_t> index_room;
    std::size_t index = 0;
    for (std::size_t at = slot; at < parts_.size(); at += slots) {
      const double* values = fetch(parts_[at].values, value_room).data();
      const std::uint32_t* indices = fetch(parts_[at].indices, index_room).data();
      for (const std::size_t count : parts_[at].counts) {
        const double* const y = values + width * count;
        visit(slot, {index++, count, values, y, y + count, y + 2 * count, y + 3 * count, indices});
        values += (width + outcome_columns) * count;
        indices += index_columns_ * count;
      }
      Workers::poll();
    }
  });
}

std::vector<ReadRows> read_rows(std::span<const SharedBasis> bases, Source& source, bool are_whole,
                                const RunOptions& run) {
  // A table is in memory already, so a copy of it costs what its owner expects.
  const double budget = source.reader() != nullptr ? file_budget_bytes : memory_limit() / 4;
  std::vector<ReadRows> all;
  for (const SharedBasis& basis : bases) {
    all.push_back(
        {nullptr, std::make_unique<ExpandedRows>(basis, budget / static_cast<double>(bases.size()),
                                                 are_whole, run)});
  }
  std::vector<Totals> sums = accumulate(
      bases, source, run,
      [&](std::size_t basis, std::size_t slot, const Chunk& chunk, Expander& rows,
          const WideMatrix& numbers) { all[basis].rows->add(slot, chunk, rows, numbers); });
  for (std::size_t basis = 0; basis < all.size(); ++basis)
    all[basis].totals = std::make_shared<const Totals>(std::move(sums[basis]));
  return all;
}

}  // namespace suitei::regression::detail
