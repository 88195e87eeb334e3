#pragma once

#include <cstddef>
#include <exception>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "suitei/crf/corpus.h"
#include "suitei/crf/model.h"
#include "suitei/crf/sequence.h"
#include "suitei/limits.h"
#include "suitei/warning.h"

namespace suitei::crf {

/// parse_format() knows every format, with or without an enumerator.
enum class Format {
  columns,   ///< A token on each line, its label last; a blank line ends a sequence.
  conllu,    ///< CoNLL-U. A token's one column is its FORM.
  crfsuite,  ///< A label and ready-made attributes on each line.
  text,      ///< Raw text, a document on each line.
  spans,     ///< JSON or JSON Lines with text and character offsets.
  brat,      ///< Pairs of NAME.txt and NAME.ann: a folder of them, or one .ann file.
  fields,    ///< A table or JSON records: a text, and the value of each of its fields.
};

/// The CoNLL-U field that holds the labels.
enum class LabelField { upos, xpos, feats };

/// What the offsets of spans count. An emoji is one code point, two units of UTF-16 and four bytes.
enum class OffsetUnit { code_points, utf16, bytes };

[[nodiscard]] Names names_of(Format kind);
[[nodiscard]] inline Names names_of(LabelField /*kind*/) {
  static constexpr std::string_view names[]{"upos", "xpos", "feats"};
  return names;
}
[[nodiscard]] inline Names names_of(OffsetUnit /*kind*/) {
  static constexpr std::string_view names[]{"code_points", "utf16", "bytes"};
  return names;
}
[[nodiscard]] inline Format parse_format(std::string_view name) {
  return from_string<Format>("the format", name);
}

/// A field without a comment is described in list().
struct ReadOptions {
  std::optional<Format> format = {};
  std::string encoding = {};
  std::optional<LabelField> label_field = {};
  std::string unknown_label = {};
  std::string label_separator = {};
  std::optional<std::size_t> allowed_column = {};

  /// Whether every token has a label. If not, a column file has labels only if it has more columns
  /// than `model` was trained on.
  bool labelled = true;

  /// The model that will tag the sequences, if any.
  std::optional<Model> model = {};

  /// Zero uses every core available to the process.
  int threads = 0;

  /// Labelled data: faulty records are left out, with a warning. Otherwise, for a long-lived pipe:
  /// a malformed sequence comes back empty, with its fault in SequenceBatch::check(), and has no
  /// bearing on how later ones are read.
  bool keep_going = false;

  /// How many columns the training template reads. Past these, columns that an annotation tool
  /// fills with placeholders are left out.
  std::size_t template_columns = 0;
  std::vector<std::string> label_names = {};
  /// Without a `model`, the template whose tokeniser splits raw text.
  std::optional<FeatureTemplate> features = {};
  /// Told what was mended or left out, once a file has been read to its end.
  std::function<void(const Warning&)> on_warning = {};
  /// Told then which tool's rules a file of annotations was read by.
  std::function<void(std::string_view)> on_note = {};

  std::string text_key = {};
  std::vector<std::string> label_key = {};
  std::optional<OffsetUnit> offset_unit = {};
  bool keep_empty = false;

  [[nodiscard]] Options list() {
    return {
        {"format", &format,
         "Format of the data (default: by file name, or else columns; text for a model trained on "
         "text, and crfsuite for one without a template)"},
        {"encoding", &encoding,
         "Encoding of text input, such as CP932, EUC-JP or UTF-16; 'bytes' decodes nothing "
         "(default: UTF-8)"},
        {"label_field", &label_field,
         "CoNLL-U field that holds the labels (default: as in training, or upos)"},
        {"unknown_label", &unknown_label, "What stands for a label that is not known, such as ?"},
        {"label_separator", &label_separator,
         "What stands between the candidates for a label, such as | in NOUN|VERB"},
        {"allowed_column", &allowed_column,
         "Column, from 0, that lists each token's allowed labels as A|B, or * or _ for any",
         between(0, limits::crf_columns)},
        {"label_names", &label_names,
         "What JSON's labels 0, 1, 2... stand for, such as O,B-PER,I-PER"},
        {"text_key", &text_key,
         "JSON key or column that holds the text (default: the one with the spans' stated text, or "
         "text)"},
        {"label_key", &label_key,
         "JSON key, column or tag of Label Studio that holds labels; may be repeated (default: the "
         "annotation tool's own, or every field)"},
        {"offset_unit", &offset_unit,
         "What the offsets of spans count (default: what fits the file's spans)"},
        {"keep_empty", &keep_empty,
         "For fields: learn that a row with no values has no fields, instead of skipping it"},
        {"keep_going", &keep_going, "Leave out the labelled records that have a fault, and go on"},
    };
  }
};

/// The format in which a file of this name will be read.
[[nodiscard]] Format format_of(const std::filesystem::path& path, const ReadOptions& options);

/// Whether the format holds raw text, and so can be read as documents.
[[nodiscard]] bool holds_text(Format format);

/// What to train on these files with, if the user names no template: the built-in features, or none
/// if all the files hold ready-made attributes.
[[nodiscard]] FeatureTemplate default_template(std::span<const std::filesystem::path> paths,
                                               const ReadOptions& options);

/// `model`, which was trained on these files, remembering how they wrote labels. It then reads
/// other files in the same way by default.
[[nodiscard]] Model remember_reading(Model model, std::span<const std::filesystem::path> paths,
                                     const ReadOptions& options);

/// Where the lines of one sequence lie in the text of a batch.
struct SequenceText {
  std::size_t begin = 0;
  std::size_t end = 0;
  std::uint64_t first_line = 0;
};

/// Consecutive sequences of a file, none empty, and their text. Reuse it, to keep its memory.
class SequenceBatch {
 public:
  [[nodiscard]] std::span<const Sequence> sequences() const { return {sequences_.data(), size_}; }

  /// What they were cut from, if the format holds raw text.
  [[nodiscard]] std::span<const Document> documents() const { return documents_; }

  /// The number of a token's line in its file.
  [[nodiscard]] std::uint64_t line_number(std::size_t sequence, std::size_t token) const;

  /// A token's line, without the line end; in raw text, the token itself.
  [[nodiscard]] std::string_view line(std::size_t sequence, std::size_t token) const {
    if (!documents_.empty()) return sequences_[sequence].word(token);
    const std::vector<std::size_t>& marks = marks_[sequence];
    return {text_.data() + marks[2 * token + 1], text_.data() + marks[2 * token + 2]};
  }

  /// The lines before a token that are no token, with their line ends: comments, CoNLL-U ranges and
  /// empty nodes, -DOCSTART-. `token` may be the sequence's size, for those after the last.
  [[nodiscard]] std::string_view lines_before(std::size_t sequence, std::size_t token) const {
    if (!documents_.empty()) return {};
    const std::vector<std::size_t>& marks = marks_[sequence];
    const std::size_t line_end = token == 0 ? 0 : 1;
    return {text_.data() + marks[2 * token] + line_end, text_.data() + marks[2 * token + 1]};
  }

  /// What a comment "# id = ..." or "# sent_id = ..." calls the sequence, or nothing.
  [[nodiscard]] std::string_view id(std::size_t sequence) const;

  /// Throws the sequence's InputError, if ReadOptions::keep_going held one back.
  void check(std::size_t sequence) const;

 private:
  friend class SequenceReader;

  std::shared_ptr<const std::string> file_;
  std::string text_;
  std::vector<SequenceText> parts_;
  std::size_t size_ = 0;
  std::vector<Sequence> sequences_;
  /// For each sequence, offsets in `text_`: its start, each token's start and end, and its end.
  std::vector<std::vector<std::size_t>> marks_;
  std::vector<std::exception_ptr> faults_;
  /// In place of the text and the marks, if the format holds raw text.
  std::vector<Document> documents_;
};

class DocumentStream;

/// Streams the sequences of a file, which may be gzip, or of standard input for "-". Raw text is
/// cut into tokens, and its spans become BIO labels.
class SequenceReader {
 public:
  explicit SequenceReader(const std::filesystem::path& path, ReadOptions options = {});
  /// Reads documents that are in memory.
  SequenceReader(std::vector<Document> documents, ReadOptions options);
  SequenceReader(SequenceReader&& other) noexcept;
  SequenceReader& operator=(SequenceReader&& other) noexcept;
  ~SequenceReader();

  /// Reads `text` as if it were a file called `name`.
  [[nodiscard]] static SequenceReader from_text(std::string text, ReadOptions options = {},
                                                std::string name = "text");

  /// Replaces `batch` by the next megabyte or so of sequences; from a pipe, by as few as one, if no
  /// more have arrived. Returns false at the end. Throws InputError naming the file and line.
  bool read(SequenceBatch& batch);

  /// read() in two steps, for a caller that has threads of its own. The first takes the lines of
  /// about so many bytes, and returns how many sequences they hold: 0 at the end. Any number of
  /// threads may be in the second meanwhile. The format must not hold raw text, read() must have
  /// been called once, and ReadOptions::keep_going must not be set.
  std::size_t read_lines(SequenceBatch& batch, std::size_t bytes);
  void parse_lines(SequenceBatch& batch) const;

  [[nodiscard]] Format format() const;

 private:
  struct State;
  SequenceReader(const std::filesystem::path& path, std::optional<std::string> text,
                 ReadOptions options);

  std::unique_ptr<State> state_;
  /// In place of the state, if the format holds raw text.
  std::unique_ptr<DocumentStream> documents_;
};

/// Streams the documents of a file in a format that holds text; by default, `text`.
class DocumentReader {
 public:
  explicit DocumentReader(const std::filesystem::path& path, ReadOptions options = {});
  DocumentReader(DocumentReader&& other) noexcept;
  DocumentReader& operator=(DocumentReader&& other) noexcept;
  ~DocumentReader();

  /// As SequenceReader::read().
  bool read(std::vector<Document>& documents);

 private:
  std::unique_ptr<DocumentStream> stream_;
};

/// Adds every sequence of the files to `corpus`. Throws InputError for a file that has none.
void read_into(Corpus& corpus, std::span<const std::filesystem::path> paths,
               const ReadOptions& options = {});

}  // namespace suitei::crf
