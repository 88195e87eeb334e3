#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.h"
#include "regression/data/row_sample.h"
#include "regression/infer/fitted.h"
#include "report/chart.h"
#include "suitei/error.h"
#include "suitei/regression/plot.h"

namespace suitei::regression {
namespace {

using report::Extent;
using report::Mark;
using report::Panel;

constexpr std::string_view data_colour = "#222222";
constexpr std::string_view curve_colour = "#0b62a8";
constexpr std::string_view mean_band_colour = "#9cc4e6";
constexpr std::string_view observation_band_colour = "#d9e9f6";
constexpr std::string_view noise_band_colour = "#d5e8d0";
constexpr std::string_view reference_colour = "#d55e00";

std::string_view estimate_title(const Model& model) {
  static constexpr std::array<std::string_view, 3> titles = {"Maximum likelihood", "MAP", "Bayes"};
  return titles.at(static_cast<std::size_t>(model.options().estimate));
}

const detail::Basis& basis_of(const Model& model) { return model.fitted().layout().basis(); }

// The columns of all the models, each once.
std::vector<detail::Input> plotted_inputs(const std::vector<Model>& models) {
  std::vector<detail::Input> inputs;
  for (const Model& model : models) {
    if (model.responses() != models[0].responses()) {
      throw InputError("models drawn together must have the same responses");
    }
    for (const detail::Input& input : basis_of(model).inputs) {
      const auto known = std::ranges::find(inputs, input.name, &detail::Input::name);
      if (known == inputs.end()) {
        inputs.push_back(input);
      } else if (input.numeric) {
        known->numeric = true;
      }
    }
  }
  return inputs;
}

// Whether every model is a curve in the same column, which is then the first input.
bool are_curves(const std::vector<Model>& models) {
  return std::ranges::all_of(models, [&](const Model& model) {
    const detail::Basis& basis = basis_of(model);
    return basis.predictor_inputs == 1 &&
           basis.inputs[0].name == basis_of(models[0]).inputs[0].name &&
           std::ranges::none_of(basis.variables, &detail::Variable::is_category);
  });
}

std::vector<double> evaluate_truth(const std::string& text, const std::string& predictor,
                                   const std::vector<double>& x) {
  const detail::Expression truth(detail::parse_expression(text), [&](const std::string& name) {
    if (name != predictor) {
      detail::refuse_formula(fmt::format("the true curve may use only '{}', not '{}'",
                                         printable(predictor), printable(name)));
    }
    return std::size_t{0};
  });
  detail::Matrix input(1, x.size());
  std::ranges::copy(x, input[0]);
  detail::WideMatrix values(1, x.size());
  truth.evaluate(input, x.size(), values[0]);
  return {values.high[0], values.high[0] + x.size()};
}

class Plotter {
 public:
  Plotter(const std::vector<Model>& models, const Data& data, const PlotOptions& options,
          const RunOptions& run)
      : models_(models),
        options_(options),
        sample_(data, plotted_inputs(models), options.max_points, run),
        observed_(models[0].observed(sample_.table())) {}

  std::string draw() {
    const bool curves = are_curves(models_);
    if (!curves && !options_.truth.empty()) {
      throw InvalidArgument("a true curve can be drawn only for one numeric predictor");
    }
    for (std::size_t response = 0; response < observed_.size(); ++response) {
      if (curves) {
        add_curves(response);
      } else {
        for (const Model& model : models_) add_diagnostics(model, response);
      }
    }
    return report::draw_chart(basis_of(models_[0]).formula.text, panels_,
                              curves ? models_.size() : 2);
  }

 private:
  [[nodiscard]] Mark data_points(std::vector<double> x, std::vector<double> y) const {
    const std::size_t shown = sample_.table().rows();
    return {Mark::Shape::points, data_colour,
            shown == sample_.total_rows()
                ? "data"
                : fmt::format("{} of {} rows", shown, sample_.total_rows()),
            std::move(x), std::move(y)};
  }

  [[nodiscard]] Panel titled_panel(const Model& model, std::size_t response) const {
    Panel panel;
    panel.title = fmt::format("{}, noise sd {:.3g}", estimate_title(model),
                              model.fitted().summary.responses[response].noise_sd);
    panel.note = basis_of(model).formula.text;
    panel.y_label = model.responses()[response];
    return panel;
  }

  [[nodiscard]] std::vector<Mark> bands(const Model& model, const std::vector<double>& x,
                                        const Prediction& curve) const {
    const std::string percent = fmt::format("{:g}%", 100 * options_.level);
    if (model.options().estimate != Estimate::map) {
      return {{Mark::Shape::band, observation_band_colour, percent + " for a new observation", x,
               curve.lower, curve.upper},
              {Mark::Shape::band, mean_band_colour, percent + " for the mean", x, curve.mean_lower,
               curve.mean_upper}};
    }
    // A point estimate knows the noise, but nothing of its own error.
    Mark band{Mark::Shape::band, noise_band_colour, percent + " of the noise alone", x, {}};
    const double width = detail::two_sided_quantile(options_.level, HUGE_VAL);
    for (std::size_t at = 0; at < x.size(); ++at) {
      band.y.push_back(curve.mean[at] - width * curve.sd[at]);
      band.y_upper.push_back(curve.mean[at] + width * curve.sd[at]);
    }
    return {band};
  }

  void add_curves(std::size_t response) {
    const std::string& predictor = basis_of(models_[0]).inputs[0].name;
    Extent across;
    across.cover(sample_.numbers(0));
    across = across.padded(0.04);
    std::vector<double> x(sample_.table().rows() > 200 ? 900 : 300);
    for (std::size_t at = 0; at < x.size(); ++at) {
      x[at] = std::lerp(across.from, across.to,
                        static_cast<double>(at) / static_cast<double>(x.size() - 1));
    }
    Table grid(x.size());
    grid.add(predictor, x);

    Extent down;
    down.cover(observed_[response]);
    // A wild curve is cut off before it can flatten the data.
    const Extent reach = down.padded(0.35);
    const std::size_t first = panels_.size();
    for (const Model& model : models_) {
      const Prediction curve = model.predict(grid, {.level = options_.level}).responses[response];
      Panel& panel = panels_.emplace_back(titled_panel(model, response));
      panel.x_label = predictor;
      panel.x = across;
      panel.marks = bands(model, x, curve);
      panel.marks.push_back({Mark::Shape::line, curve_colour, "fit", x, curve.mean});
      if (!options_.truth.empty()) {
        panel.marks.push_back({Mark::Shape::dashed_line, reference_colour, options_.truth, x,
                               evaluate_truth(options_.truth, predictor, x)});
      }
      // A crowd of points goes under the curve, which it would hide.
      const auto place = x.size() > 300
                             ? std::ranges::find(panel.marks, Mark::Shape::line, &Mark::shape)
                             : panel.marks.end();
      panel.marks.insert(place, data_points(sample_.numbers(0), observed_[response]));
      for (const Mark& mark : panel.marks) {
        down.cover(mark.y);
        down.cover(mark.y_upper);
      }
    }
    down = Extent{std::max(down.from, reach.from), std::min(down.to, reach.to)}.padded(0.04);
    for (Panel& panel : std::span(panels_).subspan(first)) panel.y = down;
  }

  void add_diagnostics(const Model& model, std::size_t response) {
    const std::vector<double> predicted =
        model.predict(sample_.table(), {.sd = false, .intervals = false}).responses[response].mean;
    const std::vector<double>& observed = observed_[response];
    std::vector<double> residuals(predicted.size());
    std::ranges::transform(observed, predicted, residuals.begin(), std::minus<>());

    Panel agreement = titled_panel(model, response);
    agreement.x_label = "predicted " + agreement.y_label;
    agreement.y_label = "observed " + agreement.y_label;
    agreement.x.cover(predicted);
    agreement.x.cover(observed);
    agreement.x = agreement.y = agreement.x.padded(0.05);
    const std::vector<double> ends = {agreement.x.from, agreement.x.to};
    agreement.marks = {
        data_points(predicted, observed),
        {Mark::Shape::dashed_line, reference_colour, "perfect prediction", ends, ends}};

    Panel errors = agreement;
    errors.title = "Residuals";
    errors.note =
        fmt::format("R-squared {:.4f}", model.fitted().summary.responses[response].r_squared);
    errors.y_label = "observed - predicted";
    errors.y = {0, 0};
    errors.y.cover(residuals);
    const double largest = std::max(-errors.y.from, errors.y.to);
    errors.y = Extent{-largest, largest}.padded(0.05);
    errors.marks[0].y = residuals;
    errors.marks[1].y = {0, 0};
    panels_.insert(panels_.end(), {agreement, errors});
  }

  const std::vector<Model>& models_;
  const PlotOptions& options_;
  detail::RowSample sample_;
  std::vector<std::vector<double>> observed_;
  std::vector<Panel> panels_;
};

}  // namespace

std::string plot(const Model& model, const Data& data, const PlotOptions& options,
                 const RunOptions& run) {
  return plot(std::vector{model}, data, options, run);
}

std::string plot(const std::vector<Model>& models, const Data& data, const PlotOptions& options,
                 const RunOptions& run) {
  if (models.empty()) throw InvalidArgument("there is no model to draw");
  detail::check_level(options.level);
  return Plotter(models, data, options, run).draw();
}

}  // namespace suitei::regression
