#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "io/bytes/atomic_file.h"
#include "io/bytes/file_guard.h"
#include "json.h"
#include "options.h"
#include "pickling.h"
#include "regression/bind.h"
#include "regression/diagnostics/knot_check.h"
#include "regression/inference/sandwich.h"
#include "regression/model/family_cluster.h"
#include "regression/model/family_model.h"
#include "regression/model/upgrade.h"
#include "regression/priors/prior.h"
#include "report/regression_json.h"
#include "suitei/regression/check.h"
#include "suitei/regression/compare.h"
#include "suitei/regression/plot.h"

namespace suitei::python {
namespace {

using regression::FitOptions;
using regression::Prior;
using RegressionModel = regression::Model;

nb::list messages_of(const std::vector<regression::Warning>& warnings) {
  nb::list messages;
  for (const regression::Warning& warning : warnings) messages.append(to_str(warning.message));
  return messages;
}

// A result's text, HTML and JSON, and the last again as Python objects.
template <class Report>
nb::tuple report_of(const Report& report) {
  const io::Json json = as_json(report);
  return nb::make_tuple(
      nb::make_tuple(to_str(report.to_text()), to_str(report.to_html()), to_str(io::to_text(json))),
      to_python(json));
}

// For Dask, whose workers each check their own rows.
std::optional<regression::Design> finer_design(const RegressionModel& model,
                                               const regression::Design& design, nb::handle rows,
                                               const Run& run) {
  const regression::Data data = to_data(rows);
  const auto basis = without_gil([&] {
    return regression::detail::with_more_knots(*design.basis(), model.fitted(), data,
                                               run.options());
  });
  return basis ? std::optional(regression::Design(basis)) : std::nullopt;
}

nb::tuple summarise(const RegressionModel& model, double level) {
  return report_of(without_gil([&] { return model.summary(level); }));
}

nb::tuple predict_rows(const RegressionModel& model, nb::handle rows, double level, bool sd,
                       bool intervals, bool original_scale, const Run& run) {
  const regression::Data data = to_data(rows);
  regression::Predictions all = without_gil(
      [&] { return model.predict(data, {level, sd, intervals, original_scale}, run.options()); });
  nb::list responses;
  for (regression::Prediction& one : all.responses) {
    nb::dict fields;
    fields["mean"] = to_array(std::move(one.mean));
    fields["sd"] = to_array(std::move(one.sd));
    fields["lower"] = to_array(std::move(one.lower));
    fields["upper"] = to_array(std::move(one.upper));
    fields["mean_sd"] = to_array(std::move(one.mean_sd));
    fields["mean_lower"] = to_array(std::move(one.mean_lower));
    fields["mean_upper"] = to_array(std::move(one.mean_upper));
    responses.append(fields);
  }
  const std::vector<std::uint8_t> extrapolated(all.extrapolated.begin(), all.extrapolated.end());
  return nb::make_tuple(responses,
                        nb::make_tuple(nb::bytes(all.flags.data(), all.flags.size()),
                                       nb::bytes(extrapolated.data(), extrapolated.size())),
                        messages_of(all.warnings));
}

nb::list observed_responses(const RegressionModel& model, nb::handle rows, const Run& run) {
  const regression::Data data = to_data(rows);
  nb::list responses;
  for (auto& values : without_gil([&] { return model.observed(data, run.options()); })) {
    responses.append(to_array(std::move(values)));
  }
  return responses;
}

nb::list predict_file(const RegressionModel& model, const regression::CsvFile& file,
                      const std::filesystem::path& path,
                      const std::vector<std::filesystem::path>& inputs, double level,
                      bool original_scale, const Run& run) {
  return messages_of(without_gil([&] {
    const io::FileGuard guard(inputs);
    io::AtomicFile output(path);
    const auto write = [&](std::string_view text) { output.write(text); };
    auto warnings = model.predict_csv(file, write, level, run.options(), original_scale);
    output.commit();
    return warnings;
  }));
}

nb::tuple draw_posterior(const RegressionModel& model, std::size_t count, std::uint64_t seed,
                         std::size_t response) {
  regression::Draws draws = without_gil([&] { return model.draw(count, seed, response); });
  return nb::make_tuple(to_array(std::move(draws.coefficients), {count, model.terms().size()}),
                        to_array(std::move(draws.noise_sd)));
}

nb::tuple compare_formulas(nb::handle rows, const std::vector<regression::Formula>& formulas,
                           const FitOptions& options, const Run& run) {
  const regression::Data data = to_data(rows);
  const regression::Comparison comparison =
      without_gil([&] { return compare(data, formulas, options.prior, run.options()); });
  nb::list models;
  for (const regression::Candidate& one : comparison.candidates)
    models.append(RegressionModel(one.model));
  return nb::make_tuple(report_of(comparison), models);
}

nb::str plot_models(const std::vector<RegressionModel>& models, nb::handle rows, double level,
                    const std::string& truth, std::size_t max_points, const Run& run) {
  const regression::Data data = to_data(rows);
  const regression::PlotOptions options{level, truth, max_points};
  return to_str(without_gil([&] {
    return models.size() == 1 ? plot(models[0], data, options, run.options())
                              : plot(models, data, options, run.options());
  }));
}

nb::tuple test_hypotheses(const RegressionModel& model, const std::vector<std::string>& hypotheses,
                          double level) {
  return report_of(without_gil([&] { return test_contrasts(model, hypotheses, level); }));
}

regression::Check check_rows(const RegressionModel& model, nb::handle rows, const Run& run) {
  const regression::Data data = to_data(rows);
  return without_gil([&] { return check(model, data, run.options()); });
}

RegressionModel fit_rows(nb::handle rows, const regression::Formula& formula, FitOptions options,
                         const regression::ErrorOptions& errors, const Run& run) {
  const regression::Data data = to_data(rows);
  options.errors = errors;
  return without_gil([&] { return fit(data, formula, options, run.options()); });
}

// With its picture, if it has curves.
nb::tuple average_effects(const RegressionModel& model, nb::handle rows,
                          std::vector<std::string> of, double level, bool curves, const Run& run) {
  const regression::Data data = to_data(rows);
  const regression::Effects found = without_gil(
      [&] { return effects(model, data, {std::move(of), level, curves}, run.options()); });
  return nb::make_tuple(report_of(found), to_str(curves ? found.to_svg() : ""));
}

nb::tuple score_rows(const RegressionModel& model, nb::handle rows, double level, const Run& run) {
  const regression::Data data = to_data(rows);
  return report_of(without_gil([&] { return evaluate(model, data, level, run.options()); }));
}

// For Dask, which carries each request to the partitions.
void bind_family_cluster(nb::module_& module) {
  using regression::detail::FamilyPartition;
  nb::class_<FamilyPartition>(module, "FamilyPartition")
      .def("__init__",
           [](FamilyPartition* self, const regression::Statistics& all, nb::handle rows,
              const Run& run) {
             const regression::Data data = to_data(rows);
             without_gil([&] { new (self) FamilyPartition(all, data, run.options()); });
           })
      .def("answer", [](const FamilyPartition& self, const nb::bytes& request) {
        const std::string_view bytes(request.c_str(), request.size());
        const std::string reply = without_gil([&] { return self.answer(bytes); });
        return nb::bytes(reply.data(), reply.size());
      });
  module.def("fit_on_cluster", [](const regression::Statistics& all, const FitOptions& options,
                                  nb::handle ask, const Run& run) {
    const auto exchange = [ask](const std::string& request) {
      const nb::gil_scoped_acquire acquire;
      std::vector<std::string> replies;
      for (const nb::handle reply : ask(nb::bytes(request.data(), request.size()))) {
        const auto bytes = nb::cast<nb::bytes>(reply);
        replies.emplace_back(bytes.c_str(), bytes.size());
      }
      return replies;
    };
    return without_gil([&] {
      return regression::detail::fit_family_on_cluster(all, options, exchange, run.options());
    });
  });
}

void bind_check(nb::module_& module) {
  using regression::Check;
  nb::class_<Check>(module, "Check")
      .def("to_text", [](const Check& self) { return to_str(self.to_text()); })
      .def("to_html", [](const Check& self) { return to_str(self.to_html()); })
      .def("to_json", [](const Check& self) { return to_str(self.to_json()); })
      .def("save", [](const Check& self,
                      const std::filesystem::path& path) { io::write_file(path, self.to_page()); })
      .def_prop_ro("warnings", [](const Check& self) { return messages_of(self.warnings); })
      .def("rows", [](const Check& self) { return to_array(self.rows); })
      .def("figures", [](const Check& self, std::size_t response) {
        const regression::ResponseCheck& one = self.responses.at(response);
        return nb::make_tuple(to_array(one.fitted), to_array(one.residuals),
                              to_array(one.standardised), to_array(one.leverages),
                              to_array(one.cooks_distances));
      });
}

void construct_options(FitOptions* self, std::string_view estimate, std::string_view prior,
                       bool reml, const std::optional<std::string>& noise) {
  FitOptions options{
      .estimate = parse_estimate(estimate), .prior = Prior::from_json(prior), .reml = reml};
  if (noise) options.noise = from_string<regression::Noise>("noise", *noise);
  new (self) FitOptions(regression::detail::standard_form(std::move(options)));
}

std::optional<std::string> stated_noise(const FitOptions& options) {
  if (!options.noise) return std::nullopt;
  return std::string(to_string(*options.noise));
}

void bind_fit_options(nb::module_& module) {
  using namespace nb::literals;
  using regression::ErrorOptions;
  using regression::detail::upgrade_options;
  bind_options<ErrorOptions>(module, "ErrorOptions")
      .def_prop_ro("is_classical", &ErrorOptions::is_classical)
      .def_prop_ro("columns", [](const ErrorOptions& self) {
        return to_str_list(regression::detail::checked_errors(self).cluster);
      });
  using State = std::tuple<std::string, std::string, bool, std::optional<std::string>>;
  nb::class_<FitOptions>(module, "FitOptions")
      .def("__init__", construct_options, nb::kw_only(), "estimate"_a, "prior"_a, "reml"_a,
           "noise"_a.none())
      // The pickles of format versions 1 and 2 pass their arguments by position.
      .def("__init__",
           [](FitOptions* self, std::string_view estimate, std::string_view prior) {
             new (self) FitOptions(upgrade_options(1, parse_estimate(estimate), prior, false));
           })
      .def("__init__",
           [](FitOptions* self, std::string_view estimate, std::string_view prior, bool reml) {
             new (self) FitOptions(upgrade_options(2, parse_estimate(estimate), prior, reml));
           })
      .def_ro("reml", &FitOptions::reml)
      .def_prop_ro("noise", stated_noise)
      .def("merged", regression::detail::merge_options)
      .def_prop_ro("estimate", [](const FitOptions& self) { return to_string(self.estimate); })
      .def_prop_ro("prior", [](const FitOptions& self) { return self.prior.to_json(); })
      .def("__getstate__",
           [](const FitOptions& self) {
             return State(to_string(self.estimate), self.prior.to_json(), self.reml,
                          stated_noise(self));
           })
      .def("__setstate__", [](FitOptions& self, const State& state) {
        std::apply([&](const auto&... fields) { construct_options(&self, fields...); }, state);
      });
  module.def("load_prior",
             [](const std::filesystem::path& path) { return Prior::load(path).to_json(); });
}

}  // namespace

void bind_regression_model(nb::module_& module) {
  using Self = const RegressionModel&;
  bind_fit_options(module);
  bind_check(module);

  nb::class_<RegressionModel> model(module, "Model");
  define_pickling(model)
      .def("__init__",
           [](RegressionModel* self, const regression::Statistics& statistics,
              const FitOptions& options, const Run& run) {
             new (self) RegressionModel(
                 without_gil([&] { return RegressionModel(statistics, options, run.options()); }));
           })
      .def_static("load", &RegressionModel::load, ReleasesGil())
      .def_static("from_bytes",
                  [](const nb::bytes& data) {
                    return RegressionModel::from_bytes({data.c_str(), data.size()});
                  })
      .def(
          "save",
          [](Self self, const std::filesystem::path& path,
             std::vector<std::filesystem::path> inputs) {
            const io::FileGuard guard(std::move(inputs));
            self.save(path);
          },
          ReleasesGil())
      .def_prop_ro("statistics", [](Self self) { return self.statistics(); })
      .def_prop_ro("options", [](Self self) { return self.options(); })
      .def_prop_ro("terms", [](Self self) { return to_str_list(self.terms()); })
      .def_prop_ro("responses", [](Self self) { return to_str_list(self.responses()); })
      .def_prop_ro("warnings", [](Self self) { return messages_of(self.warnings()); })
      .def("coefficients",
           [](Self self, std::size_t response) { return to_array(self.coefficients(response)); })
      .def("covariance",
           [](Self self, std::size_t response) {
             const std::size_t terms = self.terms().size();
             return to_array(without_gil([&] { return self.covariance(response); }),
                             {terms, terms});
           })
      .def_prop_ro("errors", [](Self self) { return self.options().errors; })
      .def("finer_design", finer_design)
      .def("test", test_hypotheses)
      .def("check", check_rows)
      .def("effects", average_effects)
      .def("evaluate", score_rows)
      .def("summary", summarise)
      .def("predict", predict_rows)
      .def("observed", observed_responses)
      .def("predict_csv", predict_file)
      .def("draw", draw_posterior);

  bind_family_cluster(module);
  module.def("fit", fit_rows);
  module.def("require_sufficient_sums", [](const regression::Design& design) {
    regression::detail::require_sufficient_sums(*design.basis());
  });
  module.def("compare", compare_formulas);
  module.def("plot", plot_models);
  module.def("row_flags", [] {
    nb::list names;
    for (auto flag = regression::RowFlag::none; flag <= regression::RowFlag::new_level;
         flag = static_cast<regression::RowFlag>(static_cast<int>(flag) + 1)) {
      names.append(to_str(to_string(flag)));
    }
    return names;
  });
}

}  // namespace suitei::python
