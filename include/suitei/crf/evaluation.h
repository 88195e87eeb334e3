#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "suitei/crf/corpus.h"
#include "suitei/crf/tagger.h"

namespace suitei::crf {

/// Counts for one label or entity type. A ratio with nothing to divide by is 0.
struct Score {
  std::string name;
  std::size_t correct = 0;
  std::size_t predicted = 0;
  std::size_t gold = 0;

  [[nodiscard]] double precision() const;
  [[nodiscard]] double recall() const;
  [[nodiscard]] double f1() const;
};

/// How many tokens of one label were given another. Both index Evaluation::labels.
struct Confusion {
  std::size_t gold = 0;
  std::size_t predicted = 0;
  std::size_t tokens = 0;
};

/// Tokens or entities grouped by their probability, and the share of them that are right.
struct ConfidenceGroup {
  std::size_t tokens = 0;
  double confidence = 0;
  double accuracy = 0;
};

/// The score of the entities whose probability is at least `threshold`.
struct ThresholdScore {
  double threshold = 0;
  Score score;
};

/// A wrongly labelled token, with the first column of it and its neighbours if there is one.
struct Mistake {
  /// Positions in the input, from 0.
  std::size_t sequence = 0;
  std::size_t token = 0;
  std::string gold;
  std::string predicted;
  /// The marginal probability of `predicted`.
  double confidence = 0;
  std::vector<std::string> before = {};
  std::string word = {};
  std::vector<std::string> after = {};
  /// Only for raw text.
  std::string file = {};
  std::uint64_t line = 0;
};

enum class ErrorKind {
  missed,    ///< No predicted entity touches a gold one.
  spurious,  ///< A predicted entity touches no gold one that was not found.
  boundary,  ///< They overlap, but their bounds differ.
  type,      ///< Only their types differ.
};

[[nodiscard]] inline Names names_of(ErrorKind /*kind*/) {
  static constexpr std::string_view names[]{"missed", "spurious", "boundary", "type"};
  return names;
}

/// A wrong entity in its text.
struct EntityError {
  std::string file;
  std::uint64_t line = 0;
  /// The position of its sequence or document in the input, from 0.
  std::size_t sequence = 0;
  std::string context;
  /// Parts of `context`. A missed entity has no prediction, and a spurious one no gold.
  std::optional<Span> gold;
  std::optional<Span> predicted;
};

/// The entity errors of one kind.
struct ErrorGroup {
  ErrorKind kind = ErrorKind::missed;
  /// Whether training had an entity with the same text; none if the model does not know.
  std::optional<bool> seen;
  std::size_t count = 0;
  /// Up to 20, from as many sequences or documents as can be, in order.
  std::vector<EntityError> examples = {};
};

/// How well a model labels a set of sequences. A gold label that the model lacks is an error.
/// Tokens without exactly one gold label are not scored, nor are entities that touch them. For
/// annotated text, entities are compared with its own spans, by character range.
struct Evaluation {
  std::size_t tokens = 0;
  std::size_t correct_tokens = 0;
  std::size_t sequences = 0;
  std::size_t correct_sequences = 0;
  /// The model's labels in order, then those it lacks.
  std::vector<Score> labels;
  /// By entity type; empty unless the labels follow IOB1, IOB2 or BIOES.
  std::vector<Score> entities;
  /// The mean over tokens of -log of the gold label's marginal probability, which counts as at
  /// least 1e-15. It is NaN, like the next, for plain lists of labels.
  double log_loss = 0;
  /// The mean absolute gap between the top label's marginal and its accuracy, over 15 bins of
  /// equal count.
  double calibration_error = 0;

  /// The pairs that occur, right ones included, in order of gold and then predicted label.
  std::vector<Confusion> confusions;
  /// The bins of `calibration_error`, each with its mean confidence, in ascending order.
  std::vector<ConfidenceGroup> reliability;
  /// The tokens whose predicted label has at least each confidence, in up to 100 steps from the
  /// surest tokens to all of them.
  std::vector<ConfidenceGroup> coverage;
  /// The 50 most confident, surest first.
  std::vector<Mistake> mistakes;

  /// The groups that occur, in order of kind.
  std::vector<ErrorGroup> entity_errors = {};
  /// Scores named "seen" and "unseen", by whether training had an entity with the same text; empty
  /// unless the model knows, as one with the built-in features does.
  std::vector<Score> entities_by_novelty = {};
  /// Scores named "words" and "tagged words", if evaluate_file() was asked for them.
  std::vector<Score> from_text = {};

  /// The entities found, in five bins of equal count; empty if their probabilities are not known.
  std::vector<ConfidenceGroup> entity_reliability = {};
  /// For 0 and some round thresholds above it, in ascending order; empty likewise.
  std::vector<ThresholdScore> entity_thresholds = {};
  /// The sequences or documents whose entities are all known, and those of them in which just these
  /// were found.
  std::size_t complete_sequences = 0;
  std::size_t exact_sequences = 0;

  /// The mean absolute gap between probability and accuracy over `entity_reliability`.
  [[nodiscard]] std::optional<double> entity_calibration_error() const;
  [[nodiscard]] double token_accuracy() const;
  [[nodiscard]] double sequence_accuracy() const;
  /// All entity types together; none if there are no entities.
  [[nodiscard]] std::optional<Score> all_entities() const;
};

/// What to judge a model by.
enum class Metric { log_loss, accuracy, entity_f1 };

[[nodiscard]] inline Names names_of(Metric /*kind*/) {
  static constexpr std::string_view names[]{"log_loss", "accuracy", "entity_f1"};
  return names;
}
[[nodiscard]] constexpr bool higher_is_better(Metric metric) { return metric != Metric::log_loss; }
/// Throws InvalidArgument for `entity_f1` if the labels mark no entities.
[[nodiscard]] double metric_value(const Evaluation& evaluation, Metric metric);

/// Scores labelled sequences as they arrive, keeping 16 bytes for each token. The result does not
/// depend on the batches or the threads.
class Evaluator {
 public:
  explicit Evaluator(const Tagger& tagger);
  Evaluator(Evaluator&& other) noexcept;
  Evaluator& operator=(Evaluator&& other) noexcept;
  ~Evaluator();

  /// Zero `threads` uses every core available to the process.
  void add(std::span<const Sequence> sequences, int threads = 0);
  /// Tags annotated texts as Tagger::tag_text() does. Each counts as one sequence.
  void add(std::span<const Document> documents, int threads = 0);
  [[nodiscard]] Evaluation result() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

struct ReadOptions;

/// Reads and scores a labelled file. Throws InputError if it has no labelled token.
/// `from_text` also joins each sequence's words, and scores the words and tags found in that text.
[[nodiscard]] Evaluation evaluate_file(const Tagger& tagger, const std::filesystem::path& path,
                                       ReadOptions options, bool from_text = false);

/// The corpus must have been made with the model's template.
[[nodiscard]] Evaluation evaluate(const Model& model, const Corpus& corpus, int threads = 0);

/// Scores labels from anywhere, one list for each sequence. Labels are listed as they first
/// appear. Throws InvalidArgument unless the two have the same shape.
[[nodiscard]] Evaluation evaluate(std::span<const std::vector<std::string>> gold,
                                  std::span<const std::vector<std::string>> predicted);

/// One self-contained HTML page: scores by label, confusion matrix, reliability diagram, accuracy
/// against the share of tokens kept, entity errors in their text, and the most confident mistakes.
[[nodiscard]] std::string html_report(const Evaluation& evaluation,
                                      std::string_view title = "Evaluation");

}  // namespace suitei::crf
