#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "io/bytes/spool.h"
#include "regression/statistics/accumulate.h"

namespace suitei::regression::detail {

/// A few hundred rows, column by column.
struct RowSlice {
  /// Counts the slices that one slot is given.
  std::size_t index;
  std::size_t count;
  /// The Scheme's numbers before the response.
  const double* numbers;
  const double* y;
  const double* precisions;
  const double* frequencies;
  const double* offsets;
  /// Each grouping's cells, and then the places among each pair of groupings' Links.
  const std::uint32_t* indices;

  [[nodiscard]] const double* number(std::size_t which) const { return numbers + which * count; }
  [[nodiscard]] std::span<const std::uint32_t> places(std::size_t which) const {
    return {indices + which * count, count};
  }
};

/// The rows of a fit, parsed and expanded once for all its passes. Those past a budget of memory
/// wait in a temporary file.
class ExpandedRows {
 public:
  /// `are_whole` is as for read_outcomes().
  ExpandedRows(SharedBasis basis, double budget_bytes, bool are_whole, const RunOptions& run);

  /// As a SliceObserver.
  void add(std::size_t slot, const Chunk& chunk, Expander& rows, const WideMatrix& numbers);
  /// Finds each row's cells among those of `totals`, which must include these rows.
  void finish(const Totals& totals);

  /// Each slot gets the same slices, in the same order, in every pass.
  void for_each(std::size_t slots,
                const std::function<void(std::size_t slot, const RowSlice&)>& visit) const;
  [[nodiscard]] std::size_t parts() const { return parts_.size(); }

 private:
  template <class Items>
  struct Stored {
    Items held;
    /// In the spool, if they are not held.
    std::optional<std::uint64_t> place;
  };

  /// Some megabytes of one slot's slices.
  struct Part {
    std::size_t slot = 0;
    std::vector<std::uint32_t> counts;
    Stored<AlignedVector<double>> values;
    /// Until finish(), each factor of each grouping, as that slot numbered its levels.
    Stored<std::vector<std::uint32_t>> indices;
  };

  struct Slot {
    std::vector<Part> parts;
    Levels levels;
  };

  template <class Items>
  void store(Stored<Items>& items);
  template <class Items>
  const Items& fetch(const Stored<Items>& items, Items& room) const;

  SharedBasis basis_;
  Scheme scheme_;
  double budget_bytes_;
  std::size_t part_size_;
  bool are_whole_;
  std::vector<Slot> slots_;
  std::vector<Part> parts_;
  std::size_t index_columns_ = 0;
  std::atomic<std::uint64_t> rows_ = 0;

  std::mutex mutex_;
  double held_bytes_ = 0;
  std::optional<io::Spool> spool_;
};

struct ReadRows {
  /// Of the response itself, with no weights but the formula's.
  std::shared_ptr<const Totals> totals;
  std::unique_ptr<ExpandedRows> rows;
};

/// One pass that keeps, for each basis, the rows that are complete for all. It leaves finish() to
/// the caller.
[[nodiscard]] std::vector<ReadRows> read_rows(std::span<const SharedBasis> bases, Source& source,
                                              bool are_whole, const RunOptions& run);

}  // namespace suitei::regression::detail
