#include "crf/input.h"

#include <fmt/core.h>
#include <nanobind/stl/shared_ptr.h>

#include <array>
#include <charconv>
#include <cmath>
#include <cstring>

#include "base/text.h"
#include "suitei/error.h"

namespace suitei::python {
namespace {

constexpr int max_nesting = 32;
/// About how many attributes a template makes for a token.
constexpr std::size_t template_volume = 16;
constexpr std::string_view nesting_hint =
    "one level of nesting is missing: X is a list of sequences, each a list of tokens, and y a "
    "list of lists of labels";

/// Unlike PySequence_Check alone, false for arrays of no dimension.
bool is_collection(nb::handle value) {
  if (PySequence_Check(value.ptr()) == 0 && !PyAnySet_Check(value.ptr()) &&
      !nb::hasattr(value, "__iter__")) {
    return false;
  }
  if (PyObject_Size(value.ptr()) >= 0) return true;
  PyErr_Clear();
  return false;
}

/// As dict() decides it.
bool is_mapping(nb::handle value) { return nb::hasattr(value, "keys"); }

nb::object as_dict(nb::handle mapping) {
  return nb::module_::import_("builtins").attr("dict")(mapping);
}

}  // namespace

void Converter::convert(nb::handle tokens, nb::handle labels, nb::handle allowed,
                        std::string_view place, crf::Sequence& out) {
  out.clear();
  out.set_origin(place, 0);
  out_ = &out;
  place_ = place;
  const bool is_ready = nb::isinstance<crf::Sequence>(tokens);
  const nb::object iterator = is_ready ? nb::object() : iterate(tokens, "tokens");
  const nb::list gold = per_token(labels, "labels");
  const nb::list candidates = per_token(allowed, "allowed labels");
  const auto finish_token = [&](std::size_t t) {
    check_columns();
    if (t < gold.size()) add_labels(gold[t], false);
    if (t < candidates.size()) add_labels(candidates[t], true);
  };
  if (is_ready) {
    const auto& ready = nb::cast<const crf::Sequence&>(tokens);
    for (std::size_t t = 0; t < ready.size(); ++t) {
      out.add_token();
      for (std::size_t i = 0; i < ready.attributes().count(t); ++i, ++volume_) {
        out.add_attribute(ready.attributes().at(t, i), ready.value(t, i));
      }
      finish_token(t);
    }
  } else {
    for (nb::object token; (token = next_item(iterator)).is_valid();) {
      add_token(token);
      check_vectors();
      finish_token(out.size() - 1);
    }
  }
  if (!labels.is_none()) check_length(gold, "labels");
  if (!allowed.is_none()) check_length(candidates, "entries of allowed labels");
}

std::shared_ptr<const crf::Sequence> Converter::share(nb::handle tokens, nb::handle allowed) const {
  if (dialect_ != Dialect::columns && allowed.is_none() && nb::isinstance<crf::Sequence>(tokens))
    return nb::cast<std::shared_ptr<crf::Sequence>>(tokens);
  auto sequence = std::make_shared<crf::Sequence>();
  Converter(*this).convert(tokens, nb::none(), allowed, "the sequence", *sequence);
  return sequence;
}

nb::object Converter::iterate(nb::handle values, std::string_view what) const {
  if (!PyList_Check(values.ptr()) && nb::hasattr(values, "columns")) {
    refuse(values.type(), fmt::format("a list of {}", what),
           "a data frame iterates over its columns; pass its rows, as tuples or dicts");
  }
  const bool is_token =
      PyDict_Check(values.ptr()) || (is_text(values) && dialect_ != Dialect::crfsuite);
  nb::object iterator = is_token ? nb::object() : nb::steal(PyObject_GetIter(values.ptr()));
  if (!iterator.is_valid()) {
    PyErr_Clear();
    refuse(values, fmt::format("a list of {}", what), nesting_hint);
  }
  return iterator;
}

nb::list Converter::per_token(nb::handle values, std::string_view what) const {
  return values.is_none() ? nb::list() : nb::list(iterate(values, what));
}

void Converter::check_length(const nb::list& values, std::string_view what) const {
  if (values.size() == out_->size()) return;
  if (dialect_ == Dialect::crfsuite) {
    throw InputError(fmt::format("The numbers of items and labels differ: |x| = {}, |y| = {}",
                                 out_->size(), values.size()));
  }
  throw InputError(
      fmt::format("{}: found {} tokens but {} {}", place_, out_->size(), values.size(), what));
}

void Converter::add_token(nb::handle token) {
  out_->add_token();
  name_.clear();
  width_ = 0;
  ++volume_;
  if (PyDict_Check(token.ptr())) return add_dict(token, 0);
  if (is_text(token)) {
    if (dialect_ == Dialect::crfsuite) return add_elements(token, 0);
    if (dialect_ == Dialect::attributes) {
      refuse(token, "a dict, list or vector of features, as the model has no template");
    }
    append_text(token, name_);
    out_->add_column(name_);
    return;
  }
  if (dialect_ != Dialect::crfsuite && (PyTuple_Check(token.ptr()) || PyList_Check(token.ptr()))) {
    return add_fields(token);
  }
  if (!is_collection(token)) {
    refuse(token, "a string, a list of strings, a dict of features or a vector");
  }
  if (dialect_ == Dialect::crfsuite || PyAnySet_Check(token.ptr())) return add_elements(token, 0);
  if (add_vector(token)) return;
  return is_mapping(token) ? add_dict(as_dict(token), 0) : add_fields(token);
}

void Converter::add_fields(nb::handle token) {
  std::size_t index = 0;
  for (const nb::handle field : token) {
    name_.clear();
    double number = 0;
    if (append_text(field, name_)) {
      if (dialect_ == Dialect::columns) {
        out_->add_column(name_);
      } else {
        add_attribute(1);
      }
    } else if (PyDict_Check(field.ptr())) {
      add_dict(field, 0);
    } else if (is_collection(field)) {
      add_elements(field, 0);
    } else if (to_number(field, number)) {
      add_component(index, number);
    } else {
      refuse(field, "a string, a number, a dict of features or a vector");
    }
    ++index;
  }
}

void Converter::add_dict(nb::handle dict, int depth) {
  const std::size_t prefix = name_.size();
  PyObject* key = nullptr;
  PyObject* value = nullptr;
  for (Py_ssize_t at = 0; PyDict_Next(dict.ptr(), &at, &key, &value) != 0; name_.resize(prefix)) {
    if (!append_text(key, name_)) refuse(key, "a string as a feature's name");
    add_value(value, depth);
  }
}

void Converter::add_value(nb::handle value, int depth) {
  if (is_text(value)) {
    name_ += ':';
    append_text(value, name_);
    return add_attribute(1);
  }
  if (PyBool_Check(value.ptr())) return add_attribute(value.ptr() == Py_True ? 1 : 0);
  // From here on the value's own code may run, and could drop the dict's reference to it.
  const nb::object held = nb::borrow(value);
  const bool is_plain_number = PyLong_Check(value.ptr()) || PyFloat_Check(value.ptr());
  const bool is_refused = !is_plain_number && dialect_ == Dialect::crfsuite &&
                          (PyTuple_Check(value.ptr()) || PyFrozenSet_Check(value.ptr()));
  if (!is_plain_number && !is_refused && is_collection(value)) {
    if (depth == max_nesting) {
      throw InputError(located(fmt::format("features are nested more than {} deep", max_nesting)));
    }
    name_ += ':';
    return PyDict_Check(value.ptr()) ? add_dict(value, depth + 1) : add_elements(value, depth + 1);
  }
  double number = 0;
  if (!to_number(value, number)) {
    refuse(value, fmt::format("a number, string, dict, list or set for '{}'", printable(name_)));
  }
  add_attribute(number);
}

/// Strings are names, and numbers the components of a vector.
void Converter::add_elements(nb::handle values, int depth) {
  if (!PyList_Check(values.ptr()) && add_vector(values)) return;
  if (depth > 0 && !PyList_Check(values.ptr()) && is_mapping(values)) {
    return add_dict(as_dict(values), depth);
  }
  // To python-crfsuite's users, an item that lists numbers would be a list of names.
  const bool takes_numbers =
      PySequence_Check(values.ptr()) != 0 && (depth > 0 || dialect_ != Dialect::crfsuite);
  const std::size_t prefix = name_.size();
  std::size_t index = 0;
  for (const nb::handle element : values) {
    double number = 0;
    if (append_text(element, name_)) {
      add_attribute(1);
      name_.resize(prefix);
    } else if (takes_numbers && !is_collection(element) && to_number(element, number)) {
      add_component(index, number);
    } else {
      refuse(element, takes_numbers ? "a feature's name or a number" : "a feature's name");
    }
    ++index;
  }
}

/// The quick way for one-dimensional arrays of floats, which makes no Python object per value.
bool Converter::add_vector(nb::handle values) {
  Py_buffer view;
  if (PyObject_CheckBuffer(values.ptr()) == 0) return false;
  if (PyObject_GetBuffer(values.ptr(), &view, PyBUF_RECORDS_RO) != 0) {
    PyErr_Clear();
    return false;
  }
  const std::unique_ptr<Py_buffer, void (*)(Py_buffer*)> release(&view, PyBuffer_Release);
  const std::string_view format = view.format == nullptr ? "" : view.format;
  if (view.ndim != 1 || (format != "d" && format != "f")) return false;
  const auto read = [&]<class T>(T component) {
    for (Py_ssize_t i = 0; i < view.shape[0]; ++i) {
      std::memcpy(&component, static_cast<const char*>(view.buf) + i * view.strides[0], sizeof(T));
      add_component(i, component);
    }
  };
  format == "d" ? read(0.0) : read(0.0F);
  return true;
}

void Converter::add_component(std::size_t index, double value) {
  const std::size_t prefix = name_.size();
  ++width_;
  std::array<char, 20> digits{};
  name_.append(digits.data(), std::to_chars(digits.begin(), digits.end(), index).ptr);
  add_attribute(value);
  name_.resize(prefix);
}

void Converter::add_attribute(double value) {
  if (!std::isfinite(value)) {
    throw InputError(located(fmt::format(
        "feature '{}' has the value {}, which is not a finite number", printable(name_), value)));
  }
  out_->add_attribute(finished_name(), value);
  ++volume_;
}

std::string_view Converter::finished_name() const {
  // CRFsuite's names are C strings.
  const std::string_view name = name_;
  return dialect_ == Dialect::crfsuite ? name.substr(0, name.find('\0')) : name;
}

void Converter::check_vectors() {
  if (widths_ != nullptr)
    *widths_ = {std::min(widths_->first, width_), std::max(widths_->second, width_)};
  if (required_width_ == 0 || width_ == required_width_) return;
  throw InputError(
      located(fmt::format("found vectors of {} numbers, but the model was trained with {}", width_,
                          required_width_)),
      "give each token the same vectors as in training");
}

void Converter::check_columns() {
  if (dialect_ != Dialect::columns) return;
  volume_ += template_volume;
  const std::size_t found = out_->columns().count(out_->size() - 1);
  if (equal_columns_ && !columns_seen_) columns_seen_ = found;
  if (found < columns_) {
    throw InputError(
        located(fmt::format("found {} columns, but the features need {}", found, columns_)),
        "a token is a string, or a tuple with a string for each column");
  }
  if (columns_seen_ && found != *columns_seen_) {
    throw InputError(
        located(fmt::format("found {} columns, but earlier tokens have {}", found, *columns_seen_)),
        "if the strings are ready-made features, pass template=\"none\"");
  }
}

void Converter::add_labels(nb::handle labels, bool are_allowed) {
  const auto add = [&](nb::handle label) {
    name_.clear();
    if (!append_text(label, name_))
      refuse(label, "a string as a label", "convert labels with str()");
    are_allowed ? out_->allow_label(finished_name()) : out_->add_label(finished_name());
  };
  if (is_text(labels) || dialect_ == Dialect::crfsuite) return add(labels);
  if (labels.is_none()) return;
  if (!is_collection(labels)) return add(labels);
  if (nb::len(labels) == 0) {
    throw InputError(located("the set of labels is empty"), "None stands for any label");
  }
  if (!PyAnySet_Check(labels.ptr())) {
    for (const nb::handle label : labels) add(label);
    return;
  }
  // Labels are numbered as they appear, and a set's order changes from run to run.
  const nb::module_ builtins = nb::module_::import_("builtins");
  const nb::object sorted = builtins.attr("sorted")(labels, nb::arg("key") = builtins.attr("repr"));
  for (const nb::handle label : sorted) add(label);
}

std::string Converter::located(std::string_view message) const {
  if (out_->empty()) return fmt::format("{}: {}", place_, message);
  return fmt::format("{}, position {}: {}", place_, out_->size() - 1, message);
}

void Converter::refuse(nb::handle value, std::string_view expected, std::string_view hint) const {
  const nb::object held = nb::borrow(value);
  raise_error("InputTypeError",
              Error(located(fmt::format("expected {}, found {}", expected, describe(held))), hint));
}

}  // namespace suitei::python
