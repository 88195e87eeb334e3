#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/interrupt.h"
#include "base/stopwatch.h"
#include "suitei/error.h"
#include "suitei/warning.h"

namespace suitei::python {

namespace nb = nanobind;

/// For `def`: the function runs without the GIL. Its arguments must not be Python objects.
using ReleasesGil = nb::call_guard<nb::gil_scoped_release>;

/// Call it without the GIL: it throws KeyboardInterrupt after Ctrl-C.
class InterruptCheck {
 public:
  void operator()();

 private:
  Stopwatch since_check_;
};

/// Ctrl-C stops the function at the core's next safe point.
template <class Function>
auto without_gil(Function&& function) {
  const InterruptScope interrupts{InterruptCheck()};
  const nb::gil_scoped_release release;
  return std::forward<Function>(function)();
}

/// Names are bytes in the core. Any that are not UTF-8 become lone surrogates, as in file names.
[[nodiscard]] nb::str to_str(std::string_view bytes);
[[nodiscard]] nb::list to_str_list(const std::vector<std::string>& texts);

[[nodiscard]] inline bool is_text(nb::handle value) {
  return PyUnicode_Check(value.ptr()) || PyBytes_Check(value.ptr());
}

/// The reverse of to_str(), for a str or bytes. Returns false for anything else.
bool append_text(nb::handle text, std::string& bytes);
/// Throws TypeError unless `text` is a str or bytes.
[[nodiscard]] std::string to_bytes(nb::handle text);

/// Null at the end.
[[nodiscard]] nb::object next_item(nb::handle iterator);
/// Returns false if `value` cannot be made a float.
bool to_number(nb::handle value, double& number);
/// A value and its type, for a message.
[[nodiscard]] std::string describe(nb::handle value);

/// A NumPy array that takes over `values`, in row-major order.
template <class T>
[[nodiscard]] nb::ndarray<nb::numpy, T> to_array(std::vector<T> values,
                                                 std::initializer_list<std::size_t> shape) {
  auto storage = std::make_unique<std::vector<T>>(std::move(values));
  const nb::capsule owner(storage.get(),
                          [](void* held) noexcept { delete static_cast<std::vector<T>*>(held); });
  return {storage.release()->data(), shape, owner};
}

template <class T>
[[nodiscard]] nb::ndarray<nb::numpy, T> to_array(std::vector<T> values) {
  const std::size_t size = values.size();
  return to_array(std::move(values), {size});
}

/// Gives each as a SuiteiWarning or ConvergenceWarning, from the first frame outside the package.
void warn(const std::vector<Warning>& warnings);

/// Turns the exceptions of suitei/error.h into those of suitei.exceptions.
void translate_errors();

/// Raises the class of that name in suitei.exceptions.
[[noreturn]] void raise_error(const char* name, const Error& error);

}  // namespace suitei::python
