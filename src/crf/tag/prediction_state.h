#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "crf/compiled/token_scorer.h"
#include "crf/features/attribute_list.h"
#include "crf/scores/feature_lattice.h"
#include "crf/tag/attribute_finder.h"
#include "crf/tag/calibration.h"
#include "crf/text/entity_scheme.h"
#include "crf/text/label_states.h"
#include "suitei/crf/tagger.h"
#include "suitei/limits.h"

namespace suitei::crf {

using lattice::QuickViterbi;

/// One thread's scorers: in each precision, one for each of TaggerData::compiled. Each is made when
/// it is first needed.
struct TokenScorers {
  template <class Real>
  using ByVariant = std::array<std::optional<TokenScorer<Real>>, 2>;
  std::tuple<ByVariant<float>, ByVariant<double>> by_precision;
};

/// Everything here but `model` speaks of its states, which only Prediction turns into labels.
struct TaggerData {
  TaggerData(Model fitted, const TaggerOptions& options);
  TaggerData(const TaggerData&) = delete;
  TaggerData& operator=(const TaggerData&) = delete;
  ~TaggerData();

  Model model;
  Decoder decoder;
  bool keep_labels;
  double recall_bias;
  const LabelStates& states;
  EntityScheme scheme;
  Bans bans;
  /// For each column of the dense rows: its attribute or StringIndex::absent, and a padded row of
  /// its weights.
  std::vector<std::uint32_t> dense_attributes;
  AlignedVector<double> dense_weights;
  PaddedRows padded_rows;
  /// For the model's weights, which for Bayes are the posterior mean.
  Potentials potentials;
  std::vector<Potentials> draws;
  /// For decoding by marginals: no scores, only the bans.
  std::optional<Potentials> bans_only;
  /// For words, and for characters if the features have rules of their own for those.
  std::array<std::optional<CompiledModel>, 2> compiled;
  /// What the recall bias adds to each state.
  std::vector<double> state_bias;
  /// If the labels are a best path under plain transitions.
  std::optional<QuickViterbi> quick_viterbi;
  std::optional<Calibration> calibration;
  /// See repeated_names.h; 0 if the model has none.
  double repeat_bonus;
  /// For the model's nested_model().
  std::optional<Tagger> nested;

  /// Which of `compiled` is for this sequence.
  [[nodiscard]] std::size_t variant_for(const Sequence& sequence) const;

  /// Scorers outlast the calls and threads that fill their caches of words.
  [[nodiscard]] std::unique_ptr<TokenScorers> borrow_scorers() const;
  void return_scorers(std::unique_ptr<TokenScorers> scorers) const;

 private:
  friend class Prediction::State;

  [[nodiscard]] std::atomic<TokenScorers*>& idle_place(std::size_t turn) const;

  /// Owned, or null. There is no lock, which a forked child could inherit while it is held.
  mutable std::array<std::atomic<TokenScorers*>, limits::threads> idle_scorers_ = {};
  mutable std::atomic<Prediction::State*> idle_state_ = nullptr;
};

/// The tokens of a sequence that are to be labelled. The others are context for their features.
struct SequencePart {
  const Sequence* sequence = nullptr;
  /// What the sources made of the whole sequence.
  const SourceFeatures* sourced = nullptr;
  Range tokens = {};
  /// By token of the part: the ids of further attributes, and the states that it is held to.
  TokenLists<std::uint32_t> attributes = {};
  LabelSets states = {};
};

/// One sequence as a tagger sees it, and what has been worked out about it. Reuse it, to keep its
/// memory.
class Prediction::State {
 public:
  explicit State(std::shared_ptr<const TaggerData> tagger) : tagger_(std::move(tagger)) {}

  /// The tagger keeps the last small state that was retired, so that a call for one sentence need
  /// not allocate.
  [[nodiscard]] static std::unique_ptr<State> obtain(std::shared_ptr<const TaggerData> tagger);
  static void retire(std::unique_ptr<State> state);

  void load(std::shared_ptr<const Sequence> sequence) {
    load(read(*(sequence_ = std::move(sequence))));
  }
  /// Runs the sources over a sequence, and gives all of it as a part. It is valid until the next
  /// call, while the sequence lives.
  [[nodiscard]] SequencePart read(const Sequence& sequence);
  /// What it refers to must stay as it is while this is in use.
  void load(SequencePart part);
  [[nodiscard]] const SequencePart& part() const { return part_; }
  /// Between these two, it keeps the same scorers, whose caches then stay in one core's memory.
  void hold_scorers() { scorers_ = tagger_->borrow_scorers(); }
  void return_scorers() { tagger_->return_scorers(std::move(scorers_)); }
  /// What the caller knows of the work to come, so that the model may be compiled in time for it.
  void expect(ExpectedWork work) { expected_ = work; }
  /// Loads a sequence of a corpus, given the model's id for each of the corpus's attributes and
  /// labels, or StringIndex::absent.
  void load(const EncodedTokens& corpus, std::size_t sequence,
            std::span<const std::uint32_t> attribute_ids, std::span<const std::uint32_t> label_ids);

  [[nodiscard]] const TaggerData& tagger() const { return *tagger_; }
  [[nodiscard]] Observations input() const {
    const std::span<const std::uint32_t> columns = tagger_->dense_attributes;
    const DenseRows* dense = summed_.empty() && !columns.empty() ? dense_ : nullptr;
    return {token_starts_, attributes_, values_, &allowed_, 0, summed_, dense, columns};
  }
  /// Makes input() list the attributes that were summed too.
  void list_all_attributes();
  [[nodiscard]] std::size_t size() const { return size_; }
  /// The lattice of the model's weights. The best labels alone may be found without it, so a caller
  /// that wants probabilities too saves time by asking for it first.
  FeatureLattice& lattice();

  /// The decoder's choice of states, and the labels that they stand for.
  [[nodiscard]] const Path& states();
  [[nodiscard]] const Path& labels();
  [[nodiscard]] std::vector<ScoredPath> nbest(std::size_t count);
  /// Whether the user's dictionary put this entity there.
  [[nodiscard]] bool is_user_name(const EntitySpan& entity) const;
  /// Fills in each path's probability.
  void weigh(std::span<ScoredPath> paths);

  /// The states that a token allows, and their marginals.
  [[nodiscard]] Labels allowed(std::size_t token) { return lattice().labels(token); }
  [[nodiscard]] std::span<const double> marginals(std::size_t token);
  [[nodiscard]] double label_marginal(std::size_t token, std::size_t label);
  /// The marginals of a token's labels, given those of its allowed states. Valid until the next
  /// call.
  [[nodiscard]] std::span<const double> by_label(std::size_t token,
                                                 std::span<const double> marginals);
  [[nodiscard]] std::span<const double> marginal_table();

  /// Memory for a caller that makes the sequences it loads.
  [[nodiscard]] Sequence& scratch_sequence() { return scratch_; }

  /// The lattice of the model's weights, after forward().
  [[nodiscard]] Lattice& summed_lattice();
  /// Probabilities are the mean over this many lattices: one for each draw, or that one alone.
  [[nodiscard]] std::size_t components() const {
    return std::max<std::size_t>(tagger_->draws.size(), 1);
  }
  /// After forward(). Valid until the next call; ask for them in order.
  [[nodiscard]] Lattice& component(std::size_t index);

 private:
  void clear();
  /// Calls `use(scorer)`, with null if the model has no tables of this precision yet.
  template <class Real>
  void with_scorer(const auto& use);
  [[nodiscard]] bool has_uncompiled_attributes() const;
  /// From the scorer, or if that is null from the lattice. Empty if the lattice has failed.
  [[nodiscard]] std::span<const float> float_scores(TokenScorer<float>* scorer);
  [[nodiscard]] bool find_states_quickly();
  void find_attributes(TokenScorer<double>* scorer);
  void take_compiled_rows(std::span<const double> rows, Range tokens);
  /// Lists `compiled_ids_`, what any `features` make, and the part's own attributes. If `adds` is
  /// not null, those that its tables would hold go to `summed_` instead.
  void list_attributes(Range tokens, const FeatureTemplate* features, const CompiledModel* adds);
  void find_allowed_labels();
  void hold_user_names();
  void require_path(bool found, const Lattice& lattice) const;
  [[nodiscard]] std::span<const double> mean_marginals();
  [[nodiscard]] std::vector<double> bias_by_cell();
  void decode_marginals(std::span<const double> marginals);
  void find_draw_changes();

  std::shared_ptr<const TaggerData> tagger_;
  std::string file_;
  std::uint64_t line_ = 0;
  std::unique_ptr<TokenScorers> scorers_;
  ExpectedWork expected_;
  Sequence scratch_;
  std::shared_ptr<const Sequence> sequence_;
  SourceFeatures sourced_;
  SequencePart part_;
  std::size_t size_ = 0;
  /// The most tokens that it has had, and so has memory for.
  std::size_t longest_ = 0;
  /// Null unless it serves the part. If it does, the sequence is read only when scores are needed.
  const CompiledModel* compiled_ = nullptr;
  std::size_t variant_ = 0;
  /// The part's rows. They are copied if they are not the first of their sequence.
  const DenseRows* dense_ = nullptr;
  DenseRows copied_rows_;
  AttributeList names_;
  AttributeFinder finder_;
  std::vector<std::size_t> token_starts_ = {0};
  std::vector<std::uint32_t> attributes_;
  std::vector<double> values_;
  /// The scores of the compiled attributes and the dense rows.
  AlignedVector<double> summed_;
  /// The attributes that the compiled rules gave a piece, if they give no scores.
  TokenLists<std::uint32_t> compiled_ids_;
  LabelSets allowed_;
  std::vector<EntitySpan> user_names_;

  AlignedVector<float> float_scores_;
  QuickViterbi::Scratch viterbi_scratch_;
  bool has_lattice_ = false;
  FeatureLattice lattice_;
  /// One for each draw, or for a long sequence one that serves them in turn.
  std::vector<FeatureLattice> draw_lattices_;
  std::vector<std::size_t> loaded_draws_;
  /// By cell of `lattice_` and then by draw: how the state score differs from the mean.
  std::vector<double> draw_changes_;

  // Each is empty until it is needed.
  Path states_;
  Path labels_;
  std::vector<double> mean_marginals_;
  std::vector<double> marginal_table_;
  std::vector<double> label_row_;
};

/// Calls `visit(position, prediction)` on `threads` for each position below `count`, after
/// `load(position, state)`. They have about so many `tokens` in all that are not yet encoded.
void predict_each(const Tagger& tagger, std::size_t count, int threads,
                  const std::function<void(std::size_t, Prediction::State&)>& load,
                  const std::function<void(std::size_t, Prediction&)>& visit,
                  std::size_t tokens = 0);

template <class Real>
void Prediction::State::with_scorer(const auto& use) {
  const Tables<Real>* const tables =
      compiled_ != nullptr ? compiled_->tables<Real>(size(), expected_) : nullptr;
  if (tables == nullptr) return use(nullptr);
  std::unique_ptr<TokenScorers> borrowed = scorers_ ? nullptr : tagger_->borrow_scorers();
  std::optional<TokenScorer<Real>>& scorer = std::get<TokenScorers::ByVariant<Real>>(
      (scorers_ ? scorers_ : borrowed)->by_precision)[variant_];
  use(scorer ? &*scorer : &scorer.emplace(*compiled_, *tables));
  if (borrowed) tagger_->return_scorers(std::move(borrowed));
}

}  // namespace suitei::crf
