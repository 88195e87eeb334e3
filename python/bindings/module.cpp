#include "module.h"

#include "report/document.h"
#include "suitei/version.h"
#include "support.h"

namespace suitei::python {
namespace {

nb::str lay_out_table(nb::handle caption, nb::handle rows, std::size_t left_columns, bool html) {
  report::Section section{.above = {to_bytes(caption)}, .left_columns = left_columns};
  for (const nb::handle row : rows) {
    section.cells.emplace_back();
    for (const nb::handle cell : row) section.cells.back().emplace_back(to_bytes(cell));
  }
  return to_str(html ? report::as_html({section}) : report::as_text({section}));
}

}  // namespace
}  // namespace suitei::python

NB_MODULE(_core, module) {
  using namespace suitei::python;
  // Models held by daemon threads or module globals may outlive the interpreter's clean-up.
  nb::set_leak_warnings(false);
  translate_errors();
  module.attr("version") = to_str(suitei::version());
  module.def("simd_target", [] { return to_str(suitei::simd_target()); });
  module.def("lay_out_table", lay_out_table);
  bind_host(module);
  bind_crf(module.def_submodule("crf"));
  bind_distributed(module.def_submodule("distributed"));
  bind_lattice(module.def_submodule("lattice"));
  bind_regression(module.def_submodule("regression"));
}
