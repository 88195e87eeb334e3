#include "crf/train/batch/stochastic_start.h"

#include <cmath>
#include <numeric>

namespace suitei::crf {
namespace {

/// Rates are as nearly equal among the weights as stability allows. Equal rates never move along
/// the directions in which attributes cancel each other, which L-BFGS is slowest to undo.
class StochasticDescent {
 public:
  StochasticDescent(const FeatureSpace& space, const TrainOptions& options, Team& team)
      : team_(team),
        variables_(space.variables),
        rates_(space.variables),
        change_(space.variables),
        point_(space.variables) {
    // Of a token: how many gold features it has, and how many of them it shares with another.
    const auto tokens = static_cast<double>(space.corpus_size.tokens);
    double reach = 0;
    double overlap = 0;
    for (const double count : space.features.counts) {
      reach += count / tokens;
      overlap += count / tokens * count / tokens;
    }
    // One step must not overshoot at a token, nor the sum of a batch's steps at what they share.
    const double rate = std::min(2 / std::max(reach, 2.0), 0.025 / overlap);
    constexpr double stiffness = 20;
    space.for_each_feature(space.all_rows(), [&](std::size_t row, std::size_t k, std::size_t j) {
      if (space.leader[row] != row) return;
      const double twins = space.twins[row];
      const double count = space.features.counts[k];
      const double l2 = options.c2 / twins / space.unit(row) / space.unit(row);
      variables_[j] = {
          static_cast<float>(1 / (1 / (rate * twins) + stiffness * count / tokens + l2)),
          static_cast<float>(count), static_cast<float>(options.c1 / space.unit(row)),
          static_cast<float>(std::min(l2, 1e30))};
    });
  }

  [[nodiscard]] std::span<const float> point() const { return point_; }

  /// Returns the losses met plus the penalty.
  std::optional<double> pass(Likelihood& likelihood, float slowing, std::uint16_t seed) {
    for (std::size_t j = 0; j < rates_.size(); ++j) rates_[j] = slowing * variables_[j].rate;
    const std::optional<Descent> done = likelihood.descend(point_, {rates_, seed}, change_);
    if (!done) return std::nullopt;
    std::vector<double> penalties(team_.size());
    team_.run([&](int member) {
      penalties[member] = move(split_range(point_.size(), team_.size(), member, 64),
                               static_cast<float>(done->threads));
    });
    return std::accumulate(penalties.begin(), penalties.end(), done->loss);
  }

 private:
  struct Variable {
    float rate, count, l1, l2;
  };

  // The threads' moves add up for a rare feature. Each thread takes a frequent one all the way, so
  // those are averaged. The penalty then acts once, by a proximal step.
  double move(Range range, float threads) {
    constexpr float curvature_of_a_sighting = 0.03F;
    double penalty = 0;
    for (std::size_t j = range.begin; j < range.end; ++j) {
      const Variable variable = variables_[j];
      const float settling = curvature_of_a_sighting * rates_[j] * variable.count;
      const float share = (1 + settling / threads) / (1 + settling);
      const float rate = share * rates_[j];
      const float moved = point_[j] + share * change_[j];
      const float size =
          std::max(std::abs(moved) - rate * variable.l1, 0.0F) / (1 + 2 * rate * variable.l2);
      point_[j] = std::copysign(size, moved);
      penalty += (variable.l1 + variable.l2 * size) * size;
    }
    return penalty;
  }

  Team& team_;
  AlignedVector<Variable> variables_;
  AlignedVector<float> rates_, change_, point_;
};

}  // namespace

bool start_stochastically(const FeatureSpace& space, Likelihood& likelihood,
                          const TrainOptions& options, Team& team, std::span<double> x,
                          const std::function<bool(double, std::span<const float>)>& proceed) {
  StochasticDescent descent(space, options, team);
  std::vector<double> values;
  for (int pass = 0; pass < stochastic_passes; ++pass) {
    const float slowing = 1 - static_cast<float>(pass) / (stochastic_passes - 0.5F);
    const std::optional<double> value = descent.pass(likelihood, slowing, pass);
    if (!value || !std::isfinite(*value)) return false;
    values.push_back(*value);
    if (!proceed(*value, descent.point())) break;
  }
  if (values.back() > values.front()) return false;
  std::ranges::copy(descent.point(), x.begin());
  return true;
}

}  // namespace suitei::crf
