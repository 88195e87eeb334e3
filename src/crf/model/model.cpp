#include "suitei/crf/model.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/text.h"
#include "crf/features/resources.h"
#include "crf/model/model_data.h"
#include "crf/text/entity_scheme.h"
#include "io/text/scanning.h"
#include "suitei/error.h"
#include "suitei/limits.h"

namespace suitei::crf {
namespace {

/// 0 * x has no bit set but its sign just when x is finite. Not stopping early lets the loop
/// vectorise.
template <class T>
bool all_finite(std::span<const T> values) {
  std::uint64_t faults = 0;
  for (const double value : values) faults |= std::bit_cast<std::uint64_t>(0 * value) << 1U;
  return faults == 0;
}

// These loops read the whole model when it is opened, so none stops early, which lets them
// vectorise.
bool has_cell_from(std::span<const std::uint32_t> cells, std::uint32_t least) {
  std::uint32_t found = 0;
  for (const std::uint32_t cell : cells) found |= cell >= least ? 1 : 0;
  return found != 0;
}

/// How many numbers are below the one before, or with `or_equal`, not above it.
template <bool or_equal>
std::uint32_t count_descents(std::span<const std::uint32_t> numbers) {
  std::uint32_t count = 0;
  for (std::size_t k = 1; k < numbers.size(); ++k)
    count += (or_equal ? numbers[k] <= numbers[k - 1] : numbers[k] < numbers[k - 1]) ? 1 : 0;
  return count;
}

bool rows_are_valid(const FeatureRows& rows) {
  if (rows.starts.front() != 0 || rows.starts.back() != rows.cells.size() ||
      count_descents<false>(rows.starts) > 0) {
    return false;
  }
  // Cells ascend within rows exactly when every descent is at the start of a row.
  std::uint32_t descents = count_descents<true>(rows.cells);
  for (std::size_t row = 1; row + 1 < rows.starts.size(); ++row) {
    const auto [begin, end] = rows.row(row);
    if (begin > 0 && begin < end) descents -= rows.cells[begin] <= rows.cells[begin - 1] ? 1 : 0;
  }
  const Range plain = rows.transition_row();
  return descents == 0 && !has_cell_from(rows.cells, rows.edge_cell(rows.labels, 0)) &&
         (plain.size() == 0 || rows.is_edge(rows.cells[plain.begin]));
}

}  // namespace

void check_label_count(std::size_t labels, std::string_view source) {
  if (labels == 0) throw InputError({source}, "the model has no labels");
  if (labels > limits::crf_labels) {
    throw InputError({source}, fmt::format("found more than {} labels", limits::crf_labels),
                     "check that the last column holds the labels");
  }
}

Model seal(ModelData data, std::string_view source) {
  check_label_count(data.labels.size(), source);
  data.label_ids = {};
  for (const std::string& label : data.labels) {
    if (const std::size_t next = data.label_ids.size(); data.label_ids.intern(label) != next) {
      throw InputError({source}, fmt::format("the label '{}' is listed twice", printable(label)));
    }
  }
  data.states = LabelStates(data.labels, data.features.resources().hides_ends);
  data.marks_entities = EntityScheme(data.states.labels()).marks_entities();
  data.rows.labels = data.labels.size();
  const std::size_t features = data.weights.size();
  if (!data.attributes.is_valid() || data.rows.starts.size() != data.attributes.size() + 2 ||
      data.rows.cells.size() != features || !rows_are_valid(data.rows) ||
      data.draw_scales.size() != (data.draw_count > 0 ? features : 0) ||
      data.draw_codes.size() != data.draw_count * features) {
    throw InputError({source}, "the model is damaged: its features do not match its labels");
  }
  if (!all_finite(data.weights) || !all_finite(data.draw_scales)) {
    throw InputError({source}, "the model has a weight that is not a finite number");
  }
  data.has_edge_attributes =
      has_cell_from(data.rows.cells.first(data.rows.transition_row().begin), data.rows.labels);
  return Model(std::make_shared<const ModelData>(std::move(data)));
}

const std::vector<std::string>& Model::labels() const { return data_->states.labels(); }

bool Model::marks_entities() const { return data_->marks_entities; }

std::optional<std::size_t> Model::find_label(std::string_view name) const {
  const std::uint32_t id = data_->label_ids.find(name);
  if (id == StringIndex::absent || data_->states.is_end(id)) return std::nullopt;
  return data_->states.label_of(id);
}

const FeatureTemplate& Model::feature_template() const { return data_->features; }

Estimate Model::estimate() const { return data_->estimate; }

std::size_t Model::columns() const { return data_->columns; }

std::size_t Model::attribute_count() const { return data_->attributes.size(); }

std::string_view Model::attribute(std::size_t index) const {
  if (index >= attribute_count()) throw InvalidArgument(fmt::format("no attribute {}", index));
  return data_->attributes[index];
}

Feature Model::feature(std::size_t index) const {
  if (index >= weights().size()) throw InvalidArgument(fmt::format("no feature {}", index));
  const FeatureRows& rows = data_->rows;
  const std::size_t row = std::ranges::upper_bound(rows.starts, index) - rows.starts.begin() - 1;
  const std::uint32_t cell = rows.cells[index];
  Feature feature;
  if (row < attribute_count()) feature.attribute = data_->attributes[row];
  const LabelStates& states = data_->states;
  if (rows.is_edge(cell)) {
    feature.previous_label = states.label_of(rows.previous_label_of(cell));
    feature.previous_ends_entity = states.is_end(rows.previous_label_of(cell));
  }
  feature.label = states.label_of(rows.label_of(cell));
  feature.ends_entity = states.is_end(rows.label_of(cell));
  feature.weight = weights()[index];
  return feature;
}

std::span<const double> Model::weights() const { return data_->weights; }

std::size_t Model::draw_count() const { return data_->draw_count; }

std::vector<double> Model::draws(std::size_t feature) const {
  std::vector<double> draws(draw_count(), this->feature(feature).weight);
  for (std::size_t d = 0; d < draws.size(); ++d) {
    draws[d] += double{data_->draw_scales[feature]} * data_->draw_codes[feature * draws.size() + d];
  }
  return draws;
}

const std::map<std::string, std::string>& Model::metadata() const { return data_->metadata; }

std::optional<double> number_fact(const Model& model, const std::string& key) {
  const auto found = model.metadata().find(key);
  if (found == model.metadata().end()) return std::nullopt;
  std::string_view text = found->second;
  const std::optional<double> number = take_number(text);
  return number && std::isfinite(*number) ? number : std::nullopt;
}

Model Model::with_weights(std::vector<double> weights) const {
  if (weights.size() != data_->weights.size() || !all_finite<double>(weights)) {
    throw InvalidArgument(
        fmt::format("expected {} finite weights, one for each feature", data_->weights.size()));
  }
  ModelData data = *data_;
  data.weights = data.keep(std::move(weights));
  data.packed = {};
  data.draw_count = 0;
  data.draw_scales = {};
  data.draw_codes = {};
  if (data.estimate == Estimate::bayes) data.estimate = Estimate::map;
  return Model(std::make_shared<const ModelData>(std::move(data)));
}

Model Model::with_metadata(const std::string& key, std::string value) const {
  ModelData data = *data_;
  data.metadata[key] = std::move(value);
  return Model(std::make_shared<const ModelData>(std::move(data)));
}

}  // namespace suitei::crf
