#include "cli/crf/json.h"

namespace suitei::cli {

io::Json feature_json(const crf::Model& model, std::size_t index) {
  const crf::Feature feature = model.feature(index);
  io::Json json;
  json["attribute"] = feature.attribute ? io::Json(*feature.attribute) : io::Json();
  json["previous_label"] =
      feature.previous_label ? io::Json(model.labels()[*feature.previous_label]) : io::Json();
  json["label"] = model.labels()[feature.label];
  json["weight"] = feature.weight;
  if (feature.ends_entity) json["ends_entity"] = true;
  if (feature.previous_ends_entity) json["previous_ends_entity"] = true;
  return json;
}

}  // namespace suitei::cli
