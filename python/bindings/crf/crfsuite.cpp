#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "crf/bind.h"
#include "crf/interop/crfsuite_log.h"

namespace suitei::python {
namespace {

using CrfsuiteSettings = std::map<std::string, std::string>;

interop::CrfsuiteParameters parameters_of(std::string_view algorithm,
                                          const CrfsuiteSettings& settings) {
  interop::CrfsuiteParameters parameters(algorithm);
  for (const auto& [name, text] : settings) parameters.set(name, text);
  return parameters;
}

nb::dict crfsuite_values(std::string_view algorithm, const CrfsuiteSettings& settings) {
  const interop::CrfsuiteParameters parameters = parameters_of(algorithm, settings);
  nb::dict values;
  for (const auto& parameter : parameters.all()) values[to_str(parameter.name)] = parameter.value;
  return values;
}

/// Returns whether there was anything to train on.
bool crfsuite_train(std::string_view algorithm, const CrfsuiteSettings& settings,
                    const crf::Corpus& corpus, const std::vector<int>& groups, int holdout,
                    const std::filesystem::path& model, nb::handle log) {
  std::optional<crf::TrainResult> result = without_gil([&] {
    return interop::train_as_crfsuite(parameters_of(algorithm, settings), corpus, groups, holdout,
                                      model, [log](std::string_view text) {
                                        const nb::gil_scoped_acquire acquire;
                                        if (PyErr_CheckSignals() != 0) throw nb::python_error();
                                        log(to_str(text));
                                      });
  });
  if (!result) return false;
  // Users of CRFsuite set max_iterations in order to stop there.
  std::erase_if(result->warnings,
                [](const Warning& found) { return found.code == crf::warning::iteration_limit; });
  warn(result->warnings);
  return true;
}

}  // namespace

void bind_crfsuite(nb::module_& module) {
  module.def("crfsuite_values", crfsuite_values);
  module.def("crfsuite_help", [](std::string_view algorithm, std::string_view name) {
    return interop::CrfsuiteParameters(algorithm)[name].help;
  });
  module.def("crfsuite_train", crfsuite_train);
  module.def("crfsuite_header_dump", [](const nb::bytes& model) {
    return interop::crfsuite_header_dump({model.c_str(), model.size()});
  });
  module.def("crfsuite_weights_dump", [](const crf::Model& model) {
    const std::string text = interop::crfsuite_weights_dump(model);
    return nb::bytes(text.data(), text.size());
  });
}

}  // namespace suitei::python
