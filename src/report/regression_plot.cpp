#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <utility>

#include "base/text.h"
#include "io/table/times.h"
#include "regression/data/row_sample.h"
#include "regression/diagnostics/residuals.h"
#include "report/chart.h"
#include "suitei/error.h"
#include "suitei/regression/plot.h"

namespace suitei::regression {
namespace {

using report::curve_colour;
using report::data_colour;
using report::Extent;
using report::Mark;
using report::mean_band_colour;
using report::Panel;
using report::reference_colour;

constexpr std::string_view observation_band_colour = "#d9e9f6";
constexpr std::string_view noise_band_colour = "#d5e8d0";
// Okabe and Ito's palette for the colour-blind. The last two digits are the opacity of a band.
constexpr std::array<std::string_view, 7> group_colours = {
    "#0072b22e", "#d55e002e", "#009e732e", "#cc79a72e", "#e69f002e", "#56b4e92e", "#4444442e"};
constexpr std::size_t most_groups = 60;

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
      } else if (io::seconds_in_unit(input.type) != io::seconds_in_unit(known->type) &&
                 input.numeric) {
        throw InputError(fmt::format("models drawn together must count '{}' in the same unit",
                                     printable(input.name)));
      } else if (input.numeric) {
        known->numeric = true;
      }
    }
  }
  return inputs;
}

// Of the plotted inputs: the one along which the models are curves, and those that make groups.
struct Roles {
  std::optional<std::size_t> axis;
  std::vector<std::size_t> groups;
};

Roles roles_of(const std::vector<Model>& models, const std::vector<detail::Input>& inputs) {
  Roles roles;
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    const detail::Input& input = inputs[index];
    if (std::ranges::none_of(models, [&](const Model& model) {
          return std::ranges::count(basis_of(model).predictors(), input.name) > 0;
        })) {
      continue;
    }
    if (input.date_format.empty() && (!input.numeric || input.type == io::ColumnType::logical)) {
      roles.groups.push_back(index);
    } else if (std::exchange(roles.axis, index)) {
      return {};
    }
  }
  return roles;
}

// When a plot shows a sample of the rows, these shares of it are kept for the rows with the largest
// residuals, the highest and lowest predictions, and the highest and lowest x, in that order.
constexpr std::array<double, 5> outlier_shares = {0.5, 0.005, 0.005, 0.005, 0.005};

std::vector<std::vector<double>> outlier_scores(const std::vector<Model>& models,
                                                const std::vector<detail::Input>& inputs,
                                                std::optional<std::size_t> axis,
                                                const detail::Chunk& chunk) {
  std::vector scores(outlier_shares.size(), std::vector<double>(chunk.rows));
  const auto score_ends = [&](std::size_t first, std::size_t row, double value) {
    scores[first][row] = 1000 + std::asinh(value);
    scores[first + 1][row] = 1000 - std::asinh(value);
  };
  for (const Model& model : models) {
    std::vector<std::optional<std::size_t>> positions;
    for (const detail::Input& input : basis_of(model).inputs) {
      positions.emplace_back(std::ranges::find(inputs, input.name, &detail::Input::name) -
                             inputs.begin());
    }
    const auto score = [&](const detail::Residuals& part) {
      const double noise = model.fitted().summary.responses[part.response].noise_sd;
      for (std::size_t at = 0; at < part.rows.size(); ++at) {
        const std::size_t row = part.slice.rows().chunk_row(part.rows[at]);
        const double sd =
            model.fitted().family ? 1 / std::sqrt(part.slice.precision(part.rows[at])) : noise;
        scores[0][row] = std::max(scores[0][row], std::abs(part.values[at]) / sd - 4);
        score_ends(1, row, part.fitted[at]);
        if (axis && chunk.columns[*axis].is_numeric())
          score_ends(3, row, chunk.columns[*axis].number(row));
      }
    };
    detail::for_each_residuals(model.fitted(), chunk, score, positions);
  }
  return scores;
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
        inputs_(plotted_inputs(models)),
        roles_(roles_of(models, inputs_)),
        sample_(
            *detail::Source::open(data, detail::names_of(inputs_)), inputs_, options.max_points,
            outlier_shares,
            [&](const detail::Chunk& chunk) {
              return outlier_scores(models, inputs_, roles_.axis, chunk);
            },
            run),
        observed_(models[0].observed(sample_.table())) {}

  std::string draw() {
    find_groups();
    const bool curves = roles_.axis && groups_.size() <= most_groups && !groups_.empty();
    if (!curves && !options_.truth.empty()) {
      throw InvalidArgument("a true curve can be drawn only for one numeric predictor");
    }
    for (std::size_t response = 0; response < observed_.size(); ++response) {
      if (curves) {
        add_curves(response, roles_.axis.value_or(0));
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
    if (model.fitted().family)
      panel.title =
          fmt::format("{}, {}", estimate_title(model), suitei::to_string(basis_of(model).family));
    panel.note = basis_of(model).formula.text;
    panel.y_label = model.responses()[response];
    return panel;
  }

  [[nodiscard]] std::vector<Mark> bands(const Model& model, const std::vector<double>& x,
                                        const Prediction& curve) const {
    const std::string percent = fmt::format("{:g}%", 100 * options_.level);
    if (model.options().estimate != Estimate::map) {
      const Mark of_mean{Mark::Shape::band, mean_band_colour, percent + " for the mean", x,
                         curve.mean_lower,  curve.mean_upper};
      // A new trial is 0 or 1, wherever it is.
      if (basis_of(model).family == Family::binomial) return {of_mean};
      return {{Mark::Shape::band, observation_band_colour, percent + " for a new observation", x,
               curve.lower, curve.upper},
              of_mean};
    }
    if (model.fitted().family) return {};
    // A point estimate knows the noise, but nothing of its own error.
    Mark band{Mark::Shape::band, noise_band_colour, percent + " of the noise alone", x, {}};
    const double width = detail::two_sided_quantile(options_.level, HUGE_VAL);
    for (std::size_t at = 0; at < x.size(); ++at) {
      band.y.push_back(curve.mean[at] - width * curve.sd[at]);
      band.y_upper.push_back(curve.mean[at] + width * curve.sd[at]);
    }
    return {band};
  }

  // The rows of each combination of categories, by its name.
  void find_groups() {
    for (std::size_t row = 0; row < sample_.table().rows(); ++row) {
      std::string name;
      bool complete = true;
      for (const std::size_t input : roles_.groups) {
        const bool is_text = !sample_.text(input).empty();
        const double number = is_text ? 0 : sample_.numbers(input)[row];
        std::string value =
            is_text ? detail::level_name(sample_.text(input)[row]) : fmt::format("{}", number);
        complete = complete && !value.empty() && !std::isnan(number);
        if (!is_text && inputs_[input].type == io::ColumnType::logical)
          value = number != 0 ? "true" : "false";
        name += fmt::format("{}{} {}", name.empty() ? "" : ", ", inputs_[input].name, value);
      }
      if (complete) groups_[name].push_back(row);
    }
  }

  // A date in a format of its own is placed by its days.
  [[nodiscard]] std::vector<double> places_on(std::size_t axis) const {
    const std::string& format = inputs_[axis].date_format;
    if (format.empty()) return sample_.numbers(axis);
    std::vector<double> days;
    for (std::size_t row = 0; row < sample_.table().rows(); ++row) {
      const std::string word = sample_.text(axis).empty()
                                   ? fmt::format("{}", sample_.numbers(axis)[row])
                                   : detail::level_name(sample_.text(axis)[row]);
      const double usual = io::parse_time(word).value_or(not_available);
      days.push_back(io::parse_time(word, format).value_or(usual) / io::seconds_per_day);
    }
    return days;
  }

  // Along `x`, in the group of one row.
  [[nodiscard]] Prediction curve_of(const Model& model, std::size_t response, std::size_t axis,
                                    const std::vector<double>& x, std::size_t row) const {
    Table grid(x.size());
    if (inputs_[axis].date_format.empty()) {
      grid.add(inputs_[axis].name, x);
    } else {
      Table::Text dates;
      for (const double day : x) dates.push_back(io::format_time(day * io::seconds_per_day));
      grid.add(inputs_[axis].name, std::move(dates));
    }
    for (const std::size_t input : roles_.groups) {
      if (sample_.text(input).empty()) {
        grid.add(inputs_[input].name, &sample_.numbers(input)[row], 0);
      } else {
        grid.add(inputs_[input].name, Table::Text(x.size(), sample_.text(input)[row]));
      }
    }
    return model.predict(grid, {.level = options_.level}).responses[response];
  }

  // Each group's line spans its own rows. Only a few groups have bands and a legend.
  [[nodiscard]] std::vector<Mark> group_marks(const Model& model, std::size_t response,
                                              std::size_t axis,
                                              const std::vector<double>& places) const {
    const bool few = groups_.size() <= group_colours.size();
    std::vector<Mark> marks;
    for (std::size_t index = 0; const auto& [name, rows] : groups_) {
      const std::string_view pale = group_colours.at(index++ % group_colours.size());
      Mark points{Mark::Shape::points, pale.substr(0, 7), "", {}, {}};
      for (const std::size_t row : rows) {
        points.x.push_back(places[row]);
        points.y.push_back(observed_[response][row]);
      }
      Extent span;
      span.cover(points.x);
      const std::vector<double> x = span.padded(0.02).steps(few ? 300 : 60);
      const Prediction curve = curve_of(model, response, axis, x, rows[0]);
      if (few)
        marks.push_back({Mark::Shape::band, pale, "", x, curve.mean_lower, curve.mean_upper});
      marks.push_back(points);
      marks.push_back({Mark::Shape::line, points.colour, few ? name : "", x, curve.mean});
    }
    std::ranges::stable_sort(marks, {}, [](const Mark& mark) {
      return mark.shape == Mark::Shape::band ? -1 : static_cast<int>(mark.shape);
    });
    return marks;
  }

  void add_curves(std::size_t response, std::size_t axis) {
    const std::string& predictor = inputs_[axis].name;
    const std::vector<double> places = places_on(axis);
    Extent across;
    across.cover(places);
    across = across.padded(0.04);
    const std::vector<double> x = across.steps(sample_.table().rows() > 200 ? 900 : 300);

    Extent down;
    down.cover(observed_[response]);
    // A wild curve is cut off before it can flatten the data.
    const Extent reach = down.padded(0.35);
    const std::size_t first = panels_.size();
    for (const Model& model : models_) {
      Panel& panel = panels_.emplace_back(titled_panel(model, response));
      panel.x_label = predictor;
      panel.x = across;
      panel.x_seconds = inputs_[axis].date_format.empty() ? io::seconds_in_unit(inputs_[axis].type)
                                                          : io::seconds_per_day;
      if (roles_.groups.empty()) {
        const Prediction curve = curve_of(model, response, axis, x, 0);
        panel.marks = bands(model, x, curve);
        panel.marks.push_back({Mark::Shape::line, curve_colour, "fit", x, curve.mean});
        // A crowd of points goes under the curve, which it would hide.
        panel.marks.insert(panel.marks.end() - (x.size() > 300 ? 1 : 0),
                           data_points(places, observed_[response]));
      } else {
        panel.marks = group_marks(model, response, axis, places);
        if (sample_.table().rows() < sample_.total_rows())
          panel.marks.push_back(data_points({}, {}));
      }
      if (!options_.truth.empty()) {
        panel.marks.push_back({Mark::Shape::dashed_line, reference_colour, options_.truth, x,
                               evaluate_truth(options_.truth, predictor, x)});
      }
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
    if (!model.fitted().family)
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
  std::vector<detail::Input> inputs_;
  Roles roles_;
  detail::RowSample sample_;
  std::map<std::string, std::vector<std::size_t>> groups_;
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
