#include <cmath>

#include "cli/crf/json_text.h"
#include "cli/crf/tag_output.h"
#include "report/crf_results.h"
#include "suitei/crf/segment.h"

namespace suitei::cli {
namespace {

void add_offsets(const crf::Labelling& labelling, JsonText& json) {
  json.set_array("offsets", labelling.offsets.size(), [&](std::size_t t) {
    json.open('[').value(labelling.offsets[t].begin).value(labelling.offsets[t].end).close(']');
  });
}

void add_input(const Tagged& tagged, JsonText& json) {
  json.set("line", tagged.line());
  if (const crf::Document* document = tagged.document) {
    if (document->fills_file) json.set("file", document->file);
    json.set("text", document->text);
    add_offsets(tagged.found, json);
  } else {
    if (const std::string_view id = tagged.batch->id(tagged.position); !id.empty())
      json.set("id", id);
    if (tagged.sequence().columns().empty()) return;
  }
  json.set_array("tokens", tagged.size(), [&](std::size_t t) { json.value(tagged.word(t)); });
}

void add_entries(const crf::Labelling& labelling, JsonText& json) {
  const std::vector<std::string>& entries = labelling.entries;
  json.set_array("fields", entries.size(), [&](std::size_t t) { json.value(entries[t]); });
  json.set_array("lemmas", entries.size(),
                 [&](std::size_t t) { json.value(crf::lemma_of(entries[t])); });
  json.set_array("readings", entries.size(),
                 [&](std::size_t t) { json.value(crf::reading_of(entries[t])); });
}

void add_labelling(const crf::Model& model, const crf::Labelling& labelling, JsonText& json) {
  const std::vector<std::string>& names = model.labels();
  json.set_array("labels", labelling.labels.size(),
                 [&](std::size_t t) { json.value(names[labelling.labels[t]]); });
  json.set("probability", std::exp(labelling.log_probability));
  json.set("log_probability", labelling.log_probability);
}

void add_entity(const Tagged& tagged, const crf::Entity& entity, JsonText& json) {
  json.open('{').set("type", entity.type).set("begin", entity.begin).set("end", entity.end);
  if (tagged.document != nullptr) {
    json.set("text", tagged.found.bytes_of(entity).of(tagged.document->text));
  } else if (!tagged.sequence().columns().empty()) {
    json.set("text", tagged.sequence().words(entity.begin, entity.end));
  }
  json.set("probability", entity.probability);
  if (tagged.document != nullptr) {
    const auto [start, end] = tagged.found.offsets_of(entity);
    json.set("start_char", start).set("end_char", end);
  }
  json.close('}');
}

void add_details(const TagContext& context, const Tagged& tagged, JsonText& json) {
  const crf::DocumentPrediction& found = tagged.found;
  const std::vector<std::string>& names = context.model.labels();
  const std::size_t tokens = found.labels.size();
  if (context.details.uncertainty) {
    json.set_array("uncertainty", tokens,
                   [&](std::size_t t) { json.value(found.uncertainty[t].total); });
    json.set_array("reducible_uncertainty", tokens,
                   [&](std::size_t t) { json.value(found.uncertainty[t].reducible); });
  }
  if (context.details.marginals) {
    json.set_array("marginals", tokens, [&](std::size_t t) {
      json.open('{');
      for (std::size_t label = 0; label < names.size(); ++label)
        json.set(names[label], found.marginals[t * names.size() + label]);
      json.close('}');
    });
  }
  const auto add_list = [&](std::string_view key, const std::vector<crf::Labelling>& list) {
    json.set_array(key, list.size(), [&](std::size_t i) {
      add_labelling(context.model, list[i], json.open('{'));
      if (!list[i].tokens.empty()) {
        json.set_array("tokens", list[i].tokens.size(),
                       [&](std::size_t t) { json.value(tagged.word(list[i], t)); });
        add_offsets(list[i], json);
        add_entries(list[i], json);
      }
      json.close('}');
    });
  };
  if (context.details.nbest > 0) add_list("nbest", found.nbest);
  if (context.details.samples > 0) add_list("samples", found.samples);
  if (!context.details.explanation) return;
  json.set("score", found.score).set("log_partition", found.log_partition);
  json.set_array("explanation", found.explanation.size(), [&](std::size_t i) {
    const crf::Contribution& part = found.explanation[i];
    io::Json item{{"token", part.token}};
    item.update(report::feature_json(context.model, part.feature));
    item.update({{"value", part.value}, {"score", part.score}});
    json.raw(io::to_text(item, -1));
  });
}

void write_json(const TagContext& context, const Tagged& tagged, std::string& out) {
  const crf::Model& model = context.model;
  const crf::DocumentPrediction& found = tagged.found;
  JsonText json(out, tagged.print_early);
  add_input(tagged, json.open('{'));
  add_labelling(model, found, json);
  json.set_array("confidence", tagged.size(),
                 [&](std::size_t t) { json.value(found.confidence[t]); });
  json.set_array("entities", found.entities.size(),
                 [&](std::size_t i) { add_entity(tagged, found.entities[i], json); });
  if (context.details.entries) add_entries(found, json);
  if (found.given_log_probability) json.set("given_log_probability", *found.given_log_probability);
  add_details(context, tagged, json);
  out += "}\n";
}

void ask_for_json(const crf::Model& model, crf::Details& details) {
  details.entries = crf::dictionary_width(model) > 0;
  details.offsets = details.confidence = details.entities = details.log_probability = true;
}

}  // namespace

const OutputFormat json_output{
    .name = "json", .write = write_json, .ask = ask_for_json, .has_details = true};

}  // namespace suitei::cli
