// The functions of suitei/lattice.h that sum over paths. They go through a Batch where its range
// allows, and through a Lattice otherwise.

#include <array>
#include <numeric>
#include <utility>

#include "base/memory.h"
#include "base/simd.h"
#include "base/team.h"
#include "lattice/batched/batch.h"
#include "lattice/chains.h"
#include "suitei/error.h"

namespace suitei::lattice {
namespace {

constexpr std::size_t group_width = 8;

/// At most `group_width` sequences with tokens, longest first.
using Group = std::span<const std::size_t>;

/// One thread's sums, each over all the paths of a sequence or over its targets' paths.
template <class Real>
class Summation {
 public:
  /// Unless `counts` is empty, it gets the expected count of each emission, times `weights`.
  Summation(const Chains<Real>& chains, std::size_t longest, std::span<const double> weights,
            std::span<Real> counts)
      : chains_(chains),
        labels_(chains.labels),
        stride_(round_up(labels_, batch_lanes(labels_))),
        weights_(weights),
        counts_(counts),
        pair_counts_(counts.empty() ? 0 : labels_ * labels_) {
    if (chains.has_bans()) return;
    std::vector<Real> padded(labels_ * stride_);
    for (std::size_t i = 0; i < labels_; ++i) {
      std::copy_n(&chains.transitions[i * labels_], labels_, &padded[i * stride_]);
    }
    const std::size_t width = std::min(group_width, chains.sequences);
    batch_ = Batch<Real>::make(labels_, longest * width, width);
    if (!batch_->set_transitions(padded.data())) batch_.reset();
  }

  /// Sets log Z and the counts of each sequence.
  void sum_all(Group group, std::span<double> log_sums) { sum(group, false, log_sums); }

  /// Then takes away those of its targets.
  void subtract_targets(Group group, std::span<double> log_sums) {
    std::vector<std::size_t> partial;
    for (const std::size_t sequence : group) {
      bool is_known = true;
      for (std::size_t step = 0; step < length(sequence) && is_known; ++step) {
        is_known = chains_.label(sequence, step) != unknown;
      }
      is_known ? subtract_path(sequence, log_sums[sequence]) : partial.push_back(sequence);
    }
    if (!partial.empty()) sum(partial, true, log_sums);
  }

  /// [previous label][label]. Call it once.
  const std::vector<double>& pair_counts() {
    if (batch_) add_pair_counts(batch_->pair_counts(), stride_, 1);
    return pair_counts_;
  }

 private:
  [[nodiscard]] std::size_t length(std::size_t sequence) const {
    return chains_.chain(sequence).size();
  }
  [[nodiscard]] Real* counts_at(std::size_t sequence, std::size_t step) const {
    return &counts_[chains_.offset(sequence, chains_.chain(sequence)[step])];
  }

  void sum(Group group, bool targeted, std::span<double> log_sums) {
    if (batch_ && sum_in_step(group, targeted, log_sums)) return;
    for (const std::size_t sequence : group) sum_exactly(sequence, targeted, log_sums[sequence]);
  }

  /// Returns false, having changed nothing, if a score is out of the batch's range.
  bool sum_in_step(Group group, bool targeted, std::span<double> log_sums) {
    const FlushSubnormals flush;
    widths_.assign(length(group.front()), 0);
    for (const std::size_t sequence : group) {
      for (std::size_t step = 0; step < length(sequence); ++step) ++widths_[step];
    }
    std::array<double, group_width> sums{};
    if (!fill_slots(group, targeted, sums)) return false;
    const std::span<const Real> terms = batch_->forward(widths_, reference_.data(), nullptr);
    if (!std::ranges::all_of(terms, [](Real term) { return std::abs(term) < 1e30; })) return false;
    for_each_slot(
        widths_, [&](std::size_t slot, std::size_t, std::size_t row) { sums[row] += terms[slot]; });
    const double sign = targeted ? -1 : 1;
    std::array<double, group_width> weights{};
    for (std::size_t row = 0; row < group.size(); ++row) {
      const auto transitions = static_cast<double>(length(group[row]) - 1);
      log_sums[group[row]] += sign * (sums[row] + transitions * batch_->shift());
      weights[row] = sign * weights_[group[row]];
    }
    if (counts_.empty()) return true;
    batch_->backward(widths_, weights.data());
    const Real* const slots = batch_->slots();
    for_each_slot(widths_, [&](std::size_t slot, std::size_t step, std::size_t row) {
      write_counts(slots + slot * stride_, 1, targeted, counts_at(group[row], step));
    });
    return true;
  }

  /// Also chooses each slot's reference label, and adds up their scores in float64.
  bool fill_slots(Group group, bool targeted, std::span<double> sums) {
    Real* const slots = batch_->slots();
    reference_.resize(widths_.size() * group.size());
    int faults = 0;
    for_each_slot(widths_, [&](std::size_t slot, std::size_t step, std::size_t row) {
      Real* const scores = slots + slot * stride_;
      chains_.write_scores(group[row], step, targeted, scores);
      std::fill(scores + labels_, scores + stride_, Batch<Real>::never);
      int found = 0;
      for (std::size_t y = 0; y < stride_; ++y) found |= std::isnan(scores[y]) ? 1 : 0;
      faults |= found;
      const std::int64_t known = chains_.label(group[row], step);
      reference_[slot] = known >= 0 ? known : std::max_element(scores, scores + labels_) - scores;
      sums[row] += chains_.score(group[row], step, reference_[slot]);
    });
    return faults == 0;
  }

  void sum_exactly(std::size_t sequence, bool targeted, double& log_sum) {
    if (!plain_) plain_ = chains_.make_transitions();
    chains_.load(lattice_, *plain_, sequence, targeted);
    if (!lattice_.forward()) chains_.refuse(sequence, lattice_.dead_end(), targeted);
    const double sign = targeted ? -1 : 1;
    log_sum += sign * lattice_.log_partition();
    if (counts_.empty()) return;
    const double weight = sign * weights_[sequence];
    add_pair_counts(lattice_.count_pairs([](const Lattice::Pairs&) {}), padded(labels_), weight);
    for (std::size_t step = 0; step < lattice_.size(); ++step) {
      write_counts(&lattice_.marginals()[lattice_.offset(step)], weight, targeted,
                   counts_at(sequence, step));
    }
  }

  void subtract_path(std::size_t sequence, double& log_sum) {
    for (std::size_t step = 0, previous = 0; step < length(sequence); ++step) {
      const std::size_t label = chains_.label(sequence, step);
      const std::size_t pair = std::exchange(previous, label) * labels_ + label;
      log_sum -= chains_.score(sequence, step, label) + (step > 0 ? chains_.transitions[pair] : 0);
      if (!std::isfinite(log_sum)) chains_.refuse(sequence, step, true);
      if (counts_.empty()) continue;
      counts_at(sequence, step)[label] -= static_cast<Real>(weights_[sequence]);
      if (step > 0) pair_counts_[pair] -= weights_[sequence];
    }
  }

  template <class From>
  void write_counts(const From* from, std::type_identity_t<From> factor, bool add, Real* to) const {
    for (std::size_t y = 0; y < labels_; ++y) {
      to[y] = static_cast<Real>(factor * from[y]) + (add ? to[y] : 0);
    }
  }

  void add_pair_counts(std::span<const double> rows, std::size_t stride, double weight) {
    for (std::size_t i = 0; i < rows.size() / stride; ++i) {
      for (std::size_t j = 0; j < labels_; ++j) {
        pair_counts_[i * labels_ + j] += weight * rows[i * stride + j];
      }
    }
  }

  const Chains<Real>& chains_;
  std::size_t labels_;
  std::size_t stride_;
  std::span<const double> weights_;
  std::span<Real> counts_;
  std::vector<double> pair_counts_;

  /// Null if the transitions are out of its range.
  std::unique_ptr<Batch<Real>> batch_;
  std::vector<std::uint32_t> widths_;
  std::vector<std::uint16_t> reference_;

  std::optional<Transitions> plain_;
  Lattice lattice_;
};

struct Totals {
  /// By sequence: log Z, less that of the targets if there are any.
  std::vector<double> log_sums;
  std::vector<double> pair_counts;
};

template <class Real>
void clear_skipped(const Chains<Real>& chains, std::span<Real> counts) {
  for (std::size_t sequence = 0; sequence < chains.sequences; ++sequence) {
    std::span<const std::size_t> rest = chains.chain(sequence);
    for (std::size_t token = 0; token < chains.tokens; ++token) {
      if (!rest.empty() && rest.front() == token) {
        rest = rest.subspan(1);
      } else {
        std::fill_n(&counts[chains.offset(sequence, token)], chains.labels, 0);
      }
    }
  }
}

/// Groups go to the threads in turn, and are summed in that order, so timing changes nothing.
template <class Real>
Totals sum_paths(const Chains<Real>& chains, bool has_targets, std::span<Real> counts = {},
                 std::vector<double> weights = {}) {
  weights.resize(chains.sequences, 1);
  const auto length = [&](std::size_t sequence) { return chains.chain(sequence).size(); };
  std::vector<std::size_t> order;
  for (std::size_t sequence = 0; sequence < chains.sequences; ++sequence) {
    if (length(sequence) > 0) order.push_back(sequence);
  }
  std::ranges::stable_sort(order, std::greater{}, length);
  Totals totals{std::vector<double>(chains.sequences), {}};
  Team team(chains.useful_threads((order.size() + group_width - 1) / group_width));
  std::vector<std::vector<double>> pairs(team.size());
  team.run([&](int member) {
    std::size_t first = member * group_width;
    if (first >= order.size()) return;
    Summation<Real> summation(chains, length(order[first]), weights, counts);
    for (; first < order.size(); first += team.size() * group_width) {
      const Group group = Group(order).subspan(first, std::min(group_width, order.size() - first));
      summation.sum_all(group, totals.log_sums);
      if (has_targets) summation.subtract_targets(group, totals.log_sums);
    }
    if (!counts.empty()) pairs[member] = summation.pair_counts();
  });
  if (!counts.empty()) clear_skipped(chains, counts);
  totals.pair_counts.resize(chains.transitions.size());
  for (const std::vector<double>& part : pairs) {
    for (std::size_t i = 0; i < part.size(); ++i) totals.pair_counts[i] += part[i];
  }
  return totals;
}

template <class Real>
Chains<Real> with_targets(const Scores<Real>& scores, const Targets& targets, std::span<Real> out) {
  require_size("out", out.size(), scores.sequences);
  if (targets.labels.empty() == targets.candidates.empty() && !scores.emissions.empty()) {
    throw InvalidArgument("the targets must have either labels or candidates");
  }
  return Chains(scores, targets);
}

template <class Real>
void write_log_likelihoods(const Totals& totals, std::span<Real> out) {
  std::ranges::transform(totals.log_sums, out.begin(),
                         [](double loss) { return static_cast<Real>(loss > 0 ? -loss : 0); });
}

}  // namespace

template <class Real>
void log_partition(const Scores<Real>& scores, std::span<Real> out) {
  require_size("out", out.size(), scores.sequences);
  std::ranges::copy(sum_paths(Chains(scores), false).log_sums, out.begin());
}

template <class Real>
void marginals(const Scores<Real>& scores, std::span<Real> out) {
  require_size("out", out.size(), scores.emissions.size());
  sum_paths(Chains(scores), false, out);
}

template <class Real>
void log_likelihood(const Scores<Real>& scores, const Targets& targets, std::span<Real> out) {
  write_log_likelihoods(sum_paths(with_targets(scores, targets, out), true), out);
}

template <class Real>
void log_likelihood(const Scores<Real>& scores, const Targets& targets, std::span<Real> out,
                    std::span<const Real> weights, const Gradient<Real>& gradient) {
  const Chains<Real> chains = with_targets(scores, targets, out);
  require_size("weights", weights.size(), scores.sequences);
  require_size("the emissions' gradient", gradient.emissions.size(), scores.emissions.size());
  require_size("the transitions' gradient", gradient.transitions.size(), scores.transitions.size());
  require_size("the start's gradient", gradient.start.size(), scores.start.size());
  require_size("the end's gradient", gradient.end.size(), scores.end.size());

  // Weights far from 1 would take the batch's messages out of range, so they are applied after.
  Real scale = 0;
  for (const Real weight : weights) scale = std::max(scale, std::abs(weight));
  if (scale == 0 || (scale > 1e-6 && scale < 1e6)) scale = 1;
  std::vector<double> negated(weights.size());
  std::ranges::transform(weights, negated.begin(), [&](double weight) { return -weight / scale; });
  const Totals totals = sum_paths(chains, true, gradient.emissions, std::move(negated));
  write_log_likelihoods(totals, out);
  std::ranges::transform(totals.pair_counts, gradient.transitions.begin(),
                         [&](double count) { return static_cast<Real>(scale * count); });
  if (scale != 1) {
    for (Real& count : gradient.emissions) count *= scale;
  }

  std::ranges::fill(gradient.start, 0);
  std::ranges::fill(gradient.end, 0);
  for (std::size_t sequence = 0; sequence < scores.sequences; ++sequence) {
    const auto add_row = [&](std::size_t token, std::span<Real> sums) {
      const Real* row = &gradient.emissions[chains.offset(sequence, token)];
      std::transform(sums.begin(), sums.end(), row, sums.begin(), std::plus{});
    };
    if (chains.chain(sequence).empty()) continue;
    add_row(chains.chain(sequence).front(), gradient.start);
    add_row(chains.chain(sequence).back(), gradient.end);
  }
}

#define SUITEI_SUMS(Real)                                                             \
  template void log_partition(const Scores<Real>&, std::span<Real>);                  \
  template void marginals(const Scores<Real>&, std::span<Real>);                      \
  template void log_likelihood(const Scores<Real>&, const Targets&, std::span<Real>); \
  template void log_likelihood(const Scores<Real>&, const Targets&, std::span<Real>,  \
                               std::span<const Real>, const Gradient<Real>&);
SUITEI_SUMS(float)
SUITEI_SUMS(double)

}  // namespace suitei::lattice
