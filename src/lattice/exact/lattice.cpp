#include "lattice/exact/lattice.h"

#include <array>
#include <cmath>

namespace suitei::lattice {

void Lattice::start(const Transitions& transitions, const StepChanges* changes,
                    std::span<const double> initial) {
  transitions_ = &transitions;
  kernels_ = &lattice_kernels();
  steps_.load(transitions, changes);
  dead_end_.reset();
  stage_ = Stage::loaded;
  require_memory(3.0 * sizeof(double) * static_cast<double>(cells_), "the longest sequence",
                 "separate sequences with blank lines");
  reserve_cells(scores_, cells_);
  const std::size_t widest = padded(transitions.labels());
  reserve_cells(row_, widest);
  if (live_.size() < widest) live_.resize(widest);

  is_full_ = std::ranges::all_of(
      tokens_, [&](const Token& token) { return token.labels.size() == transitions.labels(); });
  if (is_full_ && !initial.empty()) {
    std::ranges::copy(initial, scores_.begin());
  } else {
    std::fill_n(scores_.begin(), cells_, 0);
    for (std::size_t t = 0; !initial.empty() && t < size(); ++t) {
      for (std::size_t cell = offset(t); const std::uint32_t label : labels(t))
        scores_[cell++] = initial[t * widest + label];
    }
  }
  if (const Bans* bans = transitions.bans(); bans != nullptr && size() > 0) {
    ban(0, bans->first_labels);
    ban(size() - 1, bans->last_labels);
  }
}

void Lattice::shift_scores() {
  shift_ = 0;
  std::size_t t = 0;
  if (is_full_) t = kernels_->shift_rows(scores_.data(), size(), transitions_->labels(), shift_);
  for (; t < size(); ++t) {
    const double top = kernels_->shift(&scores_[offset(t)], labels(t).size());
    if (!check_finite(top, t)) return;
    shift_ += top;
  }
}

void Lattice::ban(std::size_t token, std::span<const std::uint32_t> banned) {
  for (const std::uint32_t label : banned) {
    const std::size_t slot = slot_of(labels(token), label);
    if (slot < labels(token).size()) scores_[offset(token) + slot] = impossible;
  }
}

void Lattice::narrow(const Lattice& whole, std::span<const Labels> labels) {
  const auto kept = [&](std::size_t t) { return labels[t].empty() ? whole.labels(t) : labels[t]; };
  load(*whole.transitions_, whole.steps_.changes(), whole.size(), kept,
       [&](std::size_t t, double* row) {
         for (const std::uint32_t label : kept(t)) {
           *row++ += whole.scores_[whole.offset(t) + slot_of(whole.labels(t), label)];
         }
       });
}

bool Lattice::check_finite(double top, std::size_t token) {
  if (std::isfinite(top)) return true;
  dead_end_ = token;
  has_overflowed_ = top != impossible || transitions_->bans() == nullptr;
  return false;
}

// Back-pointers are not stored: the way back recomputes the one column that it needs at each token.
bool Lattice::viterbi(std::vector<std::size_t>& path) {
  if (dead_end_) return false;
  path.clear();
  if (size() == 0) return true;
  reserve_cells(best_, cells_);
  std::copy_n(scores_.begin(), padded(labels(0).size()), best_.begin());
  for (std::size_t t = 1; t < size(); ++t) {
    const Block block = steps_.scores(t, labels(t - 1), labels(t));
    const bool is_bounded = block.cells == transitions_->scores().data();
    double* row = &best_[offset(t)];
    kernels_->max_product(&best_[offset(t - 1)], block,
                          is_bounded ? transitions_->row_floors() : nullptr,
                          transitions_->row_ceilings(), live_.data(), row);
    if (!check_finite(kernels_->add_and_shift(row, &scores_[offset(t)], block.columns), t)) {
      return false;
    }
  }
  path.resize(size());
  for (std::size_t t = size(), next = 0; t-- > 0;) {
    const std::span<const double> options = choices(t, next);
    path[t] = next = labels(t)[kernels_->argmax(options.data(), options.size())];
  }
  return true;
}

std::span<double> Lattice::add_column(const double* row, std::size_t token, std::size_t next) {
  const std::span<double> sums(row_.data(), labels(token).size());
  const std::size_t all = transitions_->labels();
  if (token + 1 == size()) {
    std::copy_n(row, sums.size(), sums.begin());
  } else if (sums.size() == all && steps_.is_plain(token + 1)) {
    const double* column = &transitions_->scores()[next];
    for (std::size_t i = 0; i < all; ++i) sums[i] = row[i] + column[i * all];
  } else {
    const std::array label{static_cast<std::uint32_t>(next)};
    const Block column = steps_.scores(token + 1, labels(token), label);
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] = row[i] + column.cells[i];
  }
  std::copy(row + sums.size(), row + padded(sums.size()), sums.data() + sums.size());
  return sums;
}

std::span<const double> Lattice::choices(std::size_t token, std::size_t next) {
  return add_column(&best_[offset(token)], token, next);
}

double Lattice::log_probability(std::span<const std::size_t> path) {
  double score = 0;
  for (std::size_t t = 0; t < size(); ++t) {
    const std::size_t slot = slot_of(labels(t), path[t]);
    if (slot == labels(t).size()) return impossible;
    score += scores_[offset(t) + slot];
    if (t == 0) continue;
    const std::array previous{static_cast<std::uint32_t>(path[t - 1])};
    score += steps_.scores(t, previous, labels(t).subspan(slot, 1)).cells[0];
  }
  return std::min(score - log_sum_, 0.0);
}

}  // namespace suitei::lattice
