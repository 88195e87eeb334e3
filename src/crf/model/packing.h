#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "crf/model/model_data.h"

/// A small form of a model, which is expanded when it is opened: a container of its template, its
/// sorted attributes without their common prefixes, and its weights in a byte each, all deflated.
namespace suitei::crf {

/// `attributes` are those to keep, in the order of their names.
[[nodiscard]] std::string pack_model(const ModelData& model,
                                     std::span<const std::uint32_t> attributes);

/// Fills in what `model.packed` holds. Throws InputError naming `source`.
void unpack_model(ModelData& model, const std::string& source);

}  // namespace suitei::crf
