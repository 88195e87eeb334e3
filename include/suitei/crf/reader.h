#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "suitei/crf/corpus.h"
#include "suitei/crf/model.h"
#include "suitei/crf/sequence.h"

namespace suitei::crf {

enum class Format {
  columns,   ///< A token on each line, its label last; a blank line ends a sequence.
  conllu,    ///< CoNLL-U. A token's one column is its FORM.
  crfsuite,  ///< A label and ready-made attributes on each line.
};

/// The CoNLL-U field that holds the labels.
enum class LabelField { upos, xpos };

[[nodiscard]] std::string_view to_string(Format format);
[[nodiscard]] std::string_view to_string(LabelField field);
[[nodiscard]] Format parse_format(std::string_view name);
[[nodiscard]] LabelField parse_label_field(std::string_view name);

struct ReadOptions {
  /// By default `conllu` for a file so named, `crfsuite` if `model` reads no columns, and
  /// otherwise `columns`.
  std::optional<Format> format;

  /// A name that iconv knows. Empty means UTF-8, and "bytes" takes the bytes as they are.
  std::string encoding;

  /// By default the "label_field" in the metadata of `model`, or else UPOS.
  std::optional<LabelField> label_field;

  /// A label written like this is unknown. Empty means that none is.
  std::string unknown_label;

  /// Stands between the candidates of a label that is one of several, as in "NOUN|VERB". Empty
  /// means that labels are never split.
  std::string label_separator;

  /// This column, counted from 0, is no observation: it lists the labels that the token may take,
  /// between `label_separator` or "|". "*" and "_" allow any.
  std::optional<std::size_t> allowed_column;

  /// Whether every token has a label. If not, a column file has labels only if it has more columns
  /// than `model` was trained on.
  bool labelled = true;

  /// The model that will tag the sequences, if any.
  std::optional<Model> model;

  /// Zero uses every core available to the process.
  int threads = 0;
};

/// The format in which a file of this name will be read.
[[nodiscard]] Format format_of(const std::filesystem::path& path, const ReadOptions& options);

/// Consecutive sequences of a file, none empty, and their text. Reuse it, to keep its memory.
class SequenceBatch {
 public:
  [[nodiscard]] std::span<const Sequence> sequences() const { return {sequences_.data(), size_}; }

  /// A token's line, without the line end.
  [[nodiscard]] std::string_view line(std::size_t sequence, std::size_t token) const;

  /// The lines before a token that are no token, with their line ends: comments, CoNLL-U ranges and
  /// empty nodes, -DOCSTART-. `token` may be the sequence's size, for those after the last.
  [[nodiscard]] std::string_view lines_before(std::size_t sequence, std::size_t token) const;

 private:
  friend class SequenceReader;

  std::shared_ptr<const std::string> file_;
  std::string text_;
  std::size_t size_ = 0;
  std::vector<Sequence> sequences_;
  /// For each sequence, offsets in `text_`: its start, each token's start and end, and its end.
  std::vector<std::vector<std::size_t>> marks_;
};

/// Streams the sequences of a file, which may be gzip, or of standard input for "-".
class SequenceReader {
 public:
  explicit SequenceReader(const std::filesystem::path& path, ReadOptions options = {});
  SequenceReader(SequenceReader&& other) noexcept;
  SequenceReader& operator=(SequenceReader&& other) noexcept;
  ~SequenceReader();

  /// Reads `text` as if it were a file called `name`.
  [[nodiscard]] static SequenceReader from_text(std::string text, ReadOptions options = {},
                                                std::string name = "text");

  /// Replaces `batch` by the next megabyte or so of sequences; from a pipe, by as few as one, if no
  /// more have arrived. Returns false at the end. Throws InputError naming the file and line.
  bool read(SequenceBatch& batch);

  [[nodiscard]] Format format() const;

 private:
  struct State;
  explicit SequenceReader(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

/// Adds every sequence of the files to `corpus`. Throws InputError for a file that has none.
void read_into(Corpus& corpus, std::span<const std::filesystem::path> paths,
               const ReadOptions& options = {});

}  // namespace suitei::crf
