// The functions of suitei/lattice.h that follow single paths.

#include <fmt/core.h>

#include "base/team.h"
#include "lattice/chains.h"
#include "lattice/exact/paths.h"
#include "suitei/error.h"

namespace suitei::lattice {
namespace {

template <class Real>
class Decoding {
 public:
  explicit Decoding(const Scores<Real>& scores) : chains(scores) {}

  /// Calls `visit(sequence, lattice)` on several threads.
  template <class Visit>
  void for_each(Visit visit) const {
    const Transitions plain = chains.make_transitions();
    Team team(chains.useful_threads(chains.sequences));
    std::vector<Lattice> lattices(team.size());
    team.for_each(chains.sequences, [&](std::size_t sequence, int member) {
      chains.load(lattices[member], plain, sequence, false);
      if (!visit(sequence, lattices[member])) {
        chains.refuse(sequence, lattices[member].dead_end(), false);
      }
    });
  }

  void clear(std::span<std::int64_t> paths, std::size_t count) const {
    require_size("paths", paths.size(), chains.sequences * count * chains.tokens);
    std::ranges::fill(paths, skipped);
  }

  void write(const Path& path, std::size_t sequence, std::span<std::int64_t> paths,
             std::size_t row) const {
    for (std::size_t step = 0; step < path.size(); ++step) {
      paths[row * chains.tokens + chains.chain(sequence)[step]] =
          static_cast<std::int64_t>(path[step]);
    }
  }

  /// The step at which the span begins.
  [[nodiscard]] std::size_t first_step(const Span& span) const {
    const auto is_label = [&](std::size_t label) { return label < chains.labels; };
    if (span.sequence < chains.sequences && std::ranges::all_of(span.labels, is_label)) {
      const std::span<const std::size_t> chain = chains.chain(span.sequence);
      const std::size_t step = std::ranges::find(chain, span.begin) - chain.begin();
      if (step + span.labels.size() <= chain.size()) return step;
    }
    throw InvalidArgument(
        fmt::format("sequence {} has no span of these {} labels from token {}", span.sequence,
                    span.labels.size(), span.begin),
        "a span begins at a token that is not skipped, and ends within its sequence");
  }

  const Chains<Real> chains;
};

}  // namespace

template <class Real>
void viterbi(const Scores<Real>& scores, std::span<std::int64_t> paths) {
  const Decoding decoding(scores);
  decoding.clear(paths, 1);
  decoding.for_each([&](std::size_t sequence, Lattice& lattice) {
    Path best;
    if (!lattice.viterbi(best)) return false;
    decoding.write(best, sequence, paths, sequence);
    return true;
  });
}

template <class Real>
void nbest(const Scores<Real>& scores, std::size_t count, std::span<std::int64_t> paths,
           std::span<Real> log_probabilities) {
  const Decoding decoding(scores);
  decoding.clear(paths, count);
  require_size("log_probabilities", log_probabilities.size(), scores.sequences * count);
  std::ranges::fill(log_probabilities, impossible);
  decoding.for_each([&](std::size_t sequence, Lattice& lattice) {
    if (Path best; !lattice.viterbi(best) || !lattice.forward()) return false;
    std::size_t row = sequence * count;
    // Tied paths add the same terms in another order, so their sums can differ in the last bit.
    double ceiling = 0;
    for (const Path& path : best_paths(lattice, count)) {
      decoding.write(path, sequence, paths, row);
      ceiling = std::min(ceiling, lattice.log_probability(path));
      log_probabilities[row++] = static_cast<Real>(ceiling);
    }
    return true;
  });
}

template <class Real>
void sample(const Scores<Real>& scores, std::size_t count, std::uint64_t seed,
            std::span<std::int64_t> paths) {
  const Decoding decoding(scores);
  decoding.clear(paths, count);
  decoding.for_each([&](std::size_t sequence, Lattice& lattice) {
    if (!lattice.forward()) return false;
    Random random(seed, sequence);
    for (std::size_t i = 0; i < count; ++i) {
      decoding.write(sample_path(lattice, random), sequence, paths, sequence * count + i);
    }
    return true;
  });
}

template <class Real>
void span_probabilities(const Scores<Real>& scores, std::span<const Span> spans,
                        std::span<Real> out) {
  const Decoding decoding(scores);
  require_size("out", out.size(), spans.size());
  std::vector<std::vector<std::pair<std::size_t, std::size_t>>> by_sequence(scores.sequences);
  for (std::size_t i = 0; i < spans.size(); ++i) {
    const std::size_t step = decoding.first_step(spans[i]);
    by_sequence[spans[i].sequence].emplace_back(i, step);
  }
  decoding.for_each([&](std::size_t sequence, Lattice& lattice) {
    if (!lattice.forward()) return false;
    for (const auto& [i, step] : by_sequence[sequence]) {
      out[i] = static_cast<Real>(labels_probability(lattice, step, spans[i].labels));
    }
    return true;
  });
}

#define SUITEI_DECODING(Real)                                                                      \
  template void viterbi(const Scores<Real>&, std::span<std::int64_t>);                             \
  template void nbest(const Scores<Real>&, std::size_t, std::span<std::int64_t>, std::span<Real>); \
  template void sample(const Scores<Real>&, std::size_t, std::uint64_t, std::span<std::int64_t>);  \
  template void span_probabilities(const Scores<Real>&, std::span<const Span>, std::span<Real>);
SUITEI_DECODING(float)
SUITEI_DECODING(double)

}  // namespace suitei::lattice
