#include "lattice/chains.h"

#include <fmt/core.h>

#include <utility>

#include "base/team.h"
#include "suitei/error.h"
#include "suitei/limits.h"

namespace suitei::lattice {
namespace {

template <class Real>
bool are_scores(std::span<const Real> numbers) {
  return std::ranges::all_of(numbers, [](Real number) { return number < -impossible; });
}

void require_size_or_none(std::string_view name, std::size_t size, std::size_t expected) {
  if (size > 0) require_size(name, size, expected);
}

}  // namespace

void require_size(std::string_view name, std::size_t size, std::size_t expected) {
  if (size == expected) return;
  throw InvalidArgument(fmt::format("{} must hold {} numbers, not {}", name, expected, size));
}

template <class Real>
Chains<Real>::Chains(const Scores<Real>& scores, const Targets& targets)
    : Scores<Real>(scores), targets_(targets) {
  check_scores();
  require_size_or_none("labels", targets.labels.size(), scores.sequences * scores.tokens);
  require_size_or_none("candidates", targets.candidates.size(), scores.emissions.size());
  for (std::uint32_t cell = 0; cell < scores.transitions.size(); ++cell) {
    if (scores.transitions[cell] == impossible) bans_.transitions.push_back(cell);
  }
  kept_.reserve(scores.sequences * scores.tokens);
  for (std::size_t s = 0; s < scores.sequences; ++s) {
    for (std::size_t t = 0; t < scores.tokens; ++t) {
      if (keeps(s, t)) kept_.push_back(t);
    }
    starts_.push_back(kept_.size());
  }
}

template <class Real>
void Chains<Real>::check_scores() const {
  const Scores<Real>& s = *this;
  if (s.labels == 0 || s.labels > limits::crf_labels) {
    throw InvalidArgument(
        fmt::format("there must be 1 to {} labels, not {}", limits::crf_labels, s.labels));
  }
  require_size("emissions", s.emissions.size(), s.sequences * s.tokens * s.labels);
  require_size("transitions", s.transitions.size(), s.labels * s.labels);
  require_size_or_none("start", s.start.size(), s.labels);
  require_size_or_none("end", s.end.size(), s.labels);
  require_size_or_none("lengths", s.lengths.size(), s.sequences);
  require_size_or_none("mask", s.mask.size(), s.sequences * s.tokens);
  for (const std::int64_t length : s.lengths) {
    if (length >= 0 && std::cmp_less_equal(length, s.tokens)) continue;
    throw InvalidArgument(fmt::format("a length must be from 0 to {}, not {}", s.tokens, length));
  }
  if (!are_scores(s.transitions) || !are_scores(s.start) || !are_scores(s.end)) {
    throw InputError("a transition, start or end score is NaN or +infinity");
  }
}

template <class Real>
bool Chains<Real>::keeps(std::size_t sequence, std::size_t token) const {
  const std::size_t at = sequence * this->tokens + token;
  if (!this->lengths.empty() && std::cmp_greater_equal(token, this->lengths[sequence]))
    return false;
  if (!this->mask.empty() && !this->mask[at]) return false;
  const std::int64_t given = targets_.labels.empty() ? unknown : targets_.labels[at];
  if (given == skipped) return false;
  if (given >= unknown && std::cmp_less(given, this->labels)) return true;
  throw InputError(fmt::format("sequence {}, token {}: no label {} among {}", sequence, token,
                               given, this->labels),
                   "labels count from 0; -1 is an unknown one, and -100 skips the token");
}

template <class Real>
Transitions Chains<Real>::make_transitions() const {
  std::vector<std::uint32_t> cells;
  for (std::uint32_t cell = 0; cell < this->transitions.size(); ++cell) {
    if (this->transitions[cell] != impossible) cells.push_back(cell);
  }
  Transitions plain(this->labels, &bans_);
  plain.set(cells, 0, [&](std::size_t k) { return this->transitions[cells[k]]; });
  return plain;
}

template <class Real>
void Chains<Real>::load(Lattice& lattice, const Transitions& plain, std::size_t sequence,
                        bool targeted) const {
  lattice.load(
      plain, nullptr, chain(sequence).size(), [](std::size_t) { return Labels{}; },
      [&](std::size_t step, double* row) { write_scores(sequence, step, targeted, row); });
}

template <class Real>
void Chains<Real>::refuse(std::size_t sequence, std::size_t step, bool targeted) const {
  const std::size_t token = chain(sequence)[step];
  const std::string place = fmt::format("sequence {}, token {}: ", sequence, token);
  if (!are_scores(this->emissions.subspan(offset(sequence, token), this->labels))) {
    throw InputError(place + "an emission is NaN or +infinity");
  }
  if (!targeted) throw InputError(place + "no path through it has a finite score");
  throw InputError(place + "the given labels are impossible",
                   "they break a constraint, or meet a score of -infinity");
}

template <class Real>
int Chains<Real>::useful_threads(std::size_t tasks) const {
  // A few times what it costs to start a thread.
  constexpr std::size_t work_per_thread = 4'000'000;
  const std::size_t work = kept_.size() * (this->labels * this->labels + 400);
  const std::size_t most = resolve_threads(this->threads);
  return static_cast<int>(
      std::clamp<std::size_t>(std::min(tasks, work / work_per_thread), 1, most));
}

template class Chains<float>;
template class Chains<double>;

}  // namespace suitei::lattice
