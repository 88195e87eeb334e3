// Entities in the forms that annotation tools import, and that `crf train` reads again; and as
// fields.

#include <utility>

#include "cli/crf/json_text.h"
#include "cli/crf/tag_output.h"
#include "crf/text/unicode.h"

namespace suitei::cli {
namespace {

/// A text, its entities and the other keys of its record. If the labels mark no entities, each
/// token is one.
class SpanRecord {
 public:
  SpanRecord(const TagContext& context, const Tagged& tagged)
      : found_(tagged.found), text_(tagged.text(context.format, buffer_)) {
    for (std::size_t t = 0; !context.model.marks_entities() && t < tagged.size(); ++t) {
      found_.entities.push_back(
          {context.model.labels()[found_.labels[t]], t, t + 1, found_.confidence[t]});
    }
    for (crf::Entity& entity : found_.entities) {
      if (entity.type.empty()) entity.type = "ENTITY";
    }
    if (tagged.document == nullptr) return;
    if (!tagged.document->other_keys.empty()) data_keys_ = Keys::parse(tagged.document->other_keys);
    if (!tagged.document->task_keys.empty()) task_keys_ = Keys::parse(tagged.document->task_keys);
  }

  /// Prodigy's, with offsets in code points.
  void write_spans(JsonText& json) {
    open_flat("spans", json);
    for (const crf::Entity& entity : found_.entities) {
      add_place(entity, json.open('{'));
      json.set("label", entity.type).set("score", entity.probability).close('}');
    }
    json.close(']').close('}');
  }

  /// With offsets in UTF-16 units.
  void write_doccano(JsonText& json) {
    open_flat("label", json);
    for (const crf::Entity& entity : found_.entities) {
      const auto [start, end] = offsets_of(entity, /*in_utf16=*/true);
      json.open('[').value(start).value(end).value(entity.type).close(']');
    }
    json.close(']').close('}');
  }

  /// For a project whose tags are named "label" and "text", as in its template for entities.
  void write_label_studio(JsonText& json) {
    add_keys(task_keys_, "predictions", json.open('{'));
    add_keys(data_keys_, "text", json.key("data").open('{').set("text", text_));
    json.close('}').key("predictions").open('[').open('{').set("model_version", "suitei");
    json.key("result").open('[');
    for (const crf::Entity& entity : found_.entities) {
      json.open('{').set("from_name", "label").set("to_name", "text").set("type", "labels");
      add_place(entity, json.set("score", entity.probability).key("value").open('{'));
      json.key("labels").open('[').value(entity.type).close(']').close('}').close('}');
    }
    json.close(']').close('}').close(']').close('}');
  }

 private:
  using Keys = nlohmann::json;

  /// Copies the members of `keys`, but for one that the output has of its own.
  static void add_keys(const Keys& keys, std::string_view own, JsonText& json) {
    for (const auto& member : keys.items()) {
      if (member.key() != own) json.key(member.key()).raw(member.value().dump());
    }
  }

  /// Starts one record of the text and all the keys, up to the array of spans. Of a key that both
  /// the task and its data have, the data's is kept.
  void open_flat(std::string_view spans_key, JsonText& json) {
    if (!data_keys_.is_null()) task_keys_.update(data_keys_);
    if (!task_keys_.is_null()) task_keys_.erase("text");
    add_keys(task_keys_, spans_key, json.open('{').set("text", text_));
    json.key(spans_key).open('[');
  }

  /// Entities come in order of their starts, but may overlap.
  crf::Extent offsets_of(const crf::Entity& entity, bool in_utf16) {
    const auto units_in = [&](crf::Extent bytes) {
      std::size_t units = 0;
      for (const char byte : bytes.of(text_)) {
        if (!crf::is_continuation(byte))
          units += in_utf16 && static_cast<unsigned char>(byte) >= 0xF0 ? 2 : 1;
      }
      return units;
    };
    const crf::Extent bytes = found_.bytes_of(entity);
    units_before_ += units_in({std::exchange(bytes_before_, bytes.begin), bytes.begin});
    return {units_before_, units_before_ + units_in(bytes)};
  }

  void add_place(const crf::Entity& entity, JsonText& json) {
    const auto [start, end] = offsets_of(entity, /*in_utf16=*/false);
    json.set("start", start).set("end", end).set("text", found_.bytes_of(entity).of(text_));
  }

  crf::DocumentPrediction& found_;
  std::string buffer_;
  std::string_view text_;
  /// Of the latest entity.
  std::size_t bytes_before_ = 0;
  std::size_t units_before_ = 0;
  /// Null if there are none.
  Keys data_keys_;
  Keys task_keys_;
};

template <void (SpanRecord::*write)(JsonText&), bool ends_line>
void write_record(const TagContext& context, const Tagged& tagged, std::string& out) {
  JsonText json(out);
  (SpanRecord(context, tagged).*write)(json);
  if (ends_line) out += '\n';
}

void write_fields(const TagContext& context, const Tagged& tagged, std::string& out) {
  std::string buffer;
  const std::string_view text = tagged.text(context.format, buffer);
  JsonText json(out);
  json.open('{');
  for (const auto& field : crf::fields_of(context.model, tagged.found, text))
    json.set_array(field.first, field.second.size(),
                   [&](std::size_t i) { json.value(field.second[i]); });
  json.close('}');
  out += '\n';
}

void ask_for_spans(const crf::Model& model, crf::Details& details) {
  details.entities = true;
  details.confidence = !model.marks_entities();
}

}  // namespace

const OutputFormat field_output{.name = "fields", .write = write_fields, .ask = ask_for_spans};
const OutputFormat span_output{
    .name = "spans", .write = write_record<&SpanRecord::write_spans, true>, .ask = ask_for_spans};
const OutputFormat doccano_output{.name = "doccano",
                                  .write = write_record<&SpanRecord::write_doccano, true>,
                                  .ask = ask_for_spans};
const OutputFormat label_studio_output{
    .name = "label-studio",
    .write = write_record<&SpanRecord::write_label_studio, false>,
    .ask = ask_for_spans,
    .is_array = true};

}  // namespace suitei::cli
