#pragma once

#include <optional>
#include <vector>

#include "lattice/exact/kernels.h"

namespace suitei::lattice {

/// What single steps of a sequence add to the plain transitions. A step is named by the token that
/// it leads into.
class StepChanges {
 public:
  virtual ~StepChanges() = default;

  /// How many changes the step has. Several may fall on one pair of labels.
  [[nodiscard]] virtual std::size_t count(std::size_t token) const = 0;
  /// Adds them to a block of from.size() x to.size() scores.
  virtual void add(std::size_t token, Labels from, Labels to, double* block) const = 0;
  /// Lists them, at previous * labels + label. Returns a bound on their sum at any position.
  virtual double list(std::size_t token, std::uint32_t* positions, double* scores) const = 0;
};

/// The transition scores of one sequence, a token at a time. A Block is valid until the next call.
class Steps {
 public:
  void load(const Transitions& transitions, const StepChanges* changes);

  [[nodiscard]] const StepChanges* changes() const { return changes_; }
  [[nodiscard]] bool is_plain(std::size_t token) const {
    return changes_ == nullptr || changes_->count(token) == 0;
  }

  /// The scores from the labels `from` at the token before to the labels `to` at `token`.
  [[nodiscard]] Block scores(std::size_t token, Labels from, Labels to);
  /// Their exponentials; none if a score is larger than `moderate_score`.
  [[nodiscard]] std::optional<Block> factors(std::size_t token, Labels from, Labels to);

 private:
  [[nodiscard]] Block select(const std::vector<double>& matrix, Labels from, Labels to);
  [[nodiscard]] std::optional<Block> patch_factors(std::size_t token);

  const Transitions* plain_ = nullptr;
  const StepChanges* changes_ = nullptr;
  std::vector<double> block_;

  /// Empty, or the plain factors except at `patched_cells_`.
  std::vector<double> patched_;
  std::vector<std::uint32_t> patched_cells_;
  std::vector<double> patches_;
};

}  // namespace suitei::lattice
