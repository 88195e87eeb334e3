#pragma once

#include "suitei/regression/data.h"
#include "support.h"

/// The parts of suitei._core.regression.
namespace suitei::python {

void bind_regression_data(nb::module_& module);
void bind_regression_model(nb::module_& module);

/// Views a bound Table, or copies a bound CsvFile.
[[nodiscard]] regression::Data to_data(nb::handle rows);

/// How Python runs a pass over the rows.
struct Run {
  int threads = 0;
  /// None, or a function of the number of rows read.
  nb::object on_progress;

  /// For use without the GIL while this object lives. Ctrl-C cancels the pass.
  [[nodiscard]] regression::RunOptions options() const;
};

}  // namespace suitei::python
