#pragma once

#include <string>

#include "crf/model/model_data.h"

/// A small form of a model, which is expanded when it is opened: a container of its template, its
/// sorted attributes without their common prefixes, and its weights in a byte each, all deflated.
namespace suitei::crf {

/// Fills in what `model.packed` holds. Throws InputError naming `source`.
void unpack_model(ModelData& model, const std::string& source);

}  // namespace suitei::crf
