#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "module.h"
#include "pickling.h"
#include "regression/bases/basis.h"
#include "regression/bind.h"
#include "regression/formula/formula.h"
#include "suitei/error.h"
#include "suitei/regression/statistics.h"

namespace suitei::python {
namespace {

using regression::CsvFile;
using regression::Design;
using regression::Formula;
using regression::Statistics;
using regression::Table;

/// A table, and the arrays that it views.
struct HeldTable {
  explicit HeldTable(std::size_t rows) : table(rows) {}

  Table table;
  std::vector<nb::ndarray<nb::ro>> arrays;
};

template <class Number>
void add_numbers(HeldTable& self, const std::vector<std::string>& names,
                 const nb::ndarray<const Number, nb::ndim<2>, nb::device::cpu>& matrix) {
  if (matrix.shape(0) != self.table.rows() || matrix.shape(1) != names.size()) {
    throw InvalidArgument("the matrix does not have the table's rows and a column for each name");
  }
  self.arrays.emplace_back(matrix);
  self.table.add_matrix(names, matrix.data(), matrix.stride(0), matrix.stride(1));
}

void add_categories(
    HeldTable& self, std::string name,
    const nb::ndarray<const std::int32_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>& codes,
    const nb::list& levels) {
  Table::Categories categories{{codes.data(), codes.size()}, {}};
  for (const nb::handle level : levels) categories.levels.push_back(to_bytes(level));
  self.arrays.emplace_back(codes);
  self.table.add(std::move(name), std::move(categories));
}

nb::tuple formula_columns(std::string_view text) {
  const auto syntax = regression::detail::parse_formula(text);
  std::vector<std::string> responses;
  std::vector<std::string> predictors;
  regression::detail::collect_names(syntax.responses, responses);
  regression::detail::collect_names(syntax.predictors, predictors);
  return nb::make_tuple(responses, predictors, regression::detail::has_dot(syntax.predictors));
}

void bind_rows(nb::module_& module) {
  using namespace nb::literals;
  nb::enum_<Table::Meaning>(module, "Meaning")
      .value("as_stored", Table::Meaning::as_stored)
      .value("logical", Table::Meaning::logical)
      .value("seconds", Table::Meaning::seconds)
      .value("ordered", Table::Meaning::ordered)
      .value("text", Table::Meaning::text)
      .value("numbers", Table::Meaning::numbers);

  nb::class_<HeldTable>(module, "Table")
      .def(nb::init<std::size_t>())
      .def_prop_ro("rows", [](const HeldTable& self) { return self.table.rows(); })
      .def("add_numbers", add_numbers<double>, "names"_a, "matrix"_a.noconvert())
      .def("add_numbers", add_numbers<float>, "names"_a, "matrix"_a.noconvert())
      .def("add_categories", add_categories)
      .def("mark_last", [](HeldTable& self, Table::Meaning meaning) { self.table.as(meaning); });

  nb::class_<CsvFile>(module, "CsvFile")
      .def(nb::init<>())
      .def_rw("path", &CsvFile::path)
      .def_rw("encoding", &CsvFile::encoding)
      .def_rw("separator", &CsvFile::separator)
      .def_rw("decimal", &CsvFile::decimal)
      .def_rw("missing", &CsvFile::missing)
      .def_rw("contents", &CsvFile::contents);

  nb::class_<Run>(module, "Run")
      .def(nb::init<int, nb::object>(), "threads"_a, "on_progress"_a.none() = nb::none());
}

void bind_formula(nb::module_& module) {
  nb::class_<Formula>(module, "Formula")
      .def(nb::init<std::string>())
      .def_ro("text", &Formula::text)
      .def_prop_rw(
          "family",
          [](const Formula& self) -> std::optional<std::string_view> {
            return self.family ? std::optional(to_string(*self.family)) : std::nullopt;
          },
          [](Formula& self, const std::optional<std::string>& name) {
            self.family.reset();
            if (name) self.family = from_string<regression::Family>("family", *name);
          },
          nb::for_setter(nb::arg("name").none()))
      .def_rw("frequency_weights", &Formula::frequency_weights)
      .def_rw("precision_weights", &Formula::precision_weights)
      .def_rw("features", &Formula::features);
  module.def("quote_name", regression::quote_name);
  module.def("formula_columns", formula_columns);
}

/// For a class made by one pass over some rows.
template <class T>
void construct_from_rows(T* self, nb::handle rows, const Formula& formula, const Run& run) {
  const regression::Data data = to_data(rows);
  without_gil([&] { new (self) T(data, formula, run.options()); });
}

template <class T>
T merged(T self, const T& other) {
  self.merge(other);
  return self;
}

Design with_frequency_weights(const Design& design, std::string column) {
  Formula formula = design.formula();
  formula.frequency_weights = std::move(column);
  return Design(std::make_shared<const regression::detail::Basis>(formula, design.basis()->facts));
}

// Python sees both as immutable, since Dask may run a task again on the same inputs.
void bind_statistics(nb::module_& module) {
  nb::class_<Design> design(module, "Design");
  define_pickling(design)
      .def("__init__", construct_from_rows<Design>)
      .def("merged", merged<Design>, ReleasesGil())
      .def("weighted", with_frequency_weights)
      .def_prop_ro("has_measured_range",
                   [](const Design& self) {
                     return self.basis()->facts.needs_first_pass() ||
                            !self.basis()->outcomes.empty();
                   })
      .def_prop_ro("family", [](const Design& self) { return to_string(self.basis()->family); })
      .def_prop_ro("outcomes",
                   [](const Design& self) { return to_str_list(self.basis()->outcomes); })
      .def_prop_ro("has_knots",
                   [](const Design& self) { return !self.basis()->facts.knots.empty(); })
      .def_prop_ro("formula", [](const Design& self) { return self.formula(); })
      .def_prop_ro("features", [](const Design& self) { return to_str_list(self.features()); })
      .def_prop_ro("predictors", [](const Design& self) { return to_str_list(self.predictors()); });

  nb::class_<Statistics> statistics(module, "Statistics");
  define_pickling(statistics)
      .def(nb::init<const Design&>())
      .def("__init__", construct_from_rows<Statistics>)
      .def("added",
           [](Statistics self, nb::handle rows, const Run& run) {
             const regression::Data data = to_data(rows);
             without_gil([&] { self.add(data, run.options()); });
             return self;
           })
      .def("merged", merged<Statistics>, ReleasesGil())
      .def_prop_ro("design", &Statistics::design)
      .def_prop_ro("rows", &Statistics::rows)
      .def_prop_ro("dropped_rows", &Statistics::dropped_rows);
}

}  // namespace

regression::Data to_data(nb::handle rows) {
  if (nb::isinstance<CsvFile>(rows)) return nb::cast<CsvFile>(rows);
  return std::cref(nb::cast<const HeldTable&>(rows).table);
}

regression::RunOptions Run::options() const {
  const nb::handle callback = on_progress;
  return {threads, [callback, since = Stopwatch()](std::uint64_t rows) mutable {
            // Taking the GIL from a busy thread costs milliseconds.
            constexpr double interval_seconds = 0.1;
            if (since.seconds() < interval_seconds) return;
            since = {};
            const nb::gil_scoped_acquire acquire;
            if (PyErr_CheckSignals() != 0) throw nb::python_error();
            if (!callback.is_none()) callback(rows);
          }};
}

void bind_regression_data(nb::module_& module) {
  bind_rows(module);
  bind_formula(module);
  bind_statistics(module);
}

void bind_regression(nb::module_ module) {
  bind_regression_data(module);
  bind_regression_model(module);
}

}  // namespace suitei::python
