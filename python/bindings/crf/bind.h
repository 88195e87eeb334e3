#pragma once

#include "suitei/crf/train.h"
#include "support.h"

/// The parts of suitei._core.crf.
namespace suitei::python {

void bind_crf_data(nb::module_& module);
void bind_crf_model(nb::module_& module);
void bind_crf_tagger(nb::module_& module);
void bind_crf_evaluation(nb::module_& module);
void bind_crf_training(nb::module_& module);
void bind_crf_text(nb::module_& module);
void bind_crf_job(nb::module_& module);
void bind_crfsuite(nb::module_& module);

/// What `crf eval --json` prints, from which suitei.metrics.Evaluation is filled.
[[nodiscard]] nb::object to_dict(const crf::Evaluation& evaluation);

/// For TrainOptions::on_progress: takes the GIL and calls `callback` with the fields of
/// suitei.crf.Progress. It returns whether to go on, and must outlive the result.
[[nodiscard]] std::function<bool(const crf::Progress&)> progress_hook(nb::handle callback);

}  // namespace suitei::python
