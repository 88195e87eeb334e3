#pragma once

#include <atomic>
#include <optional>
#include <tuple>
#include <vector>

#include "base/team.h"
#include "crf/compiled/patterns.h"
#include "crf/compiled/window_table.h"
#include "lattice/quick/viterbi.h"
#include "suitei/crf/sequence.h"

namespace suitei::crf {

struct ModelData;

/// By pattern.
template <class Real>
using Tables = std::vector<WindowTable<Real>>;

/// The tokens that a caller is about to tag, and threads that are free to make tables for them.
struct ExpectedWork {
  std::size_t tokens = 0;
  Team* team = nullptr;
};

/// A model's weights, rearranged so that a token's scores take a few look-ups and no attribute is
/// spelt out: a WindowTable for each pattern of its template. A model without a template has one
/// table, by the attributes' whole names. Threads may share it.
///
/// There are tables of floats for best paths, and tables of doubles for probabilities. Each kind is
/// made once the tagger has met enough text to repay it, and no result may depend on when that is.
/// So weights are first rounded to the multiples of a power of two that is just coarse enough for a
/// token's sum to be exact, in any order. That moves them by about 1e-13.
class CompiledModel {
 public:
  /// The most ready-made attributes that a token may have and still be served.
  static constexpr std::size_t most_attributes = 256;

  /// `model` must outlive this. The built-in features have two sets of rules; see builtin.h.
  CompiledModel(const ModelData& model, double largest_weight, bool by_characters);

  /// Whether the tables can give these tokens all that the rules would. Without a template, their
  /// attributes must have the values 0 and 1.
  [[nodiscard]] bool serves(const Sequence& sequence, Range tokens) const;

  /// Whether a token's row holds the score of each label. Posterior draws and transition features
  /// need the attributes themselves, so then it holds 1 + the id of each rule's attribute, or 0.
  [[nodiscard]] bool gives_scores() const { return gives_scores_; }
  /// Whether scores are small enough for floats to tell a best path from a near tie.
  [[nodiscard]] bool suits_floats() const { return suits_floats_; }
  [[nodiscard]] bool has_template() const { return !rules_->rules.empty(); }
  /// The padded size of a row.
  template <class Real>
  [[nodiscard]] std::size_t stride() const {
    return lattice::in_lines<Real>(width_);
  }

  /// The tables for tagging so many tokens, or null. They are made when the tokens met without
  /// them, and those that are expected, would take as long.
  template <class Real>
  [[nodiscard]] const Tables<Real>* tables(std::size_t tokens, ExpectedWork expected = {}) const;
  [[nodiscard]] bool has_tables() const {
    return std::get<0>(lazy_).is_ready || std::get<1>(lazy_).is_ready;
  }

  /// Adds an attribute's scores to a row, as the tables would.
  void add_scores(std::uint32_t attribute, double* row) const;

  [[nodiscard]] const ModelData& model() const { return model_; }
  [[nodiscard]] const TemplateRules& rules() const { return *rules_; }
  [[nodiscard]] const Patterns& patterns() const { return *patterns_; }
  [[nodiscard]] double rounded(double weight) const { return weight + rounder_ - rounder_; }

 private:
  /// There is no lock, which a forked child could inherit while it is held. Other threads go on
  /// without the tables while one makes them.
  template <class Real>
  struct Lazy {
    std::atomic<std::size_t> tokens_met = 0;
    std::atomic<bool> is_claimed = false;
    std::atomic<bool> is_ready = false;
    Tables<Real> tables;
  };

  [[nodiscard]] std::size_t break_even_tokens() const;

  const ModelData& model_;
  std::optional<TemplateRules> builtin_;
  const TemplateRules* rules_;
  /// Empty if nothing is served.
  std::optional<Patterns> patterns_;
  /// A number so large that adding it drops the bits of a weight that a sum could not keep.
  double rounder_ = 0;
  bool gives_scores_ = false;
  bool suits_floats_ = false;
  std::size_t width_ = 0;
  /// How many rules one attribute may belong to.
  std::size_t overlap_ = 1;
  mutable std::tuple<Lazy<float>, Lazy<double>> lazy_;
};

/// The largest magnitude, or a little more.
[[nodiscard]] double largest_weight(const ModelData& model);

}  // namespace suitei::crf
