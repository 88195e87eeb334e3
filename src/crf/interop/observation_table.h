#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "suitei/crf/model.h"

namespace suitei::interop {

/// A model in the layout that CRF++ and Wapiti share (see ObservationWeights), and in the template
/// language of one of them.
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
