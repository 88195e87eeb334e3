#include "optimize/sampler.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "optimize/langevin_chain.h"

namespace suitei::optimize {
namespace {

double mean_of(std::span<const double> values) {
  return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

double split_r_hat(std::span<const double> trace) {
  const std::size_t half = trace.size() / 2;
  const auto count = static_cast<double>(half);
  double within = 0;
  for (const auto part : {trace.first(half), trace.last(half)}) {
    const double mean = mean_of(part);
    for (const double value : part) within += (value - mean) * (value - mean) / (2 * (count - 1));
  }
  const double gap = mean_of(trace.first(half)) - mean_of(trace.last(half));
  return within > 0 ? std::sqrt((count - 1) / count + gap * gap / 2 / within) : 1;
}

/// The course of the objective and of evenly spaced variables.
class Traces {
 public:
  explicit Traces(std::size_t variables) : variables_(std::min<std::size_t>(variables, 200)) {}

  void record(const LangevinChain& chain) {
    values_.push_back(chain.value());
    for (std::size_t i = 0; i < variables_.size(); ++i) {
      variables_[i].push_back(chain.x()[i * chain.x().size() / variables_.size()]);
    }
  }

  /// Among many short traces some look bad by chance, so the worst tenth is left out.
  [[nodiscard]] Mixing mixing() const {
    std::vector<double> r_hats;
    std::vector<double> sizes;
    for (const std::vector<double>& trace : variables_) {
      const Mixing mixing = measure_mixing(trace);
      r_hats.push_back(mixing.r_hat);
      sizes.push_back(mixing.effective_size);
    }
    std::ranges::sort(r_hats, std::greater{});
    std::ranges::sort(sizes);
    const Mixing of_value = measure_mixing(values_);
    const std::size_t tenth = variables_.size() / 10;
    return {std::max(of_value.r_hat, r_hats[tenth]),
            std::min(of_value.effective_size, sizes[tenth])};
  }

 private:
  std::vector<double> values_;
  std::vector<std::vector<double>> variables_;
};

void keep_draw(std::span<const float> x, std::size_t stride, Team& team, Sample& sample) {
  team.run([&](int member) {
    for (auto [i, end] = split_range(x.size(), team.size(), member); i < end; ++i) {
      sample.draws[i * stride + sample.draw_count] = x[i];
    }
  });
  ++sample.draw_count;
}

}  // namespace

// Autocorrelations are summed in pairs while those stay positive and fall (Geyer 1992).
Mixing measure_mixing(std::span<const double> trace) {
  if (trace.size() < 4) return {1, 1};
  const auto count = static_cast<double>(trace.size());
  const double mean = mean_of(trace);
  std::vector<double> centred(trace.begin(), trace.end());
  for (double& value : centred) value -= mean;
  const auto covariance = [&](std::ptrdiff_t lag) {
    return std::transform_reduce(centred.begin() + lag, centred.end(), centred.begin(), 0.0);
  };
  const double variance = covariance(0);
  if (!(variance > 0)) return {1, count};
  double time = -1;
  double pair = 2;
  for (std::ptrdiff_t lag = 0; lag + 1 < std::ssize(trace); lag += 2) {
    pair = std::min(pair, (covariance(lag) + covariance(lag + 1)) / variance);
    if (pair <= 0) break;
    time += 2 * pair;
  }
  return {split_r_hat(trace), count / std::max(time, 1.0)};
}

Sample sample(const Objective<float>& objective, const Coordinates& coordinates,
              std::span<const double> mode, const SamplerPlan& plan, Team& team,
              const std::function<bool(const SamplerState&)>& proceed) {
  LangevinChain chain(objective, coordinates, mode, plan.seed, team);
  Sample result;
  const auto advance = [&] {
    chain.advance();
    return proceed({++result.steps, chain.value(), chain.step_size()});
  };

  constexpr int windows = 5;
  const int warm_up = plan.steps / 6;
  for (int window = 1; window <= windows; ++window) {
    while (result.steps < std::int64_t{warm_up} * window / windows) {
      if (!advance()) return result;
    }
    chain.adapt(window == windows);
  }

  const std::int64_t length = plan.steps - warm_up;
  const std::int64_t trace_interval = 1 + length / 4000;
  Traces traces(mode.size());
  result.draws.resize(mode.size() * plan.draws);
  bool goes_on = true;
  for (std::int64_t step = 1; step <= length && goes_on; ++step) {
    goes_on = advance();
    if (step % trace_interval == 0) traces.record(chain);
    if (step * plan.draws / length > static_cast<std::int64_t>(result.draw_count)) {
      keep_draw(chain.x(), plan.draws, team, result);
      chain.set_checkpoint();
    }
  }
  result.mean = chain.mean();
  result.step_size = chain.step_size();
  result.divergences = chain.divergences();
  result.mixing = traces.mixing();
  return result;
}

}  // namespace suitei::optimize
