#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "base/text.h"
#include "io/table/csv_writer.h"
#include "io/table/fields.h"
#include "regression/inference/review.h"
#include "regression/predict/new_levels.h"
#include "regression/predict/original_scale.h"
#include "regression/predict/predictor.h"
#include "regression/reweighting/outcomes.h"
#include "suitei/regression/warning.h"

namespace suitei::regression {
namespace {

using PredictionField = std::vector<double> Prediction::*;

constexpr std::array<std::pair<std::string_view, PredictionField>, 6> csv_fields = {
    {{"mean", &Prediction::mean},
     {"sd", &Prediction::sd},
     {"lower", &Prediction::lower},
     {"upper", &Prediction::upper},
     {"mean_lower", &Prediction::mean_lower},
     {"mean_upper", &Prediction::mean_upper}}};

constexpr std::array<std::string_view, 6> flag_names = {
    "", "missing", "not_finite", "unseen_category", "not_estimable", "new_level"};
constexpr std::array<std::string_view, 6> flag_reasons = {
    "",
    "no prediction, for a missing value",
    "no prediction, as a term is infinite or undefined",
    "no prediction, for a category that the fit never saw",
    "a mean that the data does not determine, as it depends on a dropped term",
    "a group that the fit never saw, which is taken to be an average one"};

// One pass of prediction. Each chunk's results are handed over in the order of the rows.
class PredictionPass {
 public:
  PredictionPass(const Model& model, const Data& data, const PredictOptions& options)
      : fitted_(model.fitted()), noise_(model.review().noise), options_(options) {
    detail::check_level(options.level);
    const detail::Basis& basis = fitted_.layout().basis();
    if (options.original_scale) {
      scales_ = detail::original_scales(basis);
      options_.sd = true;
    }
    inputs_.assign(basis.inputs.begin(),
                   basis.inputs.begin() + static_cast<std::ptrdiff_t>(basis.predictor_inputs));
    positions_ = detail::leading_positions(basis, inputs_.size());
    source_ = detail::Source::open(data, detail::names_of(inputs_), true);
    const auto precision = basis.precision_input;
    if (!precision || positions_[*precision] || !(options_.sd || options.intervals)) return;
    const std::string& name = basis.inputs[*precision].name;
    if (io::find_name(source_->names(), name)) {
      positions_[*precision] = inputs_.size();
      inputs_.push_back(basis.inputs[*precision]);
    } else {
      warnings_.push_back(warning::assumed_weight(fmt::format(
          "there is no column '{}', so each new row is taken to have precision weight 1",
          printable(name))));
    }
  }

  [[nodiscard]] const detail::Source& source() const { return *source_; }

  [[nodiscard]] std::vector<std::string> responses() const {
    std::vector<std::string> names = fitted_.responses;
    std::ranges::transform(scales_, names.begin(), &detail::OriginalScale::column);
    return names;
  }

  // `convert` runs on the workers, and `collect` on the calling thread.
  template <class Convert, class Collect>
  std::vector<Warning> run(const RunOptions& run, Convert convert, Collect collect) {
    using Converted = std::invoke_result_t<Convert, const detail::Chunk&, Predictions&>;
    const std::size_t slots = detail::choose_slots(run);
    std::vector<std::pair<std::vector<RowFlag>, Converted>> results(slots);
    std::array<std::uint64_t, flag_names.size()> counts{};
    std::vector<detail::NewLevels> new_levels(slots);
    detail::NewLevels all_new_levels;
    const auto visit = [&](std::size_t slot, const detail::Chunk& chunk) {
      Predictions predictions;
      detail::Predictor predictor(fitted_, positions_, chunk.rows);
      predictor.predict(chunk, options_, noise_, predictions);
      for (std::size_t at = 0; at < scales_.size(); ++at)
        scales_[at].convert(predictions.responses[at], fitted_.options.estimate == Estimate::bayes);
      new_levels[slot] = detail::NewLevels(fitted_.layout(), predictor.rows());
      results[slot].first = predictions.flags;
      results[slot].second = convert(chunk, predictions);
    };
    const auto gather = [&](std::size_t slot) {
      for (const RowFlag flag : results[slot].first) ++counts[static_cast<std::size_t>(flag)];
      all_new_levels.merge(new_levels[slot]);
      collect(results[slot].second);
    };
    source_->scan({inputs_, slots, visit, gather}, run);
    warnings_.insert(warnings_.begin(), source_->warnings().begin(), source_->warnings().end());
    for (std::size_t flag = 1; flag < counts.size(); ++flag) {
      if (counts[flag] == 0) continue;
      warnings_.push_back(
          {std::string(flag_names[flag]),
           fmt::format("{} {} {}{}", counts[flag], counts[flag] == 1 ? "row has" : "rows have",
                       flag_reasons[flag],
                       all_new_levels.describe(fitted_.layout(), static_cast<RowFlag>(flag)))});
    }
    return warnings_;
  }

 private:
  const detail::Fitted& fitted_;
  std::span<const detail::NoiseModel> noise_;
  PredictOptions options_;
  std::vector<detail::OriginalScale> scales_;
  std::vector<detail::Input> inputs_;
  std::vector<std::optional<std::size_t>> positions_;
  std::shared_ptr<detail::Source> source_;
  std::vector<Warning> warnings_;
};

// The input's columns keep their names, so an added one that is taken gets a prefix.
std::string csv_header(const std::vector<std::string>& columns,
                       const std::vector<std::string>& responses,
                       std::vector<std::string>& renamed) {
  std::vector<std::string> names = columns;
  std::set<std::string> taken(names.begin(), names.end());
  const auto add = [&](const std::string& usual) {
    std::string name = usual;
    while (!taken.insert(name).second) name.insert(0, "predicted_");
    if (name != usual) renamed.push_back(name);
    names.push_back(name);
  };
  for (const std::string& response : responses) {
    for (const auto& [field, member] : csv_fields) {
      add((responses.size() > 1 ? response + "_" : "") + std::string(field));
    }
  }
  add("flag");
  add("extrapolated");
  std::string text;
  for (const std::string& name : names) {
    io::append_csv_text(text, name);
    text += ',';
  }
  text.back() = '\n';
  return text;
}

// The output always has commas and decimal points, whatever the input had.
void append_input_cells(std::string& text, const io::TableReader& reader,
                        std::span<const std::string_view> cells) {
  for (const std::string_view cell : cells.first(reader.names().size())) {
    const bool has_comma =
        reader.format().decimal == ',' && cell.find_first_of(",.") != std::string_view::npos;
    if (const auto number =
            has_comma ? io::parse_number(io::trim_cell(cell), reader.format()) : std::nullopt) {
      io::append_csv_number(text, *number);
    } else {
      io::append_csv_text(text, cell);
    }
    text += ',';
  }
}

std::string csv_rows(const io::TableReader& reader, const detail::Chunk& chunk,
                     const Predictions& predictions) {
  std::string text;
  std::deque<std::string> storage;
  std::vector<std::string_view> cells;
  for (std::size_t row = 0; row < chunk.rows; ++row) {
    io::FieldCursor cursor(chunk.records[row], reader.separator(), storage);
    cursor.keep_spaces();
    cursor.read_record(cells);
    append_input_cells(text, reader, cells);
    for (const Prediction& response : predictions.responses) {
      for (const auto& [field, member] : csv_fields) {
        io::append_csv_number(text, (response.*member)[row]);
        text += ',';
      }
    }
    text += to_string(predictions.flags[row]);
    text += predictions.extrapolated[row] ? ",true\n" : ",\n";
  }
  return text;
}

}  // namespace

std::string_view to_string(RowFlag flag) { return flag_names.at(static_cast<std::size_t>(flag)); }

Predictions Model::predict(const Data& data, const PredictOptions& options,
                           const RunOptions& run) const {
  Predictions all;
  PredictionPass pass(*this, data, options);
  for (const std::string& name : pass.responses()) all.responses.emplace_back().response = name;
  const auto append = [](auto& to, const auto& from) {
    to.insert(to.end(), from.begin(), from.end());
  };
  all.warnings = pass.run(
      run, [](const detail::Chunk& /*chunk*/, Predictions& part) { return std::move(part); },
      [&](const Predictions& part) {
        append(all.flags, part.flags);
        append(all.extrapolated, part.extrapolated);
        for (std::size_t index = 0; index < part.responses.size(); ++index) {
          Prediction& whole = all.responses[index];
          for (const auto& [field, member] : csv_fields)
            append(whole.*member, part.responses[index].*member);
          append(whole.mean_sd, part.responses[index].mean_sd);
        }
      });
  return all;
}

std::vector<std::vector<double>> Model::observed(const Data& data, const RunOptions& run) const {
  // A formula with the same left-hand side and no terms reads only the responses' columns.
  const detail::Basis& whole = fitted_->layout().basis();
  const std::string left = detail::spell(detail::parse_formula(whole.formula.text).responses);
  Formula formula(left + " ~ 1");
  formula.family = whole.family;
  const detail::Layout layout(std::make_shared<const detail::Basis>(formula, whole.facts));
  const detail::Basis& basis = layout.basis();
  std::vector<std::vector<double>> values(layout.width());
  const auto visit = [&](std::size_t /*slot*/, const detail::Chunk& chunk) {
    detail::Expander expander(basis, detail::leading_positions(basis, basis.inputs.size()),
                              chunk.rows);
    detail::Block block(values.size(), chunk.rows);
    expander.begin(chunk);
    expander.load(0, chunk.rows);
    if (basis.family != Family::gaussian) {
      for (const auto [y, trials] : detail::read_outcomes(basis, chunk, expander))
        values[0].push_back(trials > 0 ? y : not_available);
      return;
    }
    expander.expand_responses(layout, block);
    for (std::size_t index = 0; index < values.size(); ++index) {
      std::copy_n(block.values().high[index], chunk.rows, std::back_inserter(values[index]));
    }
  };
  detail::Source::open(data, detail::names_of(basis.inputs), true)
      ->scan({basis.inputs, 1, visit}, run);
  return values;
}

std::vector<Warning> Model::predict_csv(const CsvFile& file,
                                        const std::function<void(std::string_view)>& write,
                                        double level, const RunOptions& run,
                                        bool original_scale) const {
  PredictionPass pass(*this, file, {.level = level, .original_scale = original_scale});
  const io::TableReader& reader = *pass.source().reader();
  // The header waits for the first rows, so that an early error leaves no output.
  std::vector<std::string> renamed;
  std::string header = csv_header(reader.names(), pass.responses(), renamed);
  auto warnings = pass.run(
      run,
      [&](const detail::Chunk& chunk, Predictions& part) { return csv_rows(reader, chunk, part); },
      [&](const std::string& text) {
        if (!header.empty()) write(std::exchange(header, {}));
        write(text);
      });
  if (!header.empty()) write(header);
  if (!renamed.empty()) {
    warnings.push_back(
        warning::renamed_columns("the input has columns of the usual names, so the output has " +
                                 detail::list_names(renamed)));
  }
  return warnings;
}

}  // namespace suitei::regression
