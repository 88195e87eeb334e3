#pragma once

#include <vector>

#include "crf/scores/potentials.h"
#include "lattice/exact/steps.h"

namespace suitei::crf {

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

}  // namespace suitei::crf
