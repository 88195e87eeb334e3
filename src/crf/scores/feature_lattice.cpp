#include "crf/scores/feature_lattice.h"

#include "crf/scores/state_kernels.h"

namespace suitei::crf {

const Edges* FeatureLattice::start(const Potentials& potentials, const Observations& input) {
  potentials_ = &potentials;
  input_ = input;
  if (!potentials.has_edges()) return nullptr;
  if (!edges_) edges_ = std::make_unique<Edges>();
  edges_->load(potentials, input);
  return edges_.get();
}

void FeatureLattice::load(const Potentials& potentials, const Observations& input) {
  const FeatureRows& rows = potentials.rows();
  const Weights& weights = potentials.weights();
  const StateKernels& kernels = state_kernels();
  const auto allowed = [&](std::size_t t) {
    return input.allowed == nullptr ? Labels{} : (*input.allowed)[input.first_token + t];
  };
  const auto fill = [&](std::size_t t, double* row) {
    if (labels(t).size() == rows.labels && weights.draw_count == 0) {
      if (input.occurrences_of(t).size() > 0 || input.dense != nullptr)
        kernels.add_state_scores(potentials, input, t, row);
      return;
    }
    input.for_each_attribute(t, [&](std::uint32_t attribute, double value) {
      match_cells(rows, rows.row(attribute), 0, labels(t),
                  [&](std::size_t k, std::size_t slot) { row[slot] += value * weights[k]; });
    });
  };
  Lattice::load(potentials, start(potentials, input), input.size(), allowed, fill, input.summed);
}

void FeatureLattice::perturb(const FeatureLattice& mean, const Potentials& draw,
                             const double* changes, std::size_t stride) {
  rescore(mean, draw, start(draw, mean.input_),
          [&](std::size_t cell) { return mean.score(cell) + changes[cell * stride]; });
}

void FeatureLattice::add_transition_counts(Lattice& paths, double scale, double* gradient) const {
  const Range plain = potentials_->rows().transition_row();
  const auto count_step = [&](const Pairs& pairs) {
    const auto count = [=](std::size_t k, double value, std::size_t i, std::size_t j) {
      gradient[k] += scale * value * pairs(i, j);
    };
    if (potentials_->has_edges()) edges_->visit(pairs.token, pairs.from, pairs.to, count);
    if (potentials_->is_full(pairs.from, pairs.to)) return;
    potentials_->visit_row(plain, 1, pairs.from, pairs.to, count);
  };
  const std::span<const double> sums = paths.count_pairs(std::cref(count_step));
  if (sums.empty()) return;
  const Labels all = potentials_->all_labels();
  potentials_->visit_row(plain, scale, all, all,
                         [&](std::size_t k, double value, std::size_t i, std::size_t j) {
                           gradient[k] += value * sums[i * lattice::padded(all.size()) + j];
                         });
}

void FeatureLattice::add_gradient(Lattice& part, double scale, std::span<double> gradient) {
  add_transition_counts(*this, scale, gradient.data());
  add_transition_counts(part, -scale, gradient.data());
  const StateKernels& kernels = state_kernels();
  const std::span<const double> whole = marginals();
  const std::span<const double> kept = part.marginals();
  residuals_.resize(potentials_->labels());
  const FeatureRows& rows = potentials_->rows();
  for (std::size_t t = 0; t < size(); ++t) {
    const Labels here = labels(t);
    std::copy_n(&whole[offset(t)], here.size(), residuals_.begin());
    for (std::size_t slot = 0; slot < part.labels(t).size(); ++slot) {
      residuals_[slot_of(here, part.labels(t)[slot])] -= kept[part.offset(t) + slot];
    }
    for (std::size_t slot = 0; slot < here.size(); ++slot) residuals_[slot] *= scale;
    if (here.size() == rows.labels) {
      kernels.add_state_counts(*potentials_, input_, t, residuals_.data(), gradient.data());
      continue;
    }
    input_.for_each_attribute(t, [&](std::uint32_t attribute, double value) {
      match_cells(rows, rows.row(attribute), 0, here, [&](std::size_t k, std::size_t slot) {
        gradient[k] += value * residuals_[slot];
      });
    });
  }
}

}  // namespace suitei::crf
