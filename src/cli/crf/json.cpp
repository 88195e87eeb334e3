#include "cli/crf/json.h"

#include <algorithm>
#include <cmath>

#include "cli/crf/tag_output.h"

namespace suitei::cli {
namespace {

using io::Json;

/// Whether a word starts in U+3000 to U+9FFF or among the full-width forms.
bool is_unspaced(std::string_view word) {
  const auto lead = static_cast<unsigned char>(word.empty() ? 0 : word.front());
  return (lead >= 0xE3 && lead <= 0xE9) || lead == 0xEF;
}

/// An array of `item(i)` for each i below `count`.
template <class Item>
Json json_array(std::size_t count, Item item) {
  Json array = Json::array();
  array.get_ref<Json::array_t&>().reserve(count);
  for (std::size_t i = 0; i < count; ++i) array.push_back(item(i));
  return array;
}

void add_path(const crf::Model& model, const crf::ScoredPath& path, Json& json) {
  json["labels"] =
      json_array(path.labels.size(), [&](std::size_t t) { return model.labels()[path.labels[t]]; });
  json["probability"] = std::exp(path.log_probability);
  json["log_probability"] = path.log_probability;
}

Json paths_json(const crf::Model& model, const std::vector<crf::ScoredPath>& paths) {
  return json_array(paths.size(), [&](std::size_t i) {
    Json json;
    add_path(model, paths[i], json);
    return json;
  });
}

Json entities_json(const crf::Sequence& sequence, const std::vector<crf::Entity>& entities) {
  return json_array(entities.size(), [&](std::size_t i) {
    const crf::Entity& entity = entities[i];
    Json json;
    json["type"] = entity.type;
    json["begin"] = entity.begin;
    json["end"] = entity.end;
    if (!sequence.columns().empty()) json["text"] = text_of(sequence, {entity.begin, entity.end});
    json["probability"] = entity.probability;
    return json;
  });
}

Json marginals_json(const crf::Model& model, crf::Prediction& prediction) {
  return json_array(prediction.size(), [&](std::size_t t) {
    // The labels are distinct, and inserting each by key would search all those before it.
    Json::object_t row;
    row.reserve(model.labels().size());
    for (const std::string& label : model.labels()) {
      row.emplace_back(label, prediction.marginal(t, row.size()));
    }
    return Json(std::move(row));
  });
}

Json explanation_json(const crf::Model& model, const std::vector<crf::Contribution>& parts) {
  return json_array(parts.size(), [&](std::size_t i) {
    Json json;
    json["token"] = parts[i].token;
    json.update(feature_json(model, parts[i].feature));
    json["value"] = parts[i].value;
    json["score"] = parts[i].score;
    return json;
  });
}

/// The sequence's own labels, if each token has one that the model knows.
std::optional<crf::Path> given_path(const crf::Model& model, const crf::Sequence& sequence) {
  crf::Path path;
  for (std::size_t t = 0; t < sequence.size(); ++t) {
    if (sequence.labels().count(t) != 1) return std::nullopt;
    const std::optional<std::size_t> label = model.find_label(sequence.labels().at(t, 0));
    if (!label) return std::nullopt;
    path.push_back(*label);
  }
  return path;
}

}  // namespace

Json feature_json(const crf::Model& model, std::size_t index) {
  const crf::Feature feature = model.feature(index);
  Json json;
  json["attribute"] = feature.attribute ? Json(*feature.attribute) : Json();
  json["previous_label"] =
      feature.previous_label ? Json(model.labels()[*feature.previous_label]) : Json();
  json["label"] = model.labels()[feature.label];
  json["weight"] = feature.weight;
  return json;
}

std::string text_of(const crf::Sequence& sequence, Range tokens) {
  std::string text;
  bool wants_space = false;
  for (std::size_t t = tokens.begin; t < tokens.end; ++t) {
    if (sequence.columns().count(t) == 0) continue;
    const std::string_view word = sequence.columns().at(t, 0);
    if (wants_space && !is_unspaced(word)) text += ' ';
    text += word;
    wants_space = !is_unspaced(word);
  }
  return text;
}

std::string error_json(const crf::Sequence& sequence, std::string_view message) {
  return io::to_text(Json{{"line", sequence.line()}, {"error", message}}, -1) + '\n';
}

void append_tagged_json(const TaggedSequence& tagged, const TagDetails& details, std::string& out) {
  const crf::Model& model = tagged.model;
  const crf::Sequence& sequence = tagged.batch.sequences()[tagged.position];
  crf::Prediction& prediction = tagged.prediction;
  const crf::Path& path = prediction.labels();
  Json json;
  json["line"] = sequence.line();
  if (const std::string_view id = tagged.batch.id(tagged.position); !id.empty()) json["id"] = id;
  if (!sequence.columns().empty()) {
    json["tokens"] =
        json_array(path.size(), [&](std::size_t t) { return text_of(sequence, {t, t + 1}); });
  }
  add_path(model, {path, prediction.log_probability(path)}, json);
  json["confidence"] =
      json_array(path.size(), [&](std::size_t t) { return prediction.marginal(t, path[t]); });
  json["entities"] = entities_json(sequence, prediction.entities(path));
  if (const std::optional<crf::Path> given = given_path(model, sequence)) {
    json["given_log_probability"] = prediction.log_probability(*given);
  }
  if (details.uncertainty) {
    const std::vector<crf::Uncertainty> tokens = prediction.uncertainty();
    json["uncertainty"] = json_array(path.size(), [&](std::size_t t) { return tokens[t].total; });
    json["reducible_uncertainty"] =
        json_array(path.size(), [&](std::size_t t) { return tokens[t].reducible; });
  }
  if (details.marginals) json["marginals"] = marginals_json(model, prediction);
  if (details.nbest > 0) json["nbest"] = paths_json(model, prediction.nbest(details.nbest));
  if (details.samples > 0) {
    json["samples"] = paths_json(model, prediction.sample(details.samples, tagged.seed));
  }
  if (details.explain) {
    json["score"] = prediction.score(path);
    json["log_partition"] = prediction.log_partition();
    json["explanation"] = explanation_json(model, prediction.explain(path));
  }
  out += io::to_text(json, -1);
  out += '\n';
}

}  // namespace suitei::cli
