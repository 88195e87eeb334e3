// What training gives, as JSON.

#include <algorithm>

#include "crf/analyser/lattice_analyser.h"
#include "report/crf_results.h"

namespace suitei::report {

io::Json as_json(const crf::TrainResult& result) {
  // The weights over a dictionary are not the model's chain's, and all of them are kept.
  const bool is_lattice =
      crf::lattice_analyser_of(result.model.feature_template().resources()) != nullptr;
  // An entity model may gain a few weights after the fit, which are not among those trained.
  const std::size_t active_features =
      is_lattice ? result.features : std::min(result.features, result.model.weights().size());
  io::Json json{
      {"objective", result.objective},      {"iterations", result.iterations},
      {"features", result.features},        {"stop_reason", to_string(result.stop_reason)},
      {"active_features", active_features}, {"labels", result.model.labels().size()},
      {"sequences", result.sequences},      {"tokens", result.tokens},
      {"seconds", result.seconds},          {"serial_share", result.serial_share},
      {"warnings", io::Json::array()},      {"warning_codes", io::Json::array()}};
  for (const Warning& warning : result.warnings) {
    json["warnings"].push_back(warning.message);
    json["warning_codes"].push_back(warning.code);
  }
  if (const auto& sampler = result.sampler) {
    json["sampler"] = {{"steps", sampler->steps},
                       {"step_size", sampler->step_size},
                       {"r_hat", sampler->r_hat},
                       {"effective_draws", sampler->effective_draws}};
  }
  return json;
}

io::Json as_json(const crf::Trial& trial) {
  return {{"c1", trial.c1},
          {"c2", trial.c2},
          {"log_loss", trial.log_loss},
          {"token_accuracy", trial.token_accuracy},
          {"entity_f1", trial.entity_f1 ? io::Json(*trial.entity_f1) : io::Json()},
          {"iterations", trial.iterations},
          {"seconds", trial.seconds}};
}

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

}  // namespace suitei::report
