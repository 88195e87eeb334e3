#pragma once

#include <string_view>
#include <vector>

#include "lattice/exact/lattice.h"
#include "suitei/lattice.h"

namespace suitei::lattice {

/// Throws InvalidArgument unless the array called `name` has `expected` numbers.
void require_size(std::string_view name, std::size_t size, std::size_t expected);

/// A caller's scores and targets, checked, and read as chains of the tokens that are not skipped.
/// A step counts along a chain, and a token along the caller's arrays.
template <class Real>
class Chains : public Scores<Real> {
 public:
  explicit Chains(const Scores<Real>& scores, const Targets& targets = {});

  /// The token at each step.
  [[nodiscard]] std::span<const std::size_t> chain(std::size_t sequence) const {
    return std::span(kept_).subspan(starts_[sequence], starts_[sequence + 1] - starts_[sequence]);
  }
  /// Where a token's row lies among the emissions.
  [[nodiscard]] std::size_t offset(std::size_t sequence, std::size_t token) const {
    return this->labels * (this->time_major ? token * this->sequences + sequence
                                            : sequence * this->tokens + token);
  }
  /// The one label that the targets give a step, or `unknown`.
  [[nodiscard]] std::int64_t label(std::size_t sequence, std::size_t step) const {
    if (targets_.labels.empty()) return unknown;
    return targets_.labels[sequence * this->tokens + chain(sequence)[step]];
  }
  /// A step's score for one label, with the start's and the end's.
  [[nodiscard]] double score(std::size_t sequence, std::size_t step, std::size_t label) const {
    const std::span<const std::size_t> kept = chain(sequence);
    return double{this->emissions[offset(sequence, kept[step]) + label]} +
           (step == 0 && !this->start.empty() ? this->start[label] : 0) +
           (step + 1 == kept.size() && !this->end.empty() ? this->end[label] : 0);
  }

  /// Writes a step's scores for all labels; if `targeted`, only the targets are possible.
  template <class Out>
  void write_scores(std::size_t sequence, std::size_t step, bool targeted, Out* row) const {
    const std::span<const std::size_t> kept = chain(sequence);
    const std::size_t count = this->labels;
    std::copy_n(&this->emissions[offset(sequence, kept[step])], count, row);
    if (step == 0 || step + 1 == kept.size()) {
      for (std::size_t y = 0; y < count; ++y) row[y] = static_cast<Out>(score(sequence, step, y));
    }
    if (!targeted) return;
    const std::int64_t known = label(sequence, step);
    const std::size_t first = (sequence * this->tokens + kept[step]) * count;
    for (std::size_t y = 0; y < count; ++y) {
      const bool agrees = targets_.candidates.empty()
                              ? known == unknown || static_cast<std::size_t>(known) == y
                              : targets_.candidates[first + y];
      if (!agrees) row[y] = static_cast<Out>(impossible);
    }
  }

  [[nodiscard]] bool has_bans() const { return !bans_.empty(); }
  [[nodiscard]] Transitions make_transitions() const;
  void load(Lattice& lattice, const Transitions& plain, std::size_t sequence, bool targeted) const;
  /// Throws the reason why there is no path through `step`.
  [[noreturn]] void refuse(std::size_t sequence, std::size_t step, bool targeted) const;

  /// As many threads as `tasks` tasks over all the chains can keep busy.
  [[nodiscard]] int useful_threads(std::size_t tasks) const;

 private:
  void check_scores() const;
  [[nodiscard]] bool keeps(std::size_t sequence, std::size_t token) const;

  Targets targets_;
  Bans bans_;
  std::vector<std::size_t> kept_;
  std::vector<std::size_t> starts_ = {0};
};

}  // namespace suitei::lattice
