#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <iterator>

#include "base/memory.h"
#include "crf/bind.h"
#include "io/bytes/atomic_file.h"
#include "io/bytes/file_guard.h"
#include "suitei/crf/interop.h"

namespace suitei::python {
namespace {

using crf::Model;

Model model_from_bytes(const nb::bytes& data, nb::handle name) {
  std::string source = to_bytes(name);
  return without_gil(
      [&] { return crf::open_model_bytes({data.c_str(), data.size()}, std::move(source)); });
}

nb::bytes model_bytes(const Model& model, bool crfsuite) {
  const std::string bytes = without_gil([&] {
    return crfsuite ? crf::to_bytes(model, crf::ModelFormat::crfsuite) : model.to_bytes();
  });
  return nb::bytes(bytes.data(), bytes.size());
}

nb::list attribute_names(const Model& model) {
  nb::list names;
  for (std::size_t i = 0; i < model.attribute_count(); ++i)
    names.append(to_str(model.attribute(i)));
  return names;
}

/// Tuples of the attribute, the previous label, the label, the weight, and whether each
/// label ends an entity.
nb::list feature_tuples(const Model& model, nb::handle indices) {
  const nb::list labels = to_str_list(model.labels());
  nb::list tuples;
  std::optional<std::string_view> attribute;
  nb::object name = nb::none();
  for (const nb::handle index : indices) {
    const crf::Feature feature = model.feature(nb::cast<std::size_t>(index));
    if (feature.attribute != attribute) {
      attribute = feature.attribute;
      name = attribute ? nb::object(to_str(*attribute)) : nb::none();
    }
    const nb::object previous =
        feature.previous_label ? nb::object(labels[*feature.previous_label]) : nb::none();
    tuples.append(nb::make_tuple(name, previous, labels[feature.label], feature.weight,
                                 feature.ends_entity, feature.previous_ends_entity));
  }
  return tuples;
}

auto weight_draws(const Model& model, nb::handle indices) {
  std::vector<double> draws;
  std::size_t rows = 0;
  for (const nb::handle index : indices) {
    std::ranges::copy(model.draws(nb::cast<std::size_t>(index)), std::back_inserter(draws));
    ++rows;
  }
  return to_array(std::move(draws), {rows, model.draw_count()});
}

nb::dict metadata_dict(const Model& model) {
  nb::dict facts;
  for (const auto& [key, value] : model.metadata()) facts[to_str(key)] = to_str(value);
  return facts;
}

}  // namespace

void bind_crf_model(nb::module_& module) {
  using namespace nb::literals;
  using Weights = nb::ndarray<const double, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

  nb::class_<Model>(module, "Model")
      .def_static("open", crf::open_model, ReleasesGil())
      .def_static("from_bytes", model_from_bytes, "data"_a, "name"_a = "model")
      .def("to_bytes", model_bytes, "crfsuite"_a = false)
      .def(
          "save",
          [](const Model& self, const std::filesystem::path& path, bool crfsuite,
             std::vector<std::filesystem::path> sources) {
            const io::FileGuard guard(std::move(sources));
            crf::save_as(self, crfsuite ? crf::ModelFormat::crfsuite : crf::ModelFormat::suitei,
                         path);
          },
          "path"_a, "crfsuite"_a, "sources"_a, ReleasesGil())
      .def("__getstate__", [](const Model& self) { return model_bytes(self, false); })
      .def("__setstate__",
           [](Model& self, const nb::bytes& data) {
             new (&self) Model(Model::from_bytes({data.c_str(), data.size()}));
           })
      .def_prop_ro("labels", [](const Model& self) { return to_str_list(self.labels()); })
      .def_prop_ro("template", [](const Model& self) { return self.feature_template(); })
      .def_prop_ro("estimate", [](const Model& self) { return to_string(self.estimate()); })
      .def_prop_ro("metadata", metadata_dict)
      .def_prop_ro("draw_count", &Model::draw_count)
      .def_prop_ro("attribute_count", &Model::attribute_count)
      .def_prop_ro("feature_count", [](const Model& self) { return self.weights().size(); })
      .def_prop_ro("marks_entities", &Model::marks_entities)
      .def("within_size", &Model::within_size, ReleasesGil())
      .def("attributes", attribute_names)
      .def("features", feature_tuples)
      .def("draws", weight_draws)
      .def("weights",
           [](const Model& self) {
             return to_array(std::vector<double>(self.weights().begin(), self.weights().end()));
           })
      .def("with_weights", [](const Model& self, const Weights& weights) {
        return self.with_weights({weights.data(), weights.data() + weights.size()});
      });

  module.def("check_writable", io::check_writable);
  module.def("parse_bytes", parse_bytes);
}

}  // namespace suitei::python
