#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <optional>
#include <utility>

#include "crf/model/model_data.h"
#include "suitei/error.h"

namespace suitei::crf {
namespace {
constexpr std::uint32_t plain_transition_row = UINT32_MAX;
}

void keep_weights_but_zeros(ModelData& model, const StringIndex& attributes,
                            const FeatureRows& rows, std::span<const double> weights) {
  AlignedVector<std::uint32_t> used;
  AlignedVector<std::uint32_t> starts = {0};
  AlignedVector<std::uint32_t> cells;
  AlignedVector<double> kept;
  cells.reserve(weights.size());
  kept.reserve(weights.size());
  for (std::size_t row = 0; row <= rows.attributes(); ++row) {
    for (auto [k, end] = rows.row(row); k < end; ++k) {
      if (weights[k] == 0) continue;
      cells.push_back(rows.cells[k]);
      kept.push_back(weights[k]);
    }
    if (row < rows.attributes()) {
      if (cells.size() == starts.back()) continue;
      used.push_back(row);
    }
    starts.push_back(cells.size());
  }
  StringTable names;
  if (used.size() == rows.attributes()) {
    names = StringTable(attributes);
  } else {
    for (const std::uint32_t attribute : used) names.intern(attributes[attribute]);
  }
  model.attributes = model.keep(std::move(names)).index();
  model.rows.starts = model.keep(std::move(starts));
  model.rows.cells = model.keep(std::move(cells));
  model.weights = model.keep(std::move(kept));
}

Model with_changed_weights(const Model& model, std::span<const WeightChange> changes) {
  if (changes.empty()) return model;
  const ModelData& old = model.data();
  StringTable names(old.attributes);
  std::map<std::pair<std::size_t, std::uint32_t>, double> amounts;
  for (const auto& [attribute, state, amount] : changes) {
    const std::uint32_t cell = old.label_ids.find(state);
    if (cell != StringIndex::absent) amounts[{names.intern(attribute), cell}] += amount;
  }

  std::vector<std::uint32_t> starts = {0};
  std::vector<std::uint32_t> cells;
  std::vector<double> weights;
  std::vector<float> scales;
  std::vector<std::int8_t> codes;
  cells.reserve(old.weights.size() + amounts.size());
  weights.reserve(cells.capacity());
  const auto add_feature = [&](std::uint32_t cell, std::optional<std::size_t> old_feature) {
    cells.push_back(cell);
    weights.push_back(old_feature ? old.weights[*old_feature] : 0);
    if (old.draw_count == 0) return;
    scales.push_back(old_feature ? old.draw_scales[*old_feature] : 0);
    if (!old_feature) return codes.resize(codes.size() + old.draw_count);
    const std::span own = old.draw_codes.subspan(*old_feature * old.draw_count, old.draw_count);
    codes.insert(codes.end(), own.begin(), own.end());
  };
  auto change = amounts.begin();
  for (std::size_t row = 0; row <= names.size(); ++row) {
    Range rest = row < old.attributes.size() ? old.rows.row(row) : Range{};
    if (row == names.size()) rest = old.rows.transition_row();
    const auto copy_up_to = [&](std::uint32_t cell) {
      for (; rest.size() > 0 && old.rows.cells[rest.begin] <= cell; ++rest.begin)
        add_feature(old.rows.cells[rest.begin], rest.begin);
    };
    for (; change != amounts.end() && change->first.first == row; ++change) {
      const std::uint32_t cell = change->first.second;
      copy_up_to(cell);
      if (cells.size() == starts.back() || cells.back() != cell) add_feature(cell, std::nullopt);
      weights.back() += change->second;
    }
    copy_up_to(UINT32_MAX);
    starts.push_back(cells.size());
  }
  ModelData data = old;
  data.packed = {};
  data.attributes = data.keep(std::move(names)).index();
  data.rows.starts = data.keep(std::move(starts));
  data.rows.cells = data.keep(std::move(cells));
  data.weights = data.keep(std::move(weights));
  data.draw_scales = data.keep(std::move(scales));
  data.draw_codes = data.keep(std::move(codes));
  return seal(std::move(data));
}

ModelBuilder::ModelBuilder(std::vector<std::string> labels, FeatureTemplate features,
                           std::string source)
    : source_(std::move(source)) {
  check_label_count(labels.size(), source_);
  data_.rows.labels = labels.size();
  data_.labels = std::move(labels);
  data_.columns = features.columns();
  data_.features = std::move(features);
}

std::uint32_t ModelBuilder::checked(std::uint32_t label) const {
  if (label < data_.rows.labels) return label;
  throw InputError({source_}, fmt::format("the model is damaged: a feature has label {} of {}",
                                          label, data_.rows.labels));
}

void ModelBuilder::add_state(std::string_view attribute, std::uint32_t label, double weight) {
  if (weight != 0) entries_.push_back({attributes_.intern(attribute), checked(label), weight});
}

void ModelBuilder::add_edge(std::string_view attribute, std::uint32_t previous, std::uint32_t label,
                            double weight) {
  const std::uint32_t cell = data_.rows.edge_cell(checked(previous), checked(label));
  if (weight != 0) entries_.push_back({attributes_.intern(attribute), cell, weight});
}

void ModelBuilder::add_transition(std::uint32_t previous, std::uint32_t label, double weight) {
  const std::uint32_t cell = data_.rows.edge_cell(checked(previous), checked(label));
  if (weight != 0) entries_.push_back({plain_transition_row, cell, weight});
}

Model ModelBuilder::build() && {
  const auto place = [](const Entry& entry) { return std::pair(entry.row, entry.cell); };
  std::ranges::stable_sort(entries_, {}, place);
  std::vector<std::uint32_t> starts(attributes_.size() + 2);
  std::vector<std::uint32_t> cells;
  std::vector<double> weights;
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    if (i == 0 || place(entries_[i]) != place(entries_[i - 1])) {
      ++starts[std::min<std::size_t>(entries_[i].row, attributes_.size()) + 1];
      cells.push_back(entries_[i].cell);
      weights.push_back(0);
    }
    weights.back() += entries_[i].weight;
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  data_.attributes = data_.keep(std::move(attributes_)).index();
  data_.rows.starts = data_.keep(std::move(starts));
  data_.rows.cells = data_.keep(std::move(cells));
  data_.weights = data_.keep(std::move(weights));
  return seal(std::move(data_), source_);
}

}  // namespace suitei::crf
