#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "suitei/crf/feature_template.h"
#include "suitei/estimate.h"

namespace suitei::crf {

struct ModelData;

/// One weight. Labels are indices into Model::labels().
struct Feature {
  /// None for a plain transition.
  std::optional<std::string_view> attribute;
  /// The label at the token before; none if the feature looks at one label only.
  std::optional<std::size_t> previous_label;
  std::size_t label = 0;
  /// For a Bayes model, the posterior mean.
  double weight = 0;
  /// The built-in features keep two weights for a label such as B-LOC. This says that the weight is
  /// for the last token of an entity, and not for one that I-LOC follows.
  bool ends_entity = false;
  bool previous_ends_entity = false;
};

/// A fitted CRF. Immutable, cheap to copy and safe to share between threads.
class Model {
 public:
  /// Opens a .suitei file; open_model() in interop.h opens other toolkits' files too. Throws
  /// InputError for a damaged file.
  [[nodiscard]] static Model load(const std::filesystem::path& path);
  [[nodiscard]] static Model from_bytes(std::string bytes);

  /// Replaces `path` in one step, so a failure leaves an earlier file whole. Weights of 0 are left
  /// out, unless the model has draws.
  void save(const std::filesystem::path& path) const;
  [[nodiscard]] std::string to_bytes() const;

  [[nodiscard]] const std::vector<std::string>& labels() const;
  [[nodiscard]] std::optional<std::size_t> find_label(std::string_view name) const;
  /// Whether the labels follow IOB1, IOB2 or BIOES.
  [[nodiscard]] bool marks_entities() const;
  [[nodiscard]] const FeatureTemplate& feature_template() const;
  [[nodiscard]] Estimate estimate() const;

  /// How many columns each training token had, without its label. For another toolkit's model,
  /// the fewest that its template needs.
  [[nodiscard]] std::size_t columns() const;

  [[nodiscard]] std::size_t attribute_count() const;
  [[nodiscard]] std::string_view attribute(std::size_t index) const;

  /// Features are ordered by attribute, then by labels; plain transitions come last.
  [[nodiscard]] Feature feature(std::size_t index) const;
  /// One weight for each feature.
  [[nodiscard]] std::span<const double> weights() const;

  /// How many draws from the posterior a Bayes model holds; otherwise 0.
  [[nodiscard]] std::size_t draw_count() const;
  /// One feature's weight in each draw.
  [[nodiscard]] std::vector<double> draws(std::size_t feature) const;

  /// Facts about how the model was made, such as "c2" or "objective".
  [[nodiscard]] const std::map<std::string, std::string>& metadata() const;

  /// A model with the same features, these weights and no draws. Throws InvalidArgument unless
  /// there is one finite weight for each feature.
  [[nodiscard]] Model with_weights(std::vector<double> weights) const;
  /// A model whose file takes at most `bytes`: this one if it fits, and otherwise one without
  /// draws, with its weights rounded to a byte and as few of the smallest dropped as will do.
  /// Throws InvalidArgument if even a model without features would be larger.
  [[nodiscard]] Model within_size(std::size_t bytes) const;
  /// The same model with one more fact.
  [[nodiscard]] Model with_metadata(const std::string& key, std::string value) const;

  /// For the library's own use.
  explicit Model(std::shared_ptr<const ModelData> data) : data_(std::move(data)) {}
  [[nodiscard]] const ModelData& data() const { return *data_; }

 private:
  std::shared_ptr<const ModelData> data_;
};

}  // namespace suitei::crf
