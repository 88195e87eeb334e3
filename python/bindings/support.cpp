#include "support.h"

#include <fmt/core.h>

#include <cstring>
#include <exception>

#include "base/text.h"

namespace suitei::python {
namespace {

nb::object message_of(const Error& error) {
  const auto size = static_cast<Py_ssize_t>(std::strlen(error.what()));
  return nb::steal(PyUnicode_DecodeUTF8(error.what(), size, "backslashreplace"));
}

void set_error(const char* name, const Error& error) {
  const nb::object type = nb::module_::import_("suitei.exceptions").attr(name);
  PyErr_SetObject(type.ptr(), message_of(error).ptr());
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const IoError& error) {
    // Given the code, OSError becomes FileNotFoundError, PermissionError and so on.
    PyErr_SetObject(PyExc_OSError, nb::make_tuple(error.code(), message_of(error)).ptr());
  } catch (const MemoryError& error) {
    PyErr_SetObject(PyExc_MemoryError, message_of(error).ptr());
  } catch (const InvalidArgument& error) {
    set_error("InvalidArgument", error);
  } catch (const InputError& error) {
    set_error("InputError", error);
  } catch (const Error& error) {
    set_error("Error", error);
  }
}

}  // namespace

void InterruptCheck::operator()() {
  // Taking the GIL from a busy thread costs milliseconds.
  constexpr double interval_seconds = 0.05;
  if (since_check_.seconds() < interval_seconds) return;
  since_check_ = {};
  const nb::gil_scoped_acquire acquire;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

nb::str to_str(std::string_view bytes) {
  PyObject* text =
      PyUnicode_DecodeUTF8(bytes.data(), static_cast<Py_ssize_t>(bytes.size()), "surrogateescape");
  if (text == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(text);
}

nb::list to_str_list(const std::vector<std::string>& texts) {
  nb::list list;
  for (const std::string& text : texts) list.append(to_str(text));
  return list;
}

bool append_text(nb::handle text, std::string& bytes) {
  Py_ssize_t size = 0;
  if (PyUnicode_Check(text.ptr())) {
    if (const char* data = PyUnicode_AsUTF8AndSize(text.ptr(), &size)) {
      bytes.append(data, size);
      return true;
    }
    PyErr_Clear();
    const nb::object escaped =
        nb::steal(PyUnicode_AsEncodedString(text.ptr(), "utf-8", "surrogateescape"));
    if (!escaped.is_valid()) throw nb::python_error();
    bytes.append(PyBytes_AsString(escaped.ptr()), PyBytes_Size(escaped.ptr()));
    return true;
  }
  if (!PyBytes_Check(text.ptr())) return false;
  bytes.append(PyBytes_AsString(text.ptr()), PyBytes_Size(text.ptr()));
  return true;
}

std::string to_bytes(nb::handle text) {
  std::string bytes;
  if (!append_text(text, bytes)) {
    nb::raise_type_error("expected a string, found %s", nb::inst_name(text).c_str());
  }
  return bytes;
}

nb::object next_item(nb::handle iterator) {
  nb::object item = nb::steal(PyIter_Next(iterator.ptr()));
  if (!item.is_valid() && PyErr_Occurred() != nullptr) throw nb::python_error();
  return item;
}

bool to_number(nb::handle value, double& number) {
  number = PyFloat_AsDouble(value.ptr());
  if (number != -1 || PyErr_Occurred() == nullptr) return true;
  if (PyErr_ExceptionMatches(PyExc_Exception) == 0) throw nb::python_error();
  PyErr_Clear();
  return false;
}

std::string describe(nb::handle value) {
  return fmt::format("{} ({})", printable(to_bytes(nb::repr(value)), 60),
                     to_bytes(value.type().attr("__name__")));
}

void raise_error(const char* name, const Error& error) {
  set_error(name, error);
  throw nb::python_error();
}

void warn(const std::vector<Warning>& warnings) {
  for (const Warning& warning : warnings) {
    const nb::module_ exceptions = nb::module_::import_("suitei.exceptions");
    const char* category = warning.about_convergence ? "ConvergenceWarning" : "SuiteiWarning";
    exceptions.attr("_warn")(to_str(warning.message), exceptions.attr(category));
  }
}

void translate_errors() { nb::register_exception_translator(translate); }

}  // namespace suitei::python
