// spaCy's training pairs, [text, {"entities": [[start, end, type]]}], and its Doc.to_json(), which
// has "ents" only if entities were set, and span groups under "spans". NER Annotator wraps such
// pairs in one object, {"classes", "annotations"}, with null for each text that was skipped.
// Records from a script have the same lists of spans, and no other sign of where they came from.

#include "crf/formats/annotations/json_values.h"

namespace suitei::crf {
namespace {

Claim claim_span_lists(const Record& record) {
  // Beside words and no text, offsets count tokens.
  if (words_of(record.value) != nullptr && find_text_key(record.value) == nullptr) return {};
  std::vector<LabelKey> keys = span_keys(record.value);
  if (keys.empty()) return {};
  return {Claim::Evidence::shape, std::move(keys)};
}

bool is_spacy_doc(const JsonValue& record) {
  const JsonValue* tokens = list_member(record, "tokens");
  return tokens != nullptr && !tokens->empty() && tokens->front().contains("start") &&
         !tokens->front().contains("text");
}

Claim claim_spacy(const Record& record) {
  const bool is_spacy = record.form == Record::Form::pair || is_spacy_doc(record.value);
  return is_spacy ? claim_span_lists(record) : Claim{};
}

Annotation read_spacy(const Record& record, std::span<const std::string> keys,
                      const ReadOptions& options) {
  Annotation annotation = read_span_lists(record, keys, options);
  // Pairs are often converted from a browser's offsets, but spaCy wrote a Doc's itself.
  annotation.offsets.is_certain = is_spacy_doc(record.value);
  return annotation;
}

Claim claim_ner_annotator(const Record& record) {
  if (record.form != Record::Form::pair_of_ner_annotator) return {};
  return {Claim::Evidence::marks, span_keys(record.value)};
}

Annotation read_ner_annotator(const Record& record, std::span<const std::string> keys,
                              const ReadOptions& options) {
  Annotation annotation = read_span_lists(record, keys, options);
  annotation.offsets.usual = OffsetUnit::utf16;
  return annotation;
}

}  // namespace

const Tool spacy{"spaCy's JSON", claim_spacy, read_spacy};
const Tool ner_annotator{"NER Annotator's export", claim_ner_annotator, read_ner_annotator};
const Tool plain_spans{"texts with spans", claim_span_lists, read_span_lists};

}  // namespace suitei::crf
