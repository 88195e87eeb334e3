#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "crf/scores/dense_rows.h"
#include "crf/scores/observations.h"

namespace suitei::crf {

inline constexpr double impossible = -std::numeric_limits<double>::infinity();

/// The scaled recurrences take transition scores up to this size; see Lattice::forward_scaled().
inline constexpr double moderate_score = 60;

/// A view of one weight for each feature: `scale` times `values`, or one posterior draw around
/// them.
struct Weights {
  const double* values = nullptr;
  double scale = 1;
  /// If not null, a quicker copy of some of `values`.
  const DenseRows* dense = nullptr;
  /// For a draw: as in ModelData, with `draw_codes` advanced to the draw's first code.
  const float* draw_scales = nullptr;
  const std::int8_t* draw_codes = nullptr;
  std::size_t draw_count = 0;

  [[nodiscard]] double operator[](std::size_t k) const {
    if (draw_count == 0) return scale * values[k];
    return values[k] + double{draw_scales[k]} * draw_codes[k * draw_count];
  }
};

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

/// Whether any attribute's row has a transition cell.
[[nodiscard]] bool has_edge_attributes(const FeatureRows& rows);

/// What the lattices of all sequences share for one weight vector. Threads may share it.
class Potentials {
 public:
  /// Transitions score 0 until set_weights(). `rows` and `bans`, if any, must outlive this.
  Potentials(const FeatureRows& rows, bool has_edge_attributes, const Bans* bans = nullptr);

  /// Costs one exponential for each plain transition feature. The weights must stay alive.
  void set_weights(const Weights& weights);

  [[nodiscard]] const FeatureRows& rows() const { return rows_; }
  [[nodiscard]] const Weights& weights() const { return weights_; }
  [[nodiscard]] bool has_edges() const { return has_edges_; }
  /// Null if nothing is banned.
  [[nodiscard]] const Bans* bans() const { return bans_; }
  [[nodiscard]] Labels all_labels() const { return all_labels_; }

  /// The plain transitions' scores at [previous * labels + label], and their exponentials. Both
  /// are padded, so that a vector may be loaded from any cell.
  [[nodiscard]] const std::vector<double>& scores() const { return scores_; }
  [[nodiscard]] const std::vector<double>& factors() const { return factors_; }
  /// Bounds on each row of scores().
  [[nodiscard]] const double* row_floors() const { return row_floors_.data(); }
  [[nodiscard]] const double* row_ceilings() const { return row_ceilings_.data(); }
  /// The largest magnitude of a plain transition's weight.
  [[nodiscard]] double largest_score() const { return largest_score_; }

  /// `position / labels`, by multiplication; exact while position * labels < 2^40.
  [[nodiscard]] std::uint32_t row_of(std::uint32_t position) const {
    return position * reciprocal_ >> 40U;
  }

 private:
  void apply_bans();

  FeatureRows rows_;
  Weights weights_;
  bool has_edges_;
  const Bans* bans_;
  std::uint64_t reciprocal_;
  std::vector<std::uint32_t> all_labels_;
  std::vector<double> scores_;
  std::vector<double> factors_;
  std::vector<double> row_floors_;
  std::vector<double> row_ceilings_;
  double largest_score_ = 0;
};

}  // namespace suitei::crf
