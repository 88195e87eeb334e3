#pragma once

#include <vector>

#include "io/text/json.h"
#include "suitei/regression/check.h"
#include "suitei/regression/compare.h"
#include "suitei/regression/effects.h"
#include "suitei/regression/evaluation.h"
#include "suitei/regression/summary.h"

/// The keys of each result. The command line prints these, and Python fills its results from them.
namespace suitei::regression {

[[nodiscard]] io::Json as_json(const Summary& summary);
[[nodiscard]] io::Json as_json(const Comparison& comparison);
[[nodiscard]] io::Json as_json(const ContrastTests& tests);
[[nodiscard]] io::Json as_json(const Effects& effects);
[[nodiscard]] io::Json as_json(const Evaluation& scores);
[[nodiscard]] io::Json as_json(const std::vector<Warning>& warnings);

}  // namespace suitei::regression
