#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "crf/bind.h"
#include "suitei/crf/tune.h"

namespace suitei::python {
namespace {

using crf::OnlineOptions;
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

TrainResult train_corpus(const crf::Corpus& corpus, TrainOptions options, const crf::Corpus* dev,
                         nb::handle callback) {
  options.dev = dev;
  options.on_progress = progress_hook(callback);
  return without_gil([&] { return crf::train(corpus, options); });
}

nb::tuple trial_tuple(const crf::Trial& trial) {
  return nb::make_tuple(trial.c1, trial.c2, trial.log_loss, trial.token_accuracy, trial.entity_f1,
                        trial.iterations, trial.seconds);
}

/// The last fit and the best trial.
nb::tuple tune_corpus(const crf::Corpus& corpus, crf::TuneOptions options, const crf::Corpus* dev,
                      nb::handle callback, nb::handle on_trial) {
  options.train.dev = dev;
  options.train.on_progress = progress_hook(callback);
  options.on_trial = [on_trial](const crf::Trial& trial) {
    const nb::gil_scoped_acquire acquire;
    on_trial(trial_tuple(trial));
  };
  crf::TuneResult result = without_gil([&] { return crf::tune(corpus, options); });
  return nb::make_tuple(std::move(result.fit), trial_tuple(result.best));
}

void bind_tune_options(nb::module_& module) {
  using crf::TuneOptions;
  nb::class_<TuneOptions>(module, "TuneOptions")
      .def(nb::init<>())
      .def_prop_rw(
          "metric", [](const TuneOptions& self) { return to_string(self.metric); },
          [](TuneOptions& self, std::string_view name) { self.metric = crf::parse_metric(name); })
      .def_rw("train", &TuneOptions::train)
      .def_rw("c1", &TuneOptions::c1)
      .def_rw("c2", &TuneOptions::c2)
      .def_rw("folds", &TuneOptions::folds)
      .def_rw("refit_with_dev", &TuneOptions::refit_with_dev);
}

std::string_view name_of(crf::FeatureSet set) {
  return set == crf::FeatureSet::all ? "all" : "observed";
}

void bind_online_options(nb::module_& module) {
  nb::class_<OnlineOptions>(module, "OnlineOptions")
      .def_rw("epsilon", &OnlineOptions::epsilon)
      .def_rw("calibration_eta", &OnlineOptions::calibration_eta)
      .def_rw("calibration_rate", &OnlineOptions::calibration_rate)
      .def_rw("calibration_samples", &OnlineOptions::calibration_samples)
      .def_rw("calibration_candidates", &OnlineOptions::calibration_candidates)
      .def_rw("calibration_max_trials", &OnlineOptions::calibration_max_trials)
      .def_rw("pa_type", &OnlineOptions::pa_type)
      .def_rw("pa_c", &OnlineOptions::pa_c)
      .def_rw("pa_error_sensitive", &OnlineOptions::pa_error_sensitive)
      .def_rw("pa_averaging", &OnlineOptions::pa_averaging)
      .def_rw("arow_variance", &OnlineOptions::arow_variance)
      .def_rw("arow_gamma", &OnlineOptions::arow_gamma);
}

void bind_train_options(nb::module_& module) {
  using Name = std::string_view;
  nb::class_<TrainOptions>(module, "TrainOptions")
      .def(nb::init<>())
      .def_prop_rw(
          "estimate", [](const TrainOptions& self) { return to_string(self.estimate); },
          [](TrainOptions& self, Name name) { self.estimate = parse_estimate(name); })
      .def_prop_rw(
          "algorithm", [](const TrainOptions& self) { return to_string(self.algorithm); },
          [](TrainOptions& self, Name name) { self.algorithm = crf::parse_algorithm(name); })
      .def_prop_rw(
          "features", [](const TrainOptions& self) { return name_of(self.features); },
          [](TrainOptions& self, Name name) { self.features = crf::parse_feature_set(name); })
      .def_prop_rw(
          "transitions",
          [](const TrainOptions& self) {
            return name_of(self.transitions.value_or(self.features));
          },
          [](TrainOptions& self, Name name) { self.transitions = crf::parse_feature_set(name); })
      .def_prop_rw(
          "dev_metric", [](const TrainOptions& self) { return to_string(self.dev_metric); },
          [](TrainOptions& self, Name name) { self.dev_metric = crf::parse_metric(name); })
      .def_rw("c1", &TrainOptions::c1)
      .def_rw("c2", &TrainOptions::c2)
      .def_rw("min_attribute_count", &TrainOptions::min_attribute_count)
      .def_rw("min_feature_count", &TrainOptions::min_feature_count)
      .def_rw("min_value_sum", &TrainOptions::min_value_sum)
      .def_rw("max_iterations", &TrainOptions::max_iterations)
      .def_rw("tolerance", &TrainOptions::tolerance)
      .def_rw("memories", &TrainOptions::memories)
      .def_rw("online", &TrainOptions::online)
      .def_rw("draws", &TrainOptions::draws)
      .def_rw("sampler_steps", &TrainOptions::sampler_steps)
      .def_rw("patience", &TrainOptions::patience)
      .def_rw("warm_start", &TrainOptions::warm_start)
      .def_rw("checkpoint", &TrainOptions::checkpoint)
      .def_rw("checkpoint_seconds", &TrainOptions::checkpoint_seconds)
      .def_rw("seed", &TrainOptions::seed)
      .def_rw("threads", &TrainOptions::threads)
      .def("stop_like_crfsuite", [](TrainOptions& self, double epsilon, int period, double delta) {
        self.crfsuite_stopping = {epsilon, period, delta};
      });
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
  using namespace nb::literals;
  bind_online_options(module);
  bind_train_options(module);
  bind_tune_options(module);

  nb::class_<TrainResult>(module, "TrainResult")
      .def_prop_ro("model", [](const TrainResult& self) { return self.model; })
      .def_prop_ro("stop_reason",
                   [](const TrainResult& self) { return to_string(self.stop_reason); })
      .def_ro("objective", &TrainResult::objective)
      .def_ro("iterations", &TrainResult::iterations)
      .def_ro("features", &TrainResult::features)
      .def_ro("seconds", &TrainResult::seconds)
      .def_prop_ro("sampler", sampler_tuple)
      .def_prop_ro("warnings", [](const TrainResult& self) { return to_str_list(self.warnings); });

  module.def("train", train_corpus, "corpus"_a, "options"_a, "dev"_a.none(), "callback"_a);
  module.def("tune", tune_corpus, "corpus"_a, "options"_a, "dev"_a.none(), "callback"_a,
             "on_trial"_a);
}

}  // namespace suitei::python
