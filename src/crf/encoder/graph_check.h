#pragma once

#include <string_view>

namespace suitei::crf {

/// Throws InputError, naming `file`, unless `graph` is an ONNX model that stands alone and does a
/// fixed amount of work: it names no outside file, and has no custom operator, function or loop.
void check_onnx_graph(std::string_view graph, std::string_view file);

}  // namespace suitei::crf
