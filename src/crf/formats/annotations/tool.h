#pragma once

#include <cstdint>
#include <nlohmann/json.hpp>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "crf/formats/annotations/stated_document.h"

namespace suitei::crf {

// Not io::Json, which searches an object's keys one by one.
using JsonValue = nlohmann::json;

/// One record of a JSON file, always as an object.
struct Record {
  /// What it was in the file. A pair [text, {...}] becomes that object, with a key "text".
  enum class Form : std::uint8_t { object, pair, pair_of_ner_annotator };

  JsonValue value;
  Form form = Form::object;
  std::uint64_t line = 0;
  /// Its place among the file's records, from 1.
  std::uint64_t number = 0;
};

/// A key that holds labels. A dot leads into an object, as in "spans.sc".
struct LabelKey {
  std::string name;
  bool is_empty = false;
  /// Whether nothing says that these are annotations, and not predictions or the like.
  bool is_doubtful = false;
};

/// What a tool makes of a record: whether it may have written it, and where its labels then are.
struct Claim {
  enum class Evidence : std::uint8_t {
    none,
    shape,  ///< The labels have the tool's shape, which others write too.
    marks,  ///< The record has keys that only this tool writes. Any other labels were imported.
  };
  Evidence evidence = Evidence::none;
  std::vector<LabelKey> keys = {};
};

/// What a record says, by the rules of its tool.
struct Annotation {
  /// If it is no training data, why: "records left out because ...".
  std::string_view skipped = {};

  /// The object that holds the text, under a key that the file as a whole decides.
  const JsonValue* fields = nullptr;
  std::vector<StatedSpan> spans = {};
  OffsetRule offsets = {};
  /// See Document::is_partial.
  bool is_partial = false;
  /// In place of all those, if the record comes in tokens.
  std::optional<Document> tokenized = {};

  /// Records with the same task and text are one document. With a `version` the highest stands, and
  /// otherwise their spans add up.
  std::optional<std::string> task = {};
  std::optional<double> version = {};
  /// Whether it was chosen from several annotations in the record.
  bool has_rivals = false;
  /// Whether its tags are numbers that --label-names does not name.
  bool has_unnamed_tags = false;
};

/// The rules of one annotation tool's JSON. recognition.cpp lists the tools.
struct Tool {
  /// Completes "read as ...".
  std::string_view name;
  Claim (*claim)(const Record& record);
  /// Reads the labels under `keys`. Throws InputError, without a place, for a faulty record.
  Annotation (*read)(const Record& record, std::span<const std::string> keys,
                     const ReadOptions& options);
  /// Whether all its keys are its own, so that several of them leave no doubt.
  bool owns_every_key = false;
  /// Whether it may export a path or a URL in place of the text.
  bool may_link_text = false;
};

extern const Tool label_studio, label_studio_min, prodigy, doccano, suitei_json, hugging_face,
    ner_annotator, spacy, plain_spans;

inline constexpr std::string_view not_annotated =
    "records left out because nobody has annotated them";

}  // namespace suitei::crf
