#include "module.h"

#include "suitei/version.h"
#include "support.h"

NB_MODULE(_core, module) {
  using namespace suitei::python;
  // Models held by daemon threads or module globals may outlive the interpreter's clean-up.
  nb::set_leak_warnings(false);
  translate_errors();
  module.attr("version") = to_str(suitei::version());
  module.def("simd_target", [] { return to_str(suitei::simd_target()); });
  bind_crf(module.def_submodule("crf"));
  bind_distributed(module.def_submodule("distributed"));
  bind_lattice(module.def_submodule("lattice"));
  bind_regression(module.def_submodule("regression"));
}
