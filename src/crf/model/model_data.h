#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/string_table.h"
#include "crf/model/feature_rows.h"
#include "crf/text/label_states.h"
#include "suitei/crf/model.h"

namespace suitei::io {
class Container;
}

namespace suitei::crf {

class UserNames;

/// A model's arrays, whether they lie in a mapped file or on the heap.
struct ModelData {
  /// The states of the lattice, which `states` turns into the labels that users see.
  std::vector<std::string> labels;
  FeatureTemplate features;
  std::size_t columns = 0;
  Estimate estimate = Estimate::map;
  std::map<std::string, std::string> metadata;

  StringIndex attributes;
  FeatureRows rows;
  std::span<const double> weights;

  /// Feature k's weight in draw d is weights[k] + draw_scales[k] * draw_codes[k * draw_count + d].
  std::size_t draw_count = 0;
  std::span<const float> draw_scales;
  std::span<const std::int8_t> draw_codes;

  /// If not empty, the template, attributes and weights as packing.h compresses them, to be saved
  /// in their place.
  std::span<const char> packed;

  /// If not empty, the file of a second model, which finds the entities that overlap a given one.
  /// It has no template of its own; see nested_model().
  std::span<const char> nested;
  /// Null unless the user gave a dictionary. It is not saved.
  std::shared_ptr<const UserNames> user_names;

  // Set by seal().
  StringTable label_ids;
  LabelStates states;
  bool marks_entities = false;
  /// Whether any attribute's row has a transition cell.
  bool has_edge_attributes = false;

  /// Moves `storage` here, so that views of it live as long as the model.
  template <class T>
  const T& keep(T storage) {
    auto owner = std::make_shared<const T>(std::move(storage));
    owners.push_back(owner);
    return *owner;
  }
  std::vector<std::shared_ptr<const void>> owners;
};

/// The fact that holds a model's own TaggerOptions::recall_bias.
inline constexpr const char* recall_bias_key = "tagger.recall_bias";

/// The fact of this name as a number, if the model has it and it is one.
[[nodiscard]] std::optional<double> number_fact(const Model& model, const std::string& key);

/// ModelData::nested, opened with the template of `model`.
[[nodiscard]] std::optional<Model> nested_model(const Model& model);
[[nodiscard]] Model with_nested_model(const Model& model, const Model& nested);

/// Something to add to the weight of an attribute with a state.
struct WeightChange {
  std::string attribute;
  std::string state;
  double amount;
};
/// A feature that the model lacks is added. The draws of a Bayes model move with their mean.
[[nodiscard]] Model with_changed_weights(const Model& model, std::span<const WeightChange> changes);

/// Throws InputError naming `source` for no labels or too many.
void check_label_count(std::size_t labels, std::string_view source);

/// Checks that the arrays agree with each other and fills in the rest. Throws InputError naming
/// `source` for no labels, a repeated label, a cell out of range or a weight that is not finite.
[[nodiscard]] Model seal(ModelData data, std::string_view source = "model");

[[nodiscard]] Model read_model(const io::Container& container);

/// Gives `model` its own copy of the features whose weight is not 0, and of their attributes.
void keep_weights_but_zeros(ModelData& model, const StringIndex& attributes,
                            const FeatureRows& rows, std::span<const double> weights);

/// Assembles a model from weights in any order; repeats add up and zeros are left out.
class ModelBuilder {
 public:
  ModelBuilder(std::vector<std::string> labels, FeatureTemplate features,
               std::string source = "model");

  void add_state(std::string_view attribute, std::uint32_t label, double weight);
  void add_edge(std::string_view attribute, std::uint32_t previous, std::uint32_t label,
                double weight);
  void add_transition(std::uint32_t previous, std::uint32_t label, double weight);

  [[nodiscard]] Model build() &&;

 private:
  struct Entry {
    std::uint32_t row;
    std::uint32_t cell;
    double weight;
  };

  [[nodiscard]] std::uint32_t checked(std::uint32_t label) const;

  ModelData data_;
  std::string source_;
  StringTable attributes_;
  std::vector<Entry> entries_;
};

}  // namespace suitei::crf
