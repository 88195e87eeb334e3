#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "regression/data/expander.h"
#include "regression/data/plan.h"
#include "regression/statistics/totals.h"

namespace suitei::regression::detail {

/// The inputs of several bases, each once, so that one pass serves them all on the same rows.
class SharedInputs {
 public:
  explicit SharedInputs(std::span<const SharedBasis> bases);

  [[nodiscard]] const std::vector<Input>& inputs() const { return inputs_; }
  [[nodiscard]] const auto& positions(std::size_t basis) const { return positions_[basis]; }

  /// Whether a row lacks an input that only the other bases use.
  [[nodiscard]] bool lacks_other_input(std::size_t basis, const Chunk& chunk,
                                       std::size_t row) const;
  [[nodiscard]] bool has_other_inputs(std::size_t basis) const { return !others_[basis].empty(); }

 private:
  std::vector<Input> inputs_;
  std::vector<std::vector<std::optional<std::size_t>>> positions_;
  std::vector<std::vector<std::size_t>> others_;
};

/// Sees each slice of the rows that are summed for a basis, on the thread of its slot. `numbers`
/// are those of the Scheme. No slot is as high as choose_slots().
using SliceObserver = std::function<void(std::size_t basis, std::size_t slot, const Chunk& chunk,
                                         Expander& rows, const WideMatrix& numbers)>;

/// One pass that sums, for each basis, the rows that are complete for all of them.
[[nodiscard]] std::vector<Totals> accumulate(std::span<const SharedBasis> bases, Source& source,
                                             const RunOptions& run,
                                             const SliceObserver& observe = {});

}  // namespace suitei::regression::detail
