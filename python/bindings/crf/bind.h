#pragma once

#include "support.h"

/// The parts of suitei._core.crf.
namespace suitei::python {

void bind_crf_data(nb::module_& module);
void bind_crf_model(nb::module_& module);
void bind_crf_tagger(nb::module_& module);
void bind_crf_evaluation(nb::module_& module);
void bind_crf_training(nb::module_& module);
void bind_crf_text(nb::module_& module);
void bind_crfsuite(nb::module_& module);

}  // namespace suitei::python
