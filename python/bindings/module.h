#pragma once

#include <nanobind/nanobind.h>

/// Each function fills in one part of suitei._core. Its types are declared in suitei/_core/*.pyi.
namespace suitei::python {

void bind_crf(nanobind::module_ module);
void bind_distributed(nanobind::module_ module);
void bind_host(nanobind::module_& module);
void bind_lattice(nanobind::module_ module);
void bind_regression(nanobind::module_ module);

}  // namespace suitei::python
