#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "crf/model/model_data.h"

/// CRF++ and Wapiti call an attribute an observation, and lay out its weights alike. With L labels,
/// one that starts with U owns L weights, one that starts with B owns L * L, and one with * both.
namespace suitei::interop {

/// Builds a model from that layout.
class ObservationWeights {
 public:
  ObservationWeights(std::vector<std::string> labels, const crf::FeatureTemplate& features,
                     const std::string& source);

  [[nodiscard]] std::uint64_t owned_by(std::string_view observation) const;

  /// `index` is below owned_by(observation).
  void add(std::string_view observation, std::uint64_t index, double weight);

  [[nodiscard]] crf::Model build() && { return std::move(builder_).build(); }

 private:
  std::uint64_t labels_;
  crf::FeatureTemplate features_;
  crf::ModelBuilder builder_;
};

/// A model in that layout, and in the template language of one of the two.
struct ObservationTable {
  /// Throws InputError for features that `syntax` cannot express.
  ObservationTable(const crf::Model& model, crf::FeatureTemplate::Syntax syntax);

  /// How many weights an observation owns.
  [[nodiscard]] std::size_t owned_by(const std::string& observation) const;

  /// In byte order for CRF++, which numbers them so.
  std::vector<std::string> labels;
  std::vector<std::string> rules;
  std::size_t columns = 0;
  /// Each observation's weights that are not zero, by ascending index among its own.
  std::map<std::string, std::vector<std::pair<std::size_t, double>>> weights;
};

}  // namespace suitei::interop
