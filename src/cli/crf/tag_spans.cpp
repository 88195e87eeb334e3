// Predictions in the forms that annotation tools import, and that `crf train` reads again.

#include "cli/crf/json_text.h"
#include "cli/crf/tag_output.h"
#include "crf/formats/conllu.h"
#include "crf/text/unicode.h"
#include "crf/text/words.h"
#include "io/text/json.h"

namespace suitei::cli {
namespace {

/// Adds the members of a JSON object, if `object` is not empty.
JsonItems with_members(JsonItems items, std::string_view object) {
  if (!object.empty()) items.next() += object.substr(1, object.size() - 2);
  return items;
}

/// Collects a text and its entities; if the labels mark none, each token is one.
class SpanWriter : public TagWriter {
 public:
  explicit SpanWriter(const TagContext& context) : context_(context) {}

  void add(const TaggedSequence& tagged) final {
    const crf::Sequence& sequence = tagged.sequence;
    const std::size_t before = text_.size();
    std::vector<crf::Extent> tokens;
    if (tagged.document != nullptr) {
      other_keys_ = tagged.document->other_keys;
      task_keys_ = tagged.document->task_keys;
      text_ += sequence.text();
      for (std::size_t t = 0; t < sequence.size(); ++t) tokens.push_back(sequence.extent(t));
    } else if (context_.format == crf::Format::conllu) {
      text_ = crf::conllu_text(*tagged.batch, tagged.position, tokens);
    } else {
      text_ = crf::join_words(sequence, {0, sequence.size()}, &tokens);
    }
    const crf::Path& path = tagged.prediction.labels();
    std::vector<crf::Entity> entities = tagged.prediction.entities(path);
    for (std::size_t t = 0; !context_.model.marks_entities() && t < path.size(); ++t) {
      entities.push_back(
          {context_.model.labels()[path[t]], t, t + 1, tagged.prediction.marginal(t, path[t])});
    }
    for (const crf::Entity& entity : entities) {
      found_.push_back({{before + tokens[entity.begin].begin, before + tokens[entity.end - 1].end},
                        entity.type.empty() ? "ENTITY" : entity.type,
                        entity.probability});
    }
  }

 protected:
  struct Found {
    crf::Extent bytes;
    std::string type;
    double probability;
  };

  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] const std::vector<Found>& found() const { return found_; }

  /// The text, and what else its record had.
  [[nodiscard]] JsonItems data_record() const {
    JsonItems record;
    record.set("text", text_);
    return with_members(std::move(record), other_keys_);
  }
  [[nodiscard]] JsonItems task_record() const { return with_members({}, task_keys_); }

  /// Both as one record. Of a key that both have, the data's is kept.
  [[nodiscard]] JsonItems flat_record() const {
    if (task_keys_.empty() || other_keys_.empty()) return with_members(data_record(), task_keys_);
    nlohmann::json keys = nlohmann::json::parse(task_keys_);
    keys.update(nlohmann::json::parse(other_keys_));
    return with_members(JsonItems().set("text", text_), keys.dump());
  }

  [[nodiscard]] JsonItems place_of(const Found& span, crf::CharacterCounter& counter) const {
    const auto [start, end] = counter.of(span.bytes);
    return JsonItems().set("start", start).set("end", end).set("text", span.bytes.of(text_));
  }

 private:
  const TagContext& context_;
  std::string text_;
  std::string_view other_keys_;
  std::string_view task_keys_;
  std::vector<Found> found_;
};

struct ProdigyWriter final : SpanWriter {
  using SpanWriter::SpanWriter;

  std::string finish() override {
    crf::CharacterCounter counter(text());
    JsonItems spans;
    for (const Found& span : found()) {
      spans.add_object(
          place_of(span, counter).set("label", span.type).set("score", span.probability));
    }
    return flat_record().set_array("spans", spans).as_object() + '\n';
  }
};

struct DoccanoWriter final : SpanWriter {
  using SpanWriter::SpanWriter;

  std::string finish() override {
    std::size_t byte = 0;
    std::size_t units = 0;
    const auto utf16_offset = [&](std::size_t end) {
      for (; byte < end; ++byte) {
        if (!crf::is_continuation(text()[byte]))
          units += static_cast<unsigned char>(text()[byte]) >= 0xF0 ? 2 : 1;
      }
      return units;
    };
    JsonItems spans;
    for (const Found& span : found()) {
      const std::size_t start = utf16_offset(span.bytes.begin);
      spans.add_array(JsonItems().add(start).add(utf16_offset(span.bytes.end)).add(span.type));
    }
    return flat_record().set_array("label", spans).as_object() + '\n';
  }
};

/// For a project whose tags are named "label" and "text", as in its template for entities.
struct LabelStudioWriter final : SpanWriter {
  using SpanWriter::SpanWriter;

  std::string finish() override {
    crf::CharacterCounter counter(text());
    JsonItems results;
    for (const Found& span : found()) {
      JsonItems result;
      result.set("from_name", "label")
          .set("to_name", "text")
          .set("type", "labels")
          .set("score", span.probability);
      results.add_object(result.set_object(
          "value", place_of(span, counter).set_array("labels", JsonItems().add(span.type))));
    }
    JsonItems predictions;
    predictions.add_object(JsonItems().set("model_version", "suitei").set_array("result", results));
    return task_record()
        .set_object("data", data_record())
        .set_array("predictions", predictions)
        .as_object();
  }
};

}  // namespace

const OutputFormat span_output{.name = "spans", .writer = make_writer<ProdigyWriter>};
const OutputFormat doccano_output{.name = "doccano", .writer = make_writer<DoccanoWriter>};
const OutputFormat label_studio_output{
    .name = "label-studio", .writer = make_writer<LabelStudioWriter>, .is_array = true};

}  // namespace suitei::cli
