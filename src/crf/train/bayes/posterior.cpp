#include "crf/train/bayes/posterior.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/random.h"
#include "crf/train/objective/weights_model.h"
#include "optimize/langevin_pass.h"

namespace suitei::crf {
namespace {

/// A small corpus gets a longer chain, since it takes no time.
int planned_steps(const FeatureSpace& space, const TrainOptions& options) {
  if (options.sampler_steps > 0) return options.sampler_steps;
  const double labels = space.rows().labels;
  const double work = static_cast<double>(space.corpus_size.tokens) * (100 + labels * labels) +
                      10 * static_cast<double>(space.variables);
  return std::max(10 * options.draws, static_cast<int>(std::clamp(2e9 / work, 1500.0, 20'000.0)));
}

/// Each occurrence of a feature adds p (1 - p) to its second derivative; this guesses a tenth.
optimize::Coordinates sampler_coordinates(const FeatureSpace& space, double c2) {
  optimize::Coordinates coordinates = make_coordinates(space, 0, c2);
  space.for_each_feature(space.all_rows(), [&](std::size_t, std::size_t k, std::size_t variable) {
    optimize::Coordinate& coordinate = coordinates[variable];
    const double count = std::clamp<double>(space.features.counts[k], 0.1, 1e30);
    coordinate.scale = 1 / std::sqrt(2 * coordinate.l2 + 0.1 * count);
  });
  return coordinates;
}

/// The likelihood for the sampler. A weak prior lets transitions spread past the float32 kernel's
/// range; the float64 kernel then takes over for a while, as it is far quicker than the fallback.
class WideningLikelihood {
 public:
  explicit WideningLikelihood(Likelihood& likelihood) : likelihood_(&likelihood) {}

  double operator()(std::span<const float> x, std::span<float> gradient) {
    if (wide_calls_left_ == 0) {
      const double value = likelihood_->evaluate(x, gradient);
      patience_ = likelihood_->was_out_of_range() ? 2 * patience_ + 1 : patience_ * 7 / 8;
      if (likelihood_->was_out_of_range()) wide_calls_left_ = patience_;
      return value;
    }
    --wide_calls_left_;
    x_.assign(x.begin(), x.end());
    gradient_.resize(x.size());
    const double value = likelihood_->evaluate(x_, gradient_);
    std::ranges::transform(gradient_, gradient.begin(),
                           [](double g) { return static_cast<float>(g); });
    return value;
  }

 private:
  Likelihood* likelihood_;
  /// Doubles with each failure in float32, and fades with each success.
  std::size_t patience_ = 0;
  std::size_t wide_calls_left_ = 0;
  std::vector<double> x_;
  std::vector<double> gradient_;
};

/// Turns draws of variables into draws of weights, a byte each.
///
/// The data sees only the sum of twins' weights. Given the sum s of n of them, the prior makes the
/// first N(s / n, (1 - 1 / n) variance); the others then share what it leaves.
class DrawEncoder {
 public:
  DrawEncoder(const FeatureSpace& space, const TrainOptions& options, std::span<const double> means,
              optimize::Sample& sample)
      : scales(means.size()),
        codes(means.size() * sample.draw_count),
        space_(space),
        options_(options),
        means_(means),
        sample_(sample),
        twins_left_(space.twins.begin(), space.twins.end()) {}

  /// Twins must come in order and on one thread. `offsets` is scratch.
  void encode_row(std::size_t row, std::vector<float>& offsets) {
    offsets.resize(round_up(sample_.draw_count, optimize::normal_group));
    const double twins = twins_left_[space_.leader[row]]--;
    const double spread = std::sqrt((1 - 1 / twins) / (2 * *options_.c2));
    const double share = 1 / (twins * space_.unit(row));
    space_.for_each_feature({row, row + 1}, [&](std::size_t, std::size_t k, std::size_t variable) {
      const auto sums =
          std::span(sample_.draws).subspan(variable * options_.draws, sample_.draw_count);
      if (spread > 0) optimize::fill_normal(Random(options_.seed, 1 + k).bits(), offsets);
      for (std::size_t d = 0; d < sums.size(); ++d) {
        offsets[d] = static_cast<float>(sums[d] * share + spread * offsets[d] - means_[k]);
      }
      const auto row_codes = std::span(codes).subspan(k * sums.size(), sums.size());
      scales[k] = quantise(std::span(offsets).first(sums.size()), row_codes);
      for (std::size_t d = 0; d < sums.size() && twins > 1; ++d) {
        sums[d] -= static_cast<float>((means_[k] + scales[k] * row_codes[d]) * space_.unit(row));
      }
    });
  }

  AlignedVector<float> scales;
  AlignedVector<std::int8_t> codes;

 private:
  static float quantise(std::span<const float> offsets, std::span<std::int8_t> out) {
    float largest = 127 * std::numeric_limits<float>::min();
    for (const float offset : offsets) largest = std::max(largest, std::abs(offset));
    const float inverse = 127 / largest;
    for (std::size_t d = 0; d < out.size(); ++d) {
      out[d] = static_cast<std::int8_t>(offsets[d] * inverse + std::copysign(0.5F, offsets[d]));
    }
    return largest / 127;
  }

  const FeatureSpace& space_;
  const TrainOptions& options_;
  std::span<const double> means_;
  optimize::Sample& sample_;
  /// By leader.
  std::vector<std::uint32_t> twins_left_;
};

}  // namespace

std::optional<optimize::Sample> sample_posterior(const FeatureSpace& space, Likelihood& likelihood,
                                                 const TrainOptions& options, Team& team,
                                                 Monitor& monitor, std::span<const double> mode) {
  if (monitor.stop_reason() || space.variables == 0) return std::nullopt;
  const optimize::SamplerPlan plan{planned_steps(space, options), options.draws, options.seed};
  const int report_interval = std::max(1, plan.steps / 1000);
  optimize::Sample sample =
      optimize::sample(WideningLikelihood(likelihood), sampler_coordinates(space, *options.c2),
                       mode, plan, team, [&](const optimize::SamplerState& state) {
                         if (state.step % report_interval != 0) return true;
                         Progress progress;
                         progress.stage = "sample";
                         progress.iteration = state.step;
                         progress.objective = state.value;
                         progress.active_features = space.features.cells.size();
                         progress.evaluations = report_interval;
                         progress.step = state.step_size;
                         return monitor.observe(progress, nullptr);
                       });
  if (sample.draw_count < 2) return std::nullopt;
  return sample;
}

ModelData posterior_model(const Vocabulary& vocabulary, const FeatureSpace& space,
                          const TrainOptions& options, optimize::Sample& sample) {
  Team team(options.threads);
  std::vector<double> means = space.to_weights<double>(sample.mean);
  // A model leaves out weights of 0, and these have draws all the same.
  std::ranges::replace(means, 0.0, std::numeric_limits<double>::min());
  DrawEncoder encoder(space, options, means, sample);
  team.run([&](int member) {
    constexpr std::uint32_t rows_at_once = 64;
    std::vector<float> scratch;
    for (std::size_t row = 0; row < space.leader.size(); ++row) {
      if (static_cast<int>(space.leader[row] / rows_at_once) % team.size() != member) continue;
      encoder.encode_row(row, scratch);
    }
  });
  sample.draws = {};
  ModelData model = copy_as_model(vocabulary, space.rows(), means);
  model.draw_count = sample.draw_count;
  model.draw_scales = model.keep(std::move(encoder.scales));
  model.draw_codes = model.keep(std::move(encoder.codes));
  model.metadata["seed"] = std::to_string(options.seed);
  model.metadata["sampler_steps"] = std::to_string(sample.steps);
  model.metadata["r_hat"] = fmt::format("{:.3f}", sample.mixing.r_hat);
  return model;
}

void report_mixing(const optimize::Sample& sample, TrainResult& result) {
  const auto [r_hat, effective_size] = sample.mixing;
  const auto draws = static_cast<double>(sample.draw_count);
  result.sampler = {sample.steps, sample.step_size, r_hat, std::min(effective_size, draws)};
  if (r_hat > 1.2 || effective_size < 8) {
    result.warnings.push_back(warning::poor_mixing(fmt::format(
        "the sampler mixed poorly in {} steps (R-hat {:.2f}, {:.0f} effective draws), so "
        "uncertainty may be understated; give it more steps, or raise c2",
        sample.steps, r_hat, result.sampler->effective_draws)));
  }
  if (sample.divergences > 0) {
    result.warnings.push_back(warning::sampler_diverged(
        fmt::format("the sampler diverged at {} of its steps and went on with shorter "
                    "ones, so the draws may "
                    "be biased; give it more steps, or raise c2",
                    sample.divergences)));
  }
}

}  // namespace suitei::crf
