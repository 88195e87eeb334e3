#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

namespace suitei::lattice {

inline constexpr double impossible = -std::numeric_limits<double>::infinity();

/// The scaled recurrences take transition scores up to this size; see Lattice::forward_scaled().
inline constexpr double moderate_score = 60;

/// Ascending label ids. A label's index in the list is its slot.
using Labels = std::span<const std::uint32_t>;

/// The slot of `label`, or labels.size() if it is absent.
[[nodiscard]] inline std::size_t slot_of(Labels labels, std::size_t label) {
  if (label < labels.size() && labels[label] == label) return label;
  const auto found = std::ranges::lower_bound(labels, label);
  return found != labels.end() && *found == label ? found - labels.begin() : labels.size();
}

/// What no path may do. All three are empty if there is no ban.
struct Bans {
  /// Each is previous * labels + label.
  std::vector<std::uint32_t> transitions;
  std::vector<std::uint32_t> first_labels;
  std::vector<std::uint32_t> last_labels;

  [[nodiscard]] bool empty() const {
    return transitions.empty() && first_labels.empty() && last_labels.empty();
  }
};

/// The scores of adjacent labels, the same at every token. Threads may share it.
class Transitions {
 public:
  /// All score 0 until set(). `bans`, if any, must outlive this.
  explicit Transitions(std::size_t labels, const Bans* bans = nullptr);

  /// Gives position cells[k] - first_cell the score `score_of(k)`, for one exponential each.
  /// Every call must name the same cells.
  template <class ScoreOf>
  void set(std::span<const std::uint32_t> cells, std::uint32_t first_cell, ScoreOf score_of) {
    largest_score_ = 0;
    std::ranges::fill(row_floors_, 0);
    std::ranges::fill(row_ceilings_, 0);
    for (std::size_t k = 0; k < cells.size(); ++k) set_cell(cells[k] - first_cell, score_of(k));
    apply_bans();
  }

  [[nodiscard]] std::size_t labels() const { return all_labels_.size(); }
  [[nodiscard]] bool is_full(Labels from, Labels to) const {
    return from.size() == labels() && to.size() == labels();
  }
  /// Null if nothing is banned.
  [[nodiscard]] const Bans* bans() const { return bans_; }
  [[nodiscard]] Labels all_labels() const { return all_labels_; }

  /// The scores at [previous * labels + label], and their exponentials. Both
  /// are padded, so that a vector may be loaded from any cell.
  [[nodiscard]] const std::vector<double>& scores() const { return scores_; }
  [[nodiscard]] const std::vector<double>& factors() const { return factors_; }
  /// Bounds on each row of scores().
  [[nodiscard]] const double* row_floors() const { return row_floors_.data(); }
  [[nodiscard]] const double* row_ceilings() const { return row_ceilings_.data(); }
  /// The largest magnitude of a score that was set.
  [[nodiscard]] double largest_score() const { return largest_score_; }

  /// `position / labels`, by multiplication; exact while position * labels < 2^40.
  [[nodiscard]] std::uint32_t row_of(std::uint32_t position) const {
    return position * reciprocal_ >> 40U;
  }

 private:
  void set_cell(std::uint32_t position, double score) {
    const std::uint32_t row = row_of(position);
    scores_[position] = score;
    factors_[position] = std::exp(std::min(score, moderate_score));
    row_floors_[row] = std::min(row_floors_[row], score);
    row_ceilings_[row] = std::max(row_ceilings_[row], score);
    largest_score_ = std::max(largest_score_, std::abs(score));
  }
  void apply_bans();

  const Bans* bans_;
  std::uint64_t reciprocal_;
  std::vector<std::uint32_t> all_labels_;
  std::vector<double> scores_;
  std::vector<double> factors_;
  std::vector<double> row_floors_;
  std::vector<double> row_ceilings_;
  double largest_score_ = 0;
};

}  // namespace suitei::lattice
