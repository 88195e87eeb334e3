#pragma once

#include "suitei/option.h"
#include "support.h"

namespace suitei::python {

/// Sets the options so named, except to None. Throws InvalidArgument for another name, or a value
/// of the wrong type or out of range.
void set_options(const Options& options, const nb::kwargs& values);

/// For each option, a tuple of its name, Python type, present value and help.
[[nodiscard]] nb::list describe_options(const Options& options);

/// Binds a struct that has list(): it is made from keywords, and describes them.
template <class Struct>
nb::class_<Struct> bind_options(nb::module_& module, const char* name) {
  return nb::class_<Struct>(module, name)
      .def("__init__",
           [](Struct* self, const nb::kwargs& values) {
             Struct options;
             set_options(options.list(), values);
             new (self) Struct(std::move(options));
           })
      .def("describe", [](Struct& self) { return describe_options(self.list()); });
}

}  // namespace suitei::python
