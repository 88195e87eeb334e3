#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "suitei/crf/model.h"
#include "suitei/crf/sequence.h"

namespace suitei::crf {

/// A label for each token, as indices into Model::labels().
using Path = std::vector<std::size_t>;

enum class Decoder {
  viterbi,   ///< The most probable path. Ties go to the lowest label index.
  marginal,  ///< The permitted path with the most labels expected to be right.
};

/// Rules that make every entity well formed.
enum class Scheme {
  none,
  bio,    ///< I-X only after B-X or I-X.
  bioes,  ///< Every entity is S-X, or B-X, any I-X, then E-X. U- and L- stand for S- and E-.
};

[[nodiscard]] inline Names names_of(Decoder /*kind*/) {
  static constexpr std::string_view names[]{"viterbi", "marginal"};
  return names;
}
[[nodiscard]] inline Names names_of(Scheme /*kind*/) {
  static constexpr std::string_view names[]{"none", "bio", "bioes"};
  return names;
}

/// Every path and probability is conditional on these constraints, and on each token's
/// Sequence::allow_label(). What is left unset is as the model was saved with it.
struct TaggerOptions {
  std::optional<Decoder> decoder = {};
  std::optional<double> recall_bias = {};
  std::optional<Scheme> scheme = {};
  /// Pairs of a label and one that may not follow it, besides those saved with the model.
  std::vector<std::pair<std::string, std::string>> forbidden_transitions = {};
  /// Holds each token to its own label or candidates, if the model has any of them.
  bool keep_labels = false;

  [[nodiscard]] Options list() {
    return {
        {"decoder", &decoder,
         "Choose the likeliest path, or the likeliest label for each token (default: as saved, or "
         "viterbi)"},
        {"recall_bias", &recall_bias,
         "Added to the score of each entity when labels are chosen: above 0 finds more, below 0 "
         "only the surer (default: as tuned, or 0)",
         between(-50, 50)},
        {"scheme", &scheme, "Allow only well-formed entities (default: as saved, or none)",
         unset_or_up_to()},
    };
  }
};

/// The decoder and constraints that a model keeps for its taggers.
[[nodiscard]] TaggerOptions saved_options(const Model& model);
/// The model with these in their place. A recall bias stays unless another is given.
[[nodiscard]] Model with_saved_options(Model model, const TaggerOptions& options);

struct ScoredPath {
  Path labels;
  double log_probability = 0;
};

/// The tokens from `begin` up to, but not including, `end`.
struct Entity {
  std::string type;
  std::size_t begin = 0;
  std::size_t end = 0;
  /// That an entity of this type has exactly these bounds; calibrated, if the model was.
  double probability = 0;
};

/// One feature's part in a path's score: `value` times its weight.
struct Contribution {
  std::size_t token = 0;
  /// For Model::feature().
  std::size_t feature = 0;
  double value = 1;
  double score = 0;
};

/// The entropy of a token's label, in nats.
struct Uncertainty {
  double total = 0;
  /// The part that more training data would remove: the mutual information between the label and
  /// the weights. It is 0 unless the model is Bayes.
  double reducible = 0;
};

/// What a DocumentPrediction holds besides the tokens and their labels. Each takes time, and what
/// is not asked for stays empty.
struct Details {
  bool offsets = true;
  bool confidence = true;
  bool entities = true;
  bool log_probability = false;
  /// With the score and log Z.
  bool explanation = false;
  bool marginals = false;
  bool uncertainty = false;
  /// If the model has a dictionary.
  bool entries = false;

  /// How many of the likeliest labellings to list, and how many random ones.
  int nbest = 0;
  int samples = 0;
  /// Whether those get the confidence, entities and explanation too, if the best labels do.
  bool of_every_labelling = false;
  /// Samples depend on the seed and on the document's position, but not on batches or threads. For
  /// a batch that is part of a stream, give the position of its first document.
  std::uint64_t seed = 0;
  std::uint64_t first_position = 0;
};

/// One way to label a whole document. Tokens are numbered through all of it.
struct Labelling {
  Path labels = {};
  /// Where each token lies in the text as it was given: in bytes, and in code points. An
  /// alternative has its own only if the model finds words and labels together.
  std::vector<Extent> tokens = {};
  std::vector<Extent> offsets = {};
  /// Each token's entry in the dictionary, as fields with commas between; empty if it has none.
  std::vector<std::string> entries = {};
  /// The marginal probability of each label.
  std::vector<double> confidence = {};
  /// In order of their first tokens, and then longest first. Only those of the best labelling
  /// include the nested ones, which have no labels.
  std::vector<Entity> entities = {};
  double log_probability = 0;
  /// The features that the labels fire, which add up to `score`.
  std::vector<Contribution> explanation = {};
  double score = 0;
};

/// A document's tokens, the labelling that the decoder chooses, and the alternatives. Each figure
/// means what it does in Prediction. It is a plain value, and holds no reference to its tagger.
struct DocumentPrediction : Labelling {
  std::vector<Labelling> nbest;
  std::vector<Labelling> samples;
  /// One row of all the labels for each token.
  std::vector<double> marginals;
  std::vector<Uncertainty> uncertainty;
  double log_partition = 0;
  /// For a sequence: that of its own labels, if the model has them all.
  std::optional<double> given_log_probability;

  [[nodiscard]] Extent bytes_of(const Entity& entity) const {
    return {tokens[entity.begin].begin, tokens[entity.end - 1].end};
  }
  [[nodiscard]] Extent offsets_of(const Entity& entity) const {
    return {offsets[entity.begin].begin, offsets[entity.end - 1].end};
  }
};

/// The texts of each type, in order of appearance. A type that was not found is left out.
using FieldTexts = std::vector<std::pair<std::string, std::vector<std::string>>>;

/// The entities found in `text`; or, if the model marks none, each run of one label.
[[nodiscard]] FieldTexts fields_of(const Model& model, const DocumentPrediction& found,
                                   std::string_view text);

/// A model's distribution over the paths of one sequence. It does its work on first use and keeps
/// it, so it serves one thread at a time. It outlives the Tagger and Sequence it came from.
///
/// For a Bayes model, every probability is an average over the posterior draws. A path of the
/// wrong length, or a token or label out of range, throws InvalidArgument.
class Prediction {
 public:
  Prediction(Prediction&& other) noexcept;
  Prediction& operator=(Prediction&& other) noexcept;
  ~Prediction();

  /// The number of tokens.
  [[nodiscard]] std::size_t size() const;

  /// The path that the tagger's decoder chooses. For a Bayes model, `viterbi` takes from the best
  /// paths under the mean weights the one with the most labels expected to be right.
  [[nodiscard]] const Path& labels();

  /// The `count` most probable paths, best first; fewer if they run out. For a Bayes model the
  /// candidates are the best paths under the mean weights.
  [[nodiscard]] std::vector<ScoredPath> nbest(std::size_t count);

  /// Independent random paths.
  [[nodiscard]] std::vector<ScoredPath> sample(std::size_t count, std::uint64_t seed = 0);

  /// The probability of each label at each token: one row of all the labels for each token.
  [[nodiscard]] std::span<const double> marginals();
  [[nodiscard]] double marginal(std::size_t token, std::size_t label);

  /// Minus infinity for a path that the constraints forbid.
  [[nodiscard]] double log_probability(std::span<const std::size_t> path);

  /// That the tokens from `begin` on have these labels, whatever the others have.
  [[nodiscard]] double span_probability(std::size_t begin, std::span<const std::size_t> labels);

  /// The entities that `path` marks; none unless the labels follow IOB1, IOB2 or BIOES.
  [[nodiscard]] std::vector<Entity> entities(std::span<const std::size_t> path);

  /// One for each token.
  [[nodiscard]] std::vector<Uncertainty> uncertainty();

  /// The features that `path` fires, token by token. They add up to score(path).
  [[nodiscard]] std::vector<Contribution> explain(std::span<const std::size_t> path) const;

  /// A path's probability is exp(score - log_partition). For a Bayes model these two, and
  /// explain(), use the mean weights.
  [[nodiscard]] double score(std::span<const std::size_t> path) const;
  [[nodiscard]] double log_partition();

  /// For the library's own use.
  class State;
  explicit Prediction(std::unique_ptr<State> state);
  [[nodiscard]] State& state() { return *state_; }

 private:
  std::unique_ptr<State> state_;
};

struct TaggerData;

/// Labels sequences. Immutable, cheap to copy and safe to share between threads.
///
/// A sequence's own labels are ignored unless `keep_labels` is set. Calls throw InputError if a
/// token lacks a column, allows a label that the model lacks, or if the constraints leave no path.
class Tagger {
 public:
  /// Throws InvalidArgument for a forbidden transition's label that the model lacks, or a scheme
  /// that its labels do not follow.
  explicit Tagger(const Model& model, const TaggerOptions& options = {});

  [[nodiscard]] const Model& model() const;

  [[nodiscard]] Path tag(const Sequence& sequence) const;
  /// Zero `threads` uses every core available to the process.
  [[nodiscard]] std::vector<Path> tag(std::span<const Sequence> sequences, int threads = 0) const;

  [[nodiscard]] Prediction predict(const Sequence& sequence) const;
  /// The same without a copy of the sequence, which must not change while the prediction lives.
  [[nodiscard]] Prediction predict(std::shared_ptr<const Sequence> sequence) const;
  /// Calls `visit(position, prediction)` for each sequence, from several threads at once and in
  /// no fixed order. The prediction is valid during that call only.
  void predict(std::span<const Sequence> sequences,
               const std::function<void(std::size_t, Prediction&)>& visit, int threads = 0) const;

  /// Cuts raw text of any length into tokens as the model was trained to, and labels them.
  [[nodiscard]] DocumentPrediction tag_text(std::string_view text,
                                            const Details& details = {}) const;
  [[nodiscard]] std::vector<DocumentPrediction> tag_text(std::span<const Document> documents,
                                                         int threads = 0,
                                                         const Details& details = {}) const;

  /// The same, as fields_of() gives it.
  [[nodiscard]] FieldTexts parse(std::string_view text) const;

  /// Calls `visit(position, prediction)` for each document as it is finished, from several threads
  /// at once. It may change the prediction, or move from it.
  using DocumentVisitor = std::function<void(std::size_t, DocumentPrediction&)>;
  void predict(std::span<const Document> documents, const Details& details,
               const DocumentVisitor& visit, int threads = 0) const;
  /// The same for sequences, whose predictions have no `tokens` or `offsets`.
  void predict(std::span<const Sequence> sequences, const Details& details,
               const DocumentVisitor& visit, int threads = 0) const;

  /// For the library's own use.
  [[nodiscard]] const std::shared_ptr<const TaggerData>& data() const { return data_; }

 private:
  std::shared_ptr<const TaggerData> data_;
};

/// How unsure the model is of a sequence, whatever its length: the mean over tokens of the
/// reducible uncertainty for a Bayes model, and of the total otherwise. Label the highest first.
[[nodiscard]] double labelling_priority(Prediction& prediction);

struct RankedSequence {
  /// In the input.
  std::size_t position = 0;
  double priority = 0;
};

/// All the sequences by descending labelling_priority(); ties keep their order.
[[nodiscard]] std::vector<RankedSequence> rank(const Tagger& tagger,
                                               std::span<const Sequence> sequences,
                                               int threads = 0);

}  // namespace suitei::crf
