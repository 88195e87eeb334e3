#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

/// A linear-chain CRF on plain scores, such as a neural network's. `Real` is float or double.
///
/// Nothing is copied or kept, and results go into the caller's arrays. Every function throws
/// InvalidArgument for an array of the wrong size, and InputError, naming the sequence and token,
/// for a score that is NaN or +infinity, or for a sequence that has no possible path.
namespace suitei::lattice {

/// In place of a label: the token has one, but nobody knows which.
inline constexpr std::int64_t unknown = -1;
/// In place of a label: the token is not part of the chain, and its neighbours are adjacent.
inline constexpr std::int64_t skipped = -100;

/// A batch of sequences. A path scores the sum of its emissions, transitions, start and end, and a
/// score of -infinity forbids what it scores.
template <class Real>
struct Scores {
  std::size_t sequences = 0;
  std::size_t tokens = 0;
  std::size_t labels = 0;
  /// [sequence][token][label]
  std::span<const Real> emissions = {};
  /// [previous label][label]
  std::span<const Real> transitions = {};
  /// [label], or empty for 0.
  std::span<const Real> start = {};
  std::span<const Real> end = {};
  /// [sequence], or empty. Later tokens are skipped.
  std::span<const std::int64_t> lengths = {};
  /// [sequence][token], or empty. Tokens where it is false are skipped, wherever they stand.
  std::span<const bool> mask = {};
  /// Whether the emissions, and so their marginals and gradient, are [token][sequence][label].
  bool time_major = false;
  /// At most; zero is every core. The same number gives the same result.
  int threads = 0;
};

/// What is known of the labels: one of these two.
struct Targets {
  /// [sequence][token]: a label, `unknown` or `skipped`.
  std::span<const std::int64_t> labels = {};
  /// [sequence][token][label]: whether the token may have the label.
  std::span<const bool> candidates = {};
};

/// Each has the shape of its scores, and is overwritten.
template <class Real>
struct Gradient {
  std::span<Real> emissions;
  std::span<Real> transitions;
  std::span<Real> start;
  std::span<Real> end;
};

/// Labels for the tokens from `begin` on that are not skipped.
struct Span {
  std::size_t sequence = 0;
  std::size_t begin = 0;
  std::vector<std::size_t> labels;
};

/// log Z of each sequence; 0 for one with no token.
template <class Real>
void log_partition(const Scores<Real>& scores, std::span<Real> out);

/// Each label's probability at each token; 0 at a skipped one. `out` may be the emissions' memory.
template <class Real>
void marginals(const Scores<Real>& scores, std::span<Real> out);

/// For each sequence, the log of the probability of the paths that agree with the targets.
template <class Real>
void log_likelihood(const Scores<Real>& scores, const Targets& targets, std::span<Real> out);

/// The same, with the gradient of the sum of `weights` times `out`.
template <class Real>
void log_likelihood(const Scores<Real>& scores, const Targets& targets, std::span<Real> out,
                    std::span<const Real> weights, const Gradient<Real>& gradient);

/// The best paths, as [sequence][token], with `skipped` at skipped tokens. Ties go to the lowest
/// label, from the last token back.
template <class Real>
void viterbi(const Scores<Real>& scores, std::span<std::int64_t> paths);

/// The `count` best paths in order, as [sequence][rank][token]. Where a sequence has fewer, the
/// rest are all `skipped`, with a log probability of -infinity.
template <class Real>
void nbest(const Scores<Real>& scores, std::size_t count, std::span<std::int64_t> paths,
           std::span<Real> log_probabilities);

/// `count` independent draws, as [sequence][draw][token].
template <class Real>
void sample(const Scores<Real>& scores, std::size_t count, std::uint64_t seed,
            std::span<std::int64_t> paths);

/// The probability of each span's labels, whatever the other tokens have.
template <class Real>
void span_probabilities(const Scores<Real>& scores, std::span<const Span> spans,
                        std::span<Real> out);

}  // namespace suitei::lattice
