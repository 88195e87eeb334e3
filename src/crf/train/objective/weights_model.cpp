#include "crf/train/objective/weights_model.h"

#include <algorithm>

namespace suitei::crf {
namespace {

ModelData without_features(const Vocabulary& vocabulary) {
  ModelData data;
  data.labels = vocabulary.labels.to_strings();
  data.features = vocabulary.features;
  data.columns = vocabulary.columns;
  return data;
}

}  // namespace

Model view_as_model(const Vocabulary& vocabulary, const FeatureRows& rows,
                    std::span<const double> weights) {
  ModelData data = without_features(vocabulary);
  data.attributes = vocabulary.attributes.index();
  data.rows = rows;
  data.weights = weights;
  return seal(std::move(data));
}

ModelData copy_as_model(const Vocabulary& vocabulary, const FeatureRows& rows,
                        std::span<const double> weights) {
  ModelData data = without_features(vocabulary);
  keep_weights_but_zeros(data, vocabulary.attributes.index(), rows, weights);
  return data;
}

std::vector<double> weights_from(const Model& model, const Vocabulary& vocabulary,
                                 const FeatureRows& rows) {
  const ModelData& old = model.data();
  std::vector<std::uint32_t> labels(old.labels.size());
  for (std::size_t y = 0; y < labels.size(); ++y) labels[y] = vocabulary.labels.find(old.labels[y]);
  std::vector<double> weights(rows.cells.size());
  for (std::size_t old_row = 0; old_row <= old.attributes.size(); ++old_row) {
    const std::size_t row = old_row < old.attributes.size()
                                ? vocabulary.attributes.find(old.attributes[old_row])
                                : rows.attributes();
    if (row == StringIndex::absent) continue;
    const auto cells = rows.cells.subspan(rows.starts[row], rows.row(row).size());
    for (auto [k, end] = old.rows.row(old_row); k < end; ++k) {
      const std::uint32_t old_cell = old.rows.cells[k];
      const bool is_edge = old.rows.is_edge(old_cell);
      const std::uint32_t label = labels[old.rows.label_of(old_cell)];
      const std::uint32_t previous = is_edge ? labels[old.rows.previous_label_of(old_cell)] : 0;
      if (label == StringIndex::absent || previous == StringIndex::absent) continue;
      const std::uint32_t cell = is_edge ? rows.edge_cell(previous, label) : label;
      const auto found = std::ranges::lower_bound(cells, cell);
      if (found != cells.end() && *found == cell) {
        weights[rows.starts[row] + (found - cells.begin())] = old.weights[k];
      }
    }
  }
  return weights;
}

}  // namespace suitei::crf
