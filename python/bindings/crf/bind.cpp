#include "crf/bind.h"

#include "module.h"

namespace suitei::python {

void bind_crf(nb::module_ module) {
  bind_crf_data(module);
  bind_crf_model(module);
  bind_crf_evaluation(module);
  bind_crf_tagger(module);
  bind_crf_training(module);
  bind_crf_text(module);
  bind_crfsuite(module);
}

}  // namespace suitei::python
