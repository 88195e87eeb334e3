#pragma once

#include <memory>
#include <vector>

#include "crf/scores/potentials.h"
#include "lattice/exact/lattice.h"
#include "lattice/exact/steps.h"

namespace suitei::crf {

using lattice::Lattice;

/// The transition features of one sequence's attributes.
class Edges final : public lattice::StepChanges {
 public:
  void load(const Potentials& potentials, const Observations& input) {
    potentials_ = &potentials;
    const FeatureRows& rows = potentials.rows();
    runs_.clear();
    starts_.assign(2, 0);
    for (std::size_t t = 1; t < input.size(); ++t) {
      for (auto [i, end] = input.occurrences_of(t); i < end; ++i) {
        const Range row = edge_features(rows, input.attributes[i]);
        if (row.size() > 0) runs_.push_back({row, input.value(i)});
      }
      starts_.push_back(runs_.size());
    }
  }

  /// As Potentials::visit_row(), for each attribute of the token.
  template <class Visit>
  void visit(std::size_t token, Labels from, Labels to, Visit visit) const {
    for (const Run& run : runs(token)) potentials_->visit_row(run.row, run.value, from, to, visit);
  }

  [[nodiscard]] std::size_t count(std::size_t token) const override {
    std::size_t total = 0;
    for (const Run& run : runs(token)) total += run.row.size();
    return total;
  }

  void add(std::size_t token, Labels from, Labels to, double* block) const override {
    const Weights weights = potentials_->weights();
    visit(token, from, to, [=](std::size_t k, double value, std::size_t i, std::size_t j) {
      block[i * to.size() + j] += value * weights[k];
    });
  }

  double list(std::size_t token, std::uint32_t* positions, double* scores) const override {
    const FeatureRows& rows = potentials_->rows();
    const Weights weights = potentials_->weights();
    double bound = 0;
    for (const Run& run : runs(token)) {
      double largest = 0;
      for (auto [k, end] = run.row; k < end; ++k) {
        *positions++ = rows.cells[k] - rows.labels;
        largest = std::max(largest, std::abs(*scores++ = run.value * weights[k]));
      }
      bound += largest;
    }
    return bound;
  }

 private:
  struct Run {
    Range row;
    double value;
  };

  [[nodiscard]] std::span<const Run> runs(std::size_t token) const {
    return std::span(runs_).subspan(starts_[token], starts_[token + 1] - starts_[token]);
  }

  const Potentials* potentials_ = nullptr;
  std::vector<Run> runs_;
  std::vector<std::size_t> starts_;
};

/// The lattice of one sequence's features under one weight vector.
class FeatureLattice : public Lattice {
 public:
  /// The potentials and whatever `input` views must stay alive and unchanged.
  void load(const Potentials& potentials, const Observations& input);
  /// The paths of `mean` under a posterior draw, which adds changes[cell * stride] to each state
  /// score. As after narrow(), log_partition() is relative.
  void perturb(const FeatureLattice& mean, const Potentials& draw, const double* changes,
               std::size_t stride);

  /// Adds `scale` times the gradient of loss(part): the expected feature counts less the part's.
  /// Call it at most once after forward() of both, and not after marginals().
  void add_gradient(Lattice& part, double scale, std::span<double> gradient);

 private:
  const Edges* start(const Potentials& potentials, const Observations& input);
  void add_transition_counts(Lattice& paths, double scale, double* gradient) const;

  const Potentials* potentials_ = nullptr;
  Observations input_;
  /// On the heap, so that the lattice may move.
  std::unique_ptr<Edges> edges_;
  std::vector<double> residuals_;
};

}  // namespace suitei::crf
