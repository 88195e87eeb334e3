#include "regression/solvers/sparse/sparse_posterior.h"

#include <algorithm>
#include <optional>

#include "linalg/kernels.h"
#include "linalg/workers.h"
#include "suitei/error.h"

namespace suitei::regression::detail {
namespace {

System::Solution solve_or_refuse(const System& system, const Variances& variances) {
  if (system.suits(variances)) {
    System::Solution solution = system.solve(variances);
    if (solution.factor.is_valid()) return solution;
  }
  throw InputError("the terms' scales do not suit their sums");
}

}  // namespace

double evaluate(const Functional& x, std::span<const double> weights) {
  double sum = 0;
  for (const auto& [index, value] : x) sum += index < weights.size() ? value * weights[index] : 0;
  return sum;
}

ScaleMixture::ScaleMixture(std::unique_ptr<const System> system, Scales scales)
    : system_(std::move(system)), scales_(std::move(scales)), mean_(system_->columns()) {
  const std::size_t count = scales_.parts.size();
  require_memory(static_cast<double>(count) * system_->plan().bytes(),
                 "the posterior of the effects");
  std::vector<std::optional<Part>> parts(count);
  Matrix means(count, mean_.size());
  Workers::for_each(count, static_cast<double>(count) * system_->plan().operations(),
                    [&](std::size_t index) {
                      const Scales::Part& prior = scales_.parts[index];
                      System::Solution solution = solve_or_refuse(*system_, prior.for_means);
                      std::ranges::copy(solution.factor.solution(), means[index]);
                      if (prior.for_spreads != prior.for_means)
                        solution.factor = solve_or_refuse(*system_, prior.for_spreads).factor;
                      solution.factor.invert();
                      parts[index] = {std::move(solution.factor), solution.squares};
                    });
  for (std::size_t index = 0; index < count; ++index) {
    add_scaled(mean_.data(), scales_.parts[index].share, means[index], mean_.size());
    parts_.push_back(std::move(*parts[index]));
  }
  for (std::size_t index = 0; index < count; ++index)
    add_scaled(means[index], -1, mean_.data(), mean_.size());
  offsets_ = means.transposed();
  const std::vector<ScaledBlock>& blocks = system_->equations().blocks;
  for (std::size_t block = 0; block < blocks.size(); ++block) {
    for (std::size_t place = 0; place < blocks[block].width; ++place)
      fresh_.emplace_back(block, place);
  }
}

std::uint32_t ScaleMixture::fresh(std::size_t columns, std::span<const ScaledBlock> blocks,
                                  std::size_t block) {
  for (const ScaledBlock& earlier : blocks.first(block)) columns += earlier.width;
  return static_cast<std::uint32_t>(columns);
}

double ScaleMixture::mean(const Functional& x) const { return evaluate(x, mean_); }

double ScaleMixture::fresh_variance(std::size_t part, std::span<const Entry> x) const {
  double sum = 0;
  for (const Entry& a : x) {
    const auto [block, i] = fresh_[a.index - mean_.size()];
    const double* const covariances =
        &scales_.parts[part]
             .for_spreads[system_->start_of(block) + i * system_->equations().blocks[block].width];
    for (const Entry& b : x) {
      const auto [other, j] = fresh_[b.index - mean_.size()];
      if (other == block) sum += a.value * covariances[j] * b.value;
    }
  }
  return sum;
}

void ScaleMixture::project(std::span<const Functional> functions, Matrix& offsets,
                           Matrix& leverages) const {
  offsets = leverages = Matrix(functions.size(), size());
  SparseCholesky::Scratch scratch;
  Functional known;
  Functional unseen;
  for (std::size_t index = 0; index < functions.size(); ++index) {
    known.clear();
    unseen.clear();
    for (const Entry& entry : functions[index])
      (entry.index < mean_.size() ? known : unseen).push_back(entry);
    if (size() > 1) {
      for (const auto& [weight, value] : known)
        add_scaled(offsets[index], value, offsets_[weight], size());
    }
    for (std::size_t part = 0; part < size(); ++part) {
      leverages[index][part] =
          parts_[part].factor.inverse_form(known, scratch) + fresh_variance(part, unseen);
    }
  }
}

std::vector<double> ScaleMixture::draw_errors(std::size_t part, double noise_sd,
                                              Random& random) const {
  std::vector<double> noise(mean_.size());
  for (double& value : noise) value = noise_sd * random.normal();
  std::vector<double> weights = parts_[part].factor.colour(std::move(noise));
  for (std::size_t index = 0; index < weights.size(); ++index)
    weights[index] += offsets_[index][part];
  return weights;
}

}  // namespace suitei::regression::detail
