#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "crf/bind.h"
#include "options.h"

namespace suitei::python {
namespace {

using crf::TrainOptions;
using crf::TrainResult;

nb::dict progress_fields(const crf::Progress& progress) {
  nb::dict fields;
  fields["stage"] = progress.stage;
  fields["iteration"] = progress.iteration;
  fields["objective"] = progress.objective;
  fields["gradient_norm"] = progress.gradient_norm;
  fields["weight_norm"] = progress.weight_norm;
  fields["features"] = progress.features;
  fields["active_features"] = progress.active_features;
  fields["evaluations"] = progress.evaluations;
  fields["step"] = progress.step;
  fields["seconds"] = progress.seconds;
  fields["dev"] = progress.dev ? nb::object(to_dict(*progress.dev)) : nb::none();
  return fields;
}

nb::list warning_tuples(const TrainResult& result) {
  nb::list tuples;
  for (const Warning& warning : result.warnings)
    tuples.append(
        nb::make_tuple(to_str(warning.code), to_str(warning.message), warning.about_convergence));
  return tuples;
}

nb::object sampler_tuple(const TrainResult& result) {
  if (!result.sampler) return nb::none();
  const crf::SamplerDiagnostics& chain = *result.sampler;
  return nb::make_tuple(chain.steps, chain.step_size, chain.r_hat, chain.effective_draws);
}

}  // namespace

std::function<bool(const crf::Progress&)> progress_hook(nb::handle callback) {
  return [callback](const crf::Progress& progress) {
    const nb::gil_scoped_acquire acquire;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    return nb::cast<bool>(callback(progress_fields(progress)));
  };
}

void bind_crf_training(nb::module_& module) {
  bind_options<crf::OnlineOptions>(module, "OnlineOptions");
  bind_options<TrainOptions>(module, "TrainOptions")
      .def_rw("online", &TrainOptions::online)
      .def_rw("warm_start", &TrainOptions::warm_start);

  nb::class_<TrainResult>(module, "TrainResult")
      .def_prop_ro("model", [](const TrainResult& self) { return self.model; })
      .def_prop_ro("stop_reason",
                   [](const TrainResult& self) { return to_string(self.stop_reason); })
      .def_ro("objective", &TrainResult::objective)
      .def_ro("iterations", &TrainResult::iterations)
      .def_ro("features", &TrainResult::features)
      .def_ro("seconds", &TrainResult::seconds)
      .def_prop_ro("sampler", sampler_tuple)
      .def_prop_ro("warnings", warning_tuples);
}

}  // namespace suitei::python
