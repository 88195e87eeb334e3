#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "crf/bind.h"
#include "crf/stream.h"
#include "io/bytes/file_guard.h"
#include "json.h"
#include "options.h"
#include "report/crf_results.h"
#include "suitei/crf/training_job.h"

namespace suitei::python {
namespace {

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
  fields["dev"] = progress.dev ? to_python(report::as_json(*progress.dev)) : nb::none();
  return fields;
}

/// A job whose sequences may be Python's objects. Each `monitor` is a suitei.crf.training.Monitor.
class ObjectJob : public crf::TrainingJob {
 public:
  /// Every file that the job has read.
  std::vector<std::string> opened;

  void set_files(std::vector<std::filesystem::path> paths,
                 std::vector<std::filesystem::path> dev_paths) {
    data.files = std::move(paths);
    dev.files = std::move(dev_paths);
  }

  void set_sequences(nb::handle tokens, nb::handle labels, nb::handle allowed, nb::handle weights) {
    if (labels.is_none()) throw InvalidArgument("fit needs y, a list of labels for each sequence");
    take(data, {tokens, labels, allowed, weights}, segment ? nullptr : &widths_);
  }

  void set_dev_sequences(nb::handle tokens, nb::handle labels) {
    if (tokens.is_none() != labels.is_none())
      throw InvalidArgument("give both X_dev and y_dev, or neither");
    if (!tokens.is_none())
      take(dev, {.tokens = tokens, .labels = labels, .noun = "dev sequence"}, nullptr);
  }

  TrainResult run_training(nb::handle monitor) {
    return with_vector_width(watched(monitor, [&] { return train(); }));
  }

  /// The last fit, and its c1 and c2.
  std::tuple<TrainResult, double, double> run_tuning(crf::TuneOptions tuning, nb::handle monitor) {
    tuning.on_trial = [monitor](const crf::Trial& trial) {
      const nb::gil_scoped_acquire acquire;
      monitor.attr("on_trial")(to_python(report::as_json(trial)));
    };
    crf::TuneResult result = watched(monitor, [&] { return tune(tuning); });
    return {with_vector_width(std::move(result.fit)), result.best.c1, result.best.c2};
  }

  crf::Audit run_audit(const crf::AuditOptions& auditing, nb::handle monitor) {
    return watched(monitor, [&] { return audit(auditing); });
  }

  TrainResult run_on(nb::handle cluster, nb::handle monitor) {
    const auto call = [&](const crf::FeatureTemplate& chosen, const crf::TrainOptions& fitting) {
      const nb::gil_scoped_acquire acquire;
      return nb::cast<TrainResult>(
          cluster(crf::FeatureTemplate(chosen), crf::TrainOptions(fitting)));
    };
    return watched(monitor, [&] { return train_on(call); });
  }

 private:
  void take(crf::LabelledData& target, const SequenceSource& source, Converter::Widths* widths) {
    for (const nb::handle values : {source.tokens, source.labels, source.allowed, source.weights})
      held_.append(values);
    target.sequences = [=, this](const crf::FeatureTemplate& chosen,
                                 const crf::LabelledData::Sink& add) {
      const nb::gil_scoped_acquire acquire;
      Converter converter = Converter::for_training(chosen);
      converter.measure_vectors(widths);
      for_each_batch(source, std::move(converter), overlapping_threads(chosen, options.threads),
                     add);
    };
  }

  template <class Work>
  std::invoke_result_t<Work> watched(nb::handle monitor, const Work& work) {
    options.on_progress = [monitor](const crf::Progress& progress) {
      const nb::gil_scoped_acquire acquire;
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      return nb::cast<bool>(monitor.attr("on_progress")(progress_fields(progress)));
    };
    on_warning = [monitor](const Warning& warning) {
      const nb::gil_scoped_acquire acquire;
      monitor.attr("clear")();
      warn({warning});
    };
    reading.on_note = [monitor](std::string_view note) {
      const nb::gil_scoped_acquire acquire;
      monitor.attr("update")(to_str(note));
    };
    const io::FileGuard guard;
    auto result = without_gil(work);
    for (const std::filesystem::path& path : guard.inputs())
      opened.push_back(absolute(path).string());
    return result;
  }

  /// If every token had vectors of one width, the model asks for the same in tagging.
  [[nodiscard]] TrainResult with_vector_width(TrainResult result) const {
    if (widths_.first == widths_.second && widths_.first > 0)
      result.model = result.model.with_metadata("vector_width", std::to_string(widths_.first));
    return result;
  }

  /// Keeps the sources of the sequences alive.
  nb::list held_;
  Converter::Widths widths_{SIZE_MAX, 0};
};

}  // namespace

void bind_crf_training(nb::module_& module) {
  using namespace nb::literals;
  bind_options<crf::OnlineOptions>(module, "OnlineOptions");
  bind_options<crf::TrainOptions>(module, "TrainOptions")
      .def_rw("online", &crf::TrainOptions::online)
      .def_rw("warm_start", &crf::TrainOptions::warm_start);
  nb::class_<TrainResult>(module, "TrainResult")
      .def_prop_ro("model", [](const TrainResult& self) { return self.model; })
      .def("fields", [](const TrainResult& self) { return to_python(report::as_json(self)); });
  bind_options<crf::TuneOptions>(module, "TuneOptions");
  bind_options<crf::AuditOptions>(module, "AuditOptions");
  nb::class_<crf::Audit>(module, "Audit")
      .def("fields", [](const crf::Audit& self) { return to_python(report::as_json(self)); })
      .def("text", [](const crf::Audit& self) { return to_str(report::as_text(self)); })
      .def("html", [](const crf::Audit& self) { return to_str(crf::html_report(self)); });

  bind_options<ObjectJob>(module, "TrainingJob")
      .def_rw("reading", &ObjectJob::reading)
      .def_rw("features", &ObjectJob::features)
      .def_rw("template_file", &ObjectJob::template_file)
      .def_rw("resources", &ObjectJob::resources)
      .def_rw("segmenter_model", &ObjectJob::segmenter_model)
      .def_rw("options", &ObjectJob::options)
      .def_prop_ro("opened", [](const ObjectJob& self) { return to_str_list(self.opened); })
      .def("set_has_columns", [](ObjectJob& self, bool has) { self.data.has_columns = has; })
      .def("set_files", &ObjectJob::set_files)
      .def("set_sequences", &ObjectJob::set_sequences, "X"_a.none(), "y"_a.none(),
           "allowed"_a.none(), "sample_weight"_a.none())
      .def("set_dev_sequences", &ObjectJob::set_dev_sequences, "X"_a.none(), "y"_a.none())
      .def("train", &ObjectJob::run_training)
      .def("tune", &ObjectJob::run_tuning)
      .def("audit", &ObjectJob::run_audit)
      .def("train_on", &ObjectJob::run_on);
}

}  // namespace suitei::python
