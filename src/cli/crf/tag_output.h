#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "crf/formats/conllu.h"
#include "crf/text/words.h"
#include "suitei/crf/reader.h"
#include "suitei/crf/tagger.h"

namespace suitei::cli {

/// What is the same for all of the input.
struct TagContext {
  const crf::Model& model;
  const crf::Details& details;
  crf::Format format;
  /// Where CoNLL-U holds the labels, if the model or the user says.
  std::optional<crf::LabelField> label_field;
  /// By label: a tab, its name and a line end, and then a block of padding.
  static constexpr std::size_t block = 32;
  std::vector<std::string> line_endings = {};
};

/// A document, or else a sequence of a batch, and what was found in it.
struct Tagged {
  crf::DocumentPrediction& found;
  const crf::Document* document = nullptr;
  const crf::SequenceBatch* batch = nullptr;
  /// In the batch.
  std::size_t position = 0;
  /// Prints and empties the start of a long record, if all the earlier records are out.
  std::function<void(std::string&)> print_early = {};

  [[nodiscard]] std::size_t size() const { return found.labels.size(); }
  [[nodiscard]] const crf::Sequence& sequence() const { return batch->sequences()[position]; }
  [[nodiscard]] std::size_t line() const {
    return document != nullptr ? document->line : sequence().line();
  }
  [[nodiscard]] std::string_view word(std::size_t token) const {
    return document != nullptr ? found.tokens[token].of(document->text) : sequence().word(token);
  }
  /// The same for an alternative, which may cut the text its own way.
  [[nodiscard]] std::string_view word(const crf::Labelling& labelling, std::size_t token) const {
    return labelling.tokens.empty() ? word(token) : labelling.tokens[token].of(document->text);
  }

  /// The text in which `found.tokens` lie. A sequence has neither until this joins its words.
  [[nodiscard]] std::string_view text(crf::Format format, std::string& buffer) const {
    if (document != nullptr) return document->text;
    return buffer = format == crf::Format::conllu
                        ? crf::conllu_text(*batch, position, found.tokens)
                        : crf::join_words(sequence(), {0, size()}, &found.tokens);
  }
};

struct OutputFormat {
  std::string_view name;
  /// Appends the record of one document or sequence.
  void (*write)(const TagContext& context, const Tagged& tagged, std::string& out);
  /// Adds what it needs to the details that the user asked for.
  void (*ask)(const crf::Model& model, crf::Details& details) = nullptr;
  /// Whether it can show n-best lists, samples, marginals, uncertainty and explanations.
  bool has_details = false;
  /// Whether its records are the items of one JSON array.
  bool is_array = false;
};

extern const OutputFormat column_output, conllu_output, json_output, span_output, doccano_output,
    label_studio_output, field_output, mecab_output, wakati_output;

}  // namespace suitei::cli
