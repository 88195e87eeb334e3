#pragma once

#include <string>

#include "support.h"

namespace suitei::python {

/// Pickles a class through its to_bytes() and from_bytes().
template <class T>
nb::class_<T>& define_pickling(nb::class_<T>& type) {
  return type
      .def("__getstate__",
           [](const T& self) {
             const std::string bytes = without_gil([&] { return self.to_bytes(); });
             return nb::bytes(bytes.data(), bytes.size());
           })
      .def("__setstate__", [](T& self, const nb::bytes& state) {
        const char* first = state.c_str();
        const std::size_t size = state.size();
        without_gil([&] { new (&self) T(T::from_bytes({first, size})); });
      });
}

}  // namespace suitei::python
