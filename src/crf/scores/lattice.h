#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "crf/scores/steps.h"

namespace suitei::crf {

/// The paths of one sequence under one weight vector, in float64 and for any finite scores. Time
/// and memory follow the labels that each token allows. Reuse it, to keep its memory.
///
/// Each token has a row with one number for each slot of labels(token).
class Lattice {
 public:
  /// Scores the tokens. The potentials and whatever `input` views must stay alive and unchanged.
  void load(const Potentials& potentials, const Observations& input);
  /// The paths of `whole` that keep to `labels[token]`, a subset of its own, wherever that is not
  /// empty. Scores and log_partition() are then relative to the whole's best state scores.
  void narrow(const Lattice& whole, std::span<const Labels> labels);
  /// The paths of `mean` under a posterior draw, which adds changes[cell * stride] to each state
  /// score. As after narrow(), log_partition() is relative.
  void perturb(const Lattice& mean, const Potentials& draw, const double* changes,
               std::size_t stride);
  /// The tokens and labels of `shape` with other scores, laid out like its marginals().
  void rescore(const Lattice& shape, const Potentials& potentials, std::span<const double> scores);

  [[nodiscard]] std::size_t size() const { return tokens_.size(); }
  [[nodiscard]] Labels labels(std::size_t token) const { return tokens_[token].labels; }
  /// Where the token's row starts in marginals().
  [[nodiscard]] std::size_t offset(std::size_t token) const { return tokens_[token].offset; }
  [[nodiscard]] std::size_t cells() const { return cells_; }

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

  /// Adds `scale` times the gradient of loss(part): the expected feature counts less the part's.
  /// Call it at most once after forward() of both, and not after marginals().
  void add_gradient(Lattice& part, double scale, std::span<double> gradient);

 private:
  struct Token {
    Labels labels;
    std::size_t offset;
  };
  enum class Stage { loaded, summed, marginalised };

  template <class LabelsOf, class Fill>
  void build(const Potentials& potentials, const Observations& input, LabelsOf labels_of,
             Fill fill);
  void ban(std::size_t token, std::span<const std::uint32_t> banned);
  [[nodiscard]] std::span<double> add_column(const double* row, std::size_t token,
                                             std::size_t next);
  [[nodiscard]] bool check_finite(double top, std::size_t token);

  [[nodiscard]] bool forward_scaled();
  [[nodiscard]] bool forward_logarithmic();
  [[nodiscard]] Block shifted_factors(std::size_t token);
  void backward(double scale, double* gradient);
  void add_pair_counts(double scale, double* gradient);

  const Potentials* potentials_ = nullptr;
  const LatticeKernels* kernels_ = nullptr;
  Observations input_;
  Steps steps_;
  std::vector<Token> tokens_;
  std::size_t cells_ = 0;
  std::optional<std::size_t> dead_end_;
  bool has_overflowed_ = false;
  Stage stage_ = Stage::loaded;

  /// State scores less each token's largest; `shift_` is the sum of those.
  std::vector<double> scores_;
  double shift_ = 0;
  /// Viterbi's messages, less each token's largest.
  std::vector<double> best_;

  /// Forward messages: summing to 1 at each token, or, if `is_logarithmic_`, as logarithms with a
  /// largest of 0.
  std::vector<double> alphas_;
  bool is_logarithmic_ = false;
  double log_sum_ = 0;
  /// Until backward() reaches a token, its row holds its forward message before the state scores.
  std::vector<double> marginals_;

  // Scratch.
  std::vector<double> row_;
  std::vector<double> incoming_;
  std::vector<double> ratios_;
  std::vector<double> ones_;
  std::vector<std::uint32_t> live_;
  std::vector<double> block_;
  std::vector<double> pairs_;
};

/// Grows a buffer without ever shrinking or clearing it.
inline void reserve_cells(std::vector<double>& buffer, std::size_t cells) {
  if (buffer.size() < cells) buffer.resize(cells);
}

}  // namespace suitei::crf
