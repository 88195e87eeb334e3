#include "crf/tag/prediction_state.h"

#include <cmath>
#include <utility>

#include "crf/model/model_data.h"
#include "crf/scores/state_kernels.h"
#include "lattice/exact/paths.h"

namespace suitei::crf {
namespace {

/// The best path of a mixture cannot be found by dynamic programming, so a Bayes model chooses
/// among this many of the best paths under its mean weights.
constexpr std::size_t bayes_candidates = 32;

/// All the draws' lattices are kept while they have at most this many cells together.
constexpr std::size_t kept_draw_cells = std::size_t{1} << 20U;

double log_add(double a, double b) {
  const auto [low, high] = std::minmax(a, b);
  return low == impossible ? high : high + std::log1p(std::exp(low - high));
}

/// By cell: the marginal of the state's label, which is what choosing the state gains.
std::vector<double> label_gains(const Lattice& lattice, const LabelStates& states,
                                std::span<const double> marginals) {
  std::vector<double> gains(marginals.begin(), marginals.end());
  for (std::size_t t = 0; states.has_hidden() && t < lattice.size(); ++t) {
    const Labels allowed = lattice.labels(t);
    double* row = &gains[lattice.offset(t)];
    for (std::size_t end = 0; end < allowed.size(); ++end) {
      if (!states.is_end(allowed[end])) continue;
      const std::size_t open = slot_of(allowed, states.open_state(states.label_of(allowed[end])));
      row[open] = row[end] += row[open];
    }
  }
  return gains;
}

/// The candidate with the most labels expected to be right. A few dozen draws estimate a token's
/// marginal far better than a whole path's probability, so this beats the likeliest candidate.
Path most_accurate_candidate(Lattice& lattice, std::span<const double> marginals) {
  const auto expected_right = [&](const Path& path) {
    double sum = 0;
    for (std::size_t t = 0; t < path.size(); ++t) {
      sum += marginals[lattice.offset(t) + slot_of(lattice.labels(t), path[t])];
    }
    return sum;
  };
  std::vector<Path> candidates = best_paths(lattice, bayes_candidates);
  return std::move(*std::ranges::max_element(candidates, {}, expected_right));
}

}  // namespace

Lattice& Prediction::State::summed_lattice() {
  require_path(lattice().forward(), lattice_);
  return lattice_;
}

// A feature's codes for all the draws lie together, so one pass over the features serves them all.
void Prediction::State::find_draw_changes() {
  const ModelData& model = tagger_->model.data();
  const StateKernels& kernels = state_kernels();
  const Observations observations = input();
  const std::size_t draws = model.draw_count;
  draw_changes_.assign(lattice_.cells() * draws, 0);
  for (std::size_t t = 0; t < size(); ++t) {
    observations.for_each_attribute(t, [&](std::uint32_t attribute, double value) {
      match_cells(model.rows, model.rows.row(attribute), 0, allowed(t),
                  [&](std::size_t k, std::size_t slot) {
                    kernels.add_codes(value * model.draw_scales[k], &model.draw_codes[k * draws],
                                      draws, &draw_changes_[(lattice_.offset(t) + slot) * draws]);
                  });
    });
  }
}

Lattice& Prediction::State::component(std::size_t index) {
  if (tagger_->draws.empty() || size() == 0) return summed_lattice();
  const std::size_t labels = tagger_->states.states();
  const std::size_t scratch = tagger_->potentials.has_edges() ? labels * labels : 0;
  const bool keep_all = (this->lattice().cells() + scratch) * components() <= kept_draw_cells;
  if (loaded_draws_.empty()) {
    require_path(!lattice_.has_failed(), lattice_);
    if (keep_all) find_draw_changes();
    loaded_draws_.assign(keep_all ? components() : 1, components());
    draw_lattices_.resize(loaded_draws_.size());
  }
  const std::size_t place = keep_all ? index : 0;
  FeatureLattice& lattice = draw_lattices_[place];
  if (std::exchange(loaded_draws_[place], index) != index) {
    if (keep_all) {
      lattice.perturb(lattice_, tagger_->draws[index], &draw_changes_[index], components());
    } else {
      lattice.load(tagger_->draws[index], input());
    }
  }
  require_path(lattice.forward(), lattice);
  return lattice;
}

std::vector<double> Prediction::State::bias_by_cell() {
  std::vector<double> changes(lattice_.cells());
  for (std::size_t t = 0; t < size(); ++t) {
    for (std::size_t cell = lattice_.offset(t); const std::uint32_t state : allowed(t))
      changes[cell++] = tagger_->state_bias[state];
  }
  return changes;
}

const Path& Prediction::State::states() {
  if (states_.size() == size()) return states_;
  if (tagger_->quick_viterbi && find_states_quickly()) return states_;
  const bool by_marginals = tagger_->decoder == Decoder::marginal;
  FeatureLattice* lattice = &this->lattice();
  std::span<const double> marginals;
  if (by_marginals || !tagger_->draws.empty()) marginals = mean_marginals();

  // The bias changes which labels are chosen, and no probability.
  std::optional<FeatureLattice> biased;
  std::vector<double> gains;
  if (tagger_->recall_bias != 0) {
    require_path(!lattice_.has_failed(), lattice_);
    gains = bias_by_cell();
    lattice = &biased.emplace();
    lattice->perturb(lattice_, tagger_->potentials, gains.data(), 1);
    for (std::size_t cell = 0; cell < marginals.size(); ++cell)
      gains[cell] = marginals[cell] * std::exp(gains[cell]);
    marginals = std::span(gains).first(marginals.size());
  }

  if (by_marginals) {
    decode_marginals(label_gains(*lattice, tagger_->states, marginals));
    return states_;
  }
  Path best;
  require_path(lattice->viterbi(tagger_->draws.empty() ? states_ : best), *lattice);
  if (!tagger_->draws.empty())
    states_ = most_accurate_candidate(*lattice, label_gains(*lattice, tagger_->states, marginals));
  return states_;
}

const Path& Prediction::State::labels() {
  if (!tagger_->states.has_hidden()) return states();
  if (labels_.size() != size()) tagger_->states.to_labels(labels_ = states());
  return labels_;
}

void Prediction::State::decode_marginals(std::span<const double> marginals) {
  if (tagger_->bans_only) {
    Lattice lattice;
    lattice.rescore(lattice_, *tagger_->bans_only, nullptr,
                    [&](std::size_t cell) { return marginals[cell]; });
    return require_path(lattice.viterbi(states_), lattice);
  }
  for (std::size_t t = 0; t < size(); ++t) {
    const std::span<const double> row = marginals.subspan(lattice_.offset(t), allowed(t).size());
    states_.push_back(allowed(t)[std::ranges::max_element(row) - row.begin()]);
  }
}

std::vector<ScoredPath> Prediction::State::nbest(std::size_t count) {
  Path best;
  require_path(lattice().viterbi(best), lattice_);
  const bool is_mixture = !tagger_->draws.empty();
  std::vector<ScoredPath> paths;
  for (Path& path : best_paths(lattice_, is_mixture ? std::max(count, bayes_candidates) : count)) {
    paths.push_back({std::move(path)});
  }
  weigh(paths);
  if (is_mixture) {
    std::ranges::stable_sort(paths, std::greater{}, &ScoredPath::log_probability);
    paths.resize(std::min(count, paths.size()));
  }
  // Tied paths add the same terms in another order, so their sums can differ in the last bit.
  for (std::size_t i = 1; i < paths.size(); ++i) {
    paths[i].log_probability = std::min(paths[i].log_probability, paths[i - 1].log_probability);
  }
  return paths;
}

void Prediction::State::weigh(std::span<ScoredPath> paths) {
  for (ScoredPath& path : paths) path.log_probability = impossible;
  for (std::size_t c = 0; c < components(); ++c) {
    Lattice& lattice = component(c);
    for (ScoredPath& path : paths) {
      path.log_probability = log_add(path.log_probability, lattice.log_probability(path.labels));
    }
  }
  const double log_count = std::log(static_cast<double>(components()));
  for (ScoredPath& path : paths) {
    path.log_probability = std::min(path.log_probability - log_count, 0.0);
  }
}

std::span<const double> Prediction::State::mean_marginals() {
  if (tagger_->draws.empty()) return summed_lattice().marginals();
  if (mean_marginals_.empty()) {
    std::vector<double> sums(lattice().cells());
    for (std::size_t c = 0; c < components(); ++c) {
      const std::span<const double> marginals = component(c).marginals();
      for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += marginals[i];
    }
    for (double& sum : sums) sum /= static_cast<double>(components());
    mean_marginals_ = std::move(sums);
  }
  return mean_marginals_;
}

std::span<const double> Prediction::State::marginals(std::size_t token) {
  return mean_marginals().subspan(lattice_.offset(token), allowed(token).size());
}

double Prediction::State::label_marginal(std::size_t token, std::size_t label) {
  const std::span<const double> row = marginals(token);
  const auto of_state = [&](std::size_t state) {
    const std::size_t slot = slot_of(allowed(token), state);
    return slot < row.size() ? row[slot] : 0;
  };
  const std::size_t open = tagger_->states.open_state(label);
  const std::size_t end = tagger_->states.end_state(label);
  return open == end ? of_state(open) : std::min(of_state(open) + of_state(end), 1.0);
}

std::span<const double> Prediction::State::by_label(std::size_t token,
                                                    std::span<const double> marginals) {
  const LabelStates& states = tagger_->states;
  if (marginals.size() == states.states() && !states.has_hidden()) return marginals;
  label_row_.assign(states.labels().size(), 0);
  for (std::size_t slot = 0; slot < marginals.size(); ++slot) {
    double& sum = label_row_[states.label_of(allowed(token)[slot])];
    sum = sum == 0 ? marginals[slot] : std::min(sum + marginals[slot], 1.0);
  }
  return label_row_;
}

std::span<const double> Prediction::State::marginal_table() {
  if (!marginal_table_.empty()) return marginal_table_;
  const std::size_t labels = tagger_->model.labels().size();
  require_memory(static_cast<double>(sizeof(double) * size() * labels), "the table of marginals");
  std::vector<double> table(size() * labels);
  for (std::size_t t = 0; t < size(); ++t) {
    std::ranges::copy(by_label(t, marginals(t)), &table[t * labels]);
  }
  return marginal_table_ = std::move(table);
}

}  // namespace suitei::crf
