#pragma once

#include <string>

#include "io/text/json.h"
#include "suitei/crf/audit.h"
#include "suitei/crf/evaluation.h"
#include "suitei/crf/tune.h"

/// A CRF's results as the front ends give them. The JSON is the one list of a result's keys: the
/// command line prints it, and Python fills its own classes from it.
namespace suitei::report {

[[nodiscard]] io::Json as_json(const crf::TrainResult& result);
[[nodiscard]] io::Json as_json(const crf::Trial& trial);
/// A feature's "attribute", "previous_label", "label" and "weight"; null for what it lacks.
[[nodiscard]] io::Json feature_json(const crf::Model& model, std::size_t index);

[[nodiscard]] io::Json as_json(const crf::Evaluation& evaluation);
[[nodiscard]] std::string as_text(const crf::Evaluation& evaluation);

[[nodiscard]] io::Json as_json(const crf::Audit& audit);
[[nodiscard]] std::string as_text(const crf::Audit& audit);

}  // namespace suitei::report
