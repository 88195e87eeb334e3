#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "lattice/exact/steps.h"

namespace suitei::lattice {

/// The paths of one sequence, in float64 and for any scores. Time and memory follow the labels that
/// each token allows. Reuse it, to keep its memory.
///
/// Each token has a row with one number for each slot of labels(token).
class Lattice {
 public:
  /// Token t may have the labels `labels_of(t)`, or any if there are none, and `fill(t, row)` adds
  /// their scores to its row. The transitions, changes and labels must stay alive and unchanged.
  /// The scores start from 0, or from `initial`, which has a padded row of all labels for each
  /// token.
  template <class LabelsOf, class Fill>
  void load(const Transitions& transitions, const StepChanges* changes, std::size_t tokens,
            LabelsOf labels_of, Fill fill, std::span<const double> initial = {}) {
    tokens_.resize(tokens);
    cells_ = 0;
    for (std::size_t t = 0; t < tokens; ++t) {
      const Labels some = labels_of(t);
      tokens_[t] = {some.empty() ? transitions.all_labels() : some, cells_};
      cells_ += padded(labels(t).size());
    }
    start(transitions, changes, initial);
    for (std::size_t t = 0; t < tokens; ++t) fill(t, &scores_[offset(t)]);
    shift_scores();
  }
  /// The paths of `whole` that keep to `labels[token]`, a subset of its own, wherever that is not
  /// empty. Scores and log_partition() are then relative to the whole's best state scores.
  void narrow(const Lattice& whole, std::span<const Labels> labels);
  /// The tokens and labels of `shape`, with the score `score_of(cell)` for each of its cells.
  template <class ScoreOf>
  void rescore(const Lattice& shape, const Transitions& transitions, const StepChanges* changes,
               ScoreOf score_of) {
    const auto same = [&](std::size_t t) { return shape.labels(t); };
    load(transitions, changes, shape.size(), same, [&](std::size_t t, double* row) {
      for (std::size_t i = 0; i < labels(t).size(); ++i) row[i] += score_of(offset(t) + i);
    });
  }

  [[nodiscard]] std::size_t size() const { return tokens_.size(); }
  [[nodiscard]] Labels labels(std::size_t token) const { return tokens_[token].labels; }
  /// Where the token's row starts in marginals().
  [[nodiscard]] std::size_t offset(std::size_t token) const { return tokens_[token].offset; }
  [[nodiscard]] std::size_t cells() const { return cells_; }
  /// A state score, less the largest of its token.
  [[nodiscard]] double score(std::size_t cell) const { return scores_[cell]; }

  [[nodiscard]] bool has_failed() const { return dead_end_.has_value(); }
  /// After a failure: the token at which every path was banned or a score
  /// overflowed.
  [[nodiscard]] std::size_t dead_end() const { return dead_end_.value_or(0); }
  [[nodiscard]] bool has_overflowed() const { return has_overflowed_; }

  /// The best path's labels. Ties go to the lowest label, from the last token back.
  [[nodiscard]] bool viterbi(std::vector<std::size_t>& path);
  /// After viterbi(): by slot of `token`, the best score of the tokens up to it, given the `next`
  /// token's label (ignored at the last token), up to a constant. Valid until the next call.
  [[nodiscard]] std::span<const double> choices(std::size_t token, std::size_t next);

  /// Sums over all paths. Everything below needs it.
  [[nodiscard]] bool forward();
  [[nodiscard]] double log_partition() const { return shift_ + log_sum_; }
  [[nodiscard]] double log_probability(std::span<const std::size_t> path);
  /// -log of the probability of the paths in `part`, which was narrowed from this.
  [[nodiscard]] double loss(const Lattice& part) const { return log_sum_ - part.log_partition(); }

  /// By slot of `token`, the probability of its label given the `next` token's (ignored at the last
  /// token); all 0 if that is impossible. Valid until the next call.
  [[nodiscard]] std::span<const double> conditionals(std::size_t token, std::size_t next);

  /// The rows of all tokens, padded with 0.
  [[nodiscard]] std::span<const double> marginals();

  /// The probabilities of the pairs of slots at the step into `token`.
  struct Pairs {
    std::size_t token;
    Labels from, to;
    const double* in;
    Block block;
    const double* ratios;

    double operator()(std::size_t i, std::size_t j) const {
      return in[i] * block.at(i, j) * ratios[j];
    }
  };
  /// Finds the marginals, so call it once and before marginals(). It shows each step to `visit`,
  /// and returns the sum of the steps that have all labels on both sides: a matrix of padded rows,
  /// or nothing if there is no such step.
  std::span<const double> count_pairs(const std::function<void(const Pairs&)>& visit);

 private:
  struct Token {
    Labels labels;
    std::size_t offset;
  };
  enum class Stage { loaded, summed, marginalised };

  void start(const Transitions& transitions, const StepChanges* changes,
             std::span<const double> initial);
  void shift_scores();
  void ban(std::size_t token, std::span<const std::uint32_t> banned);
  [[nodiscard]] std::span<double> add_column(const double* row, std::size_t token,
                                             std::size_t next);
  [[nodiscard]] bool check_finite(double top, std::size_t token);

  [[nodiscard]] bool forward_scaled();
  [[nodiscard]] bool forward_logarithmic();
  [[nodiscard]] Block shifted_factors(std::size_t token);

  const Transitions* transitions_ = nullptr;
  const LatticeKernels* kernels_ = nullptr;
  Steps steps_;
  std::vector<Token> tokens_;
  std::size_t cells_ = 0;
  /// Whether every token has all the labels.
  bool is_full_ = false;
  std::optional<std::size_t> dead_end_;
  bool has_overflowed_ = false;
  Stage stage_ = Stage::loaded;

  /// State scores less each token's largest; `shift_` is the sum of those.
  AlignedVector<double> scores_;
  double shift_ = 0;
  /// Viterbi's messages, less each token's largest.
  AlignedVector<double> best_;

  /// Forward messages: summing to 1 at each token, or, if `is_logarithmic_`, as logarithms with a
  /// largest of 0.
  AlignedVector<double> alphas_;
  bool is_logarithmic_ = false;
  double log_sum_ = 0;
  /// Until count_pairs() reaches a token, its row holds its forward message before the state
  /// scores.
  AlignedVector<double> marginals_;

  // Scratch.
  AlignedVector<double> row_;
  AlignedVector<double> incoming_;
  AlignedVector<double> ratios_;
  AlignedVector<double> ones_;
  std::vector<std::uint32_t> live_;
  std::vector<double> block_;
  std::vector<double> pairs_;
};

/// Grows a buffer without ever shrinking or clearing it.
template <class Allocator>
void reserve_cells(std::vector<double, Allocator>& buffer, std::size_t cells) {
  if (buffer.size() < cells) buffer.resize(cells);
}

}  // namespace suitei::lattice
