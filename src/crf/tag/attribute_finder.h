#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "crf/features/attribute_list.h"

namespace suitei::crf {

struct ModelData;

/// Looks many names up in a model at once, and starts fetching their weights.
class AttributeFinder {
 public:
  /// Each item's id, or StringIndex::absent. Valid until the next call.
  [[nodiscard]] std::span<const std::uint32_t> find(const ModelData& model,
                                                    const AttributeList& names);

 private:
  std::vector<std::uint32_t> ids_;
  std::vector<std::uint32_t> probing_;
  std::vector<std::size_t> places_;
  std::vector<std::uint32_t> matched_;
};

}  // namespace suitei::crf
