#include "crf/encoder/graph_check.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "io/bytes/varint.h"
#include "suitei/error.h"

namespace suitei::crf {
namespace {

/// The messages of onnx.proto that can hold a tensor or an operator.
enum class OnnxMessage : std::uint8_t { model, graph, node, attribute, tensor };

/// A field that holds another message, or else one that is refused for `fault`.
struct OnnxField {
  OnnxMessage owner;
  std::uint64_t number;
  std::optional<OnnxMessage> inner;
  std::string_view fault = {};
  /// Whether it is harmless while it is empty or 0.
  bool may_be_empty = false;
};

constexpr std::array<OnnxField, 16> onnx_fields{{
    {OnnxMessage::model, 7, OnnxMessage::graph},
    {OnnxMessage::model, 20, {}, "has a training graph"},
    {OnnxMessage::model, 25, {}, "has a custom operator"},
    {OnnxMessage::graph, 1, OnnxMessage::node},
    {OnnxMessage::graph, 5, OnnxMessage::tensor},
    {OnnxMessage::graph, 15, {}, "has a sparse tensor"},
    {OnnxMessage::node, 5, OnnxMessage::attribute},
    {OnnxMessage::node, 7, {}, "has a custom operator", true},
    {OnnxMessage::attribute, 5, OnnxMessage::tensor},
    {OnnxMessage::attribute, 6, {}, "has a loop or a branch"},
    {OnnxMessage::attribute, 10, OnnxMessage::tensor},
    {OnnxMessage::attribute, 11, {}, "has a loop or a branch"},
    {OnnxMessage::attribute, 22, {}, "has a sparse tensor"},
    {OnnxMessage::attribute, 23, {}, "has a sparse tensor"},
    {OnnxMessage::tensor, 13, {}, "names an outside file"},
    {OnnxMessage::tensor, 14, {}, "names an outside file", true},
}};

/// Removes a field's value from the front, by Protocol Buffers' wire type, and returns its bytes.
std::optional<std::string_view> take_wire_value(std::string_view& bytes, std::uint64_t type) {
  std::optional<std::uint64_t> size;
  if (type == 0) {
    const auto is_last = [](char byte) { return static_cast<unsigned char>(byte) < 0x80; };
    size = std::ranges::find_if(bytes, is_last) - bytes.begin() + 1;
  }
  if (type == 1) size = 8;
  if (type == 2) size = io::take_varint(bytes);
  if (type == 5) size = 4;
  if (!size || *size > bytes.size()) return std::nullopt;
  const std::string_view value = bytes.substr(0, *size);
  bytes.remove_prefix(*size);
  return value;
}

/// What is wrong with a message, or nothing.
std::string_view onnx_fault(OnnxMessage kind, std::string_view bytes) {
  while (!bytes.empty()) {
    const std::uint64_t tag = io::take_varint(bytes).value_or(UINT64_MAX);
    const std::uint64_t type = tag & 7U;
    const std::optional<std::string_view> value = take_wire_value(bytes, type);
    if (!value || tag > UINT32_MAX) return "is not ONNX";
    const auto* const field = std::ranges::find_if(onnx_fields, [&](const OnnxField& known) {
      return known.owner == kind && known.number == tag >> 3U;
    });
    if (field == onnx_fields.end()) continue;
    const bool is_empty = value->empty() || (type == 0 && value->front() == 0);
    if (is_empty && field->may_be_empty) continue;
    const std::string_view fault = field->inner ? onnx_fault(*field->inner, *value) : field->fault;
    if (!fault.empty()) return fault;
  }
  return {};
}

}  // namespace

void check_onnx_graph(std::string_view graph, std::string_view file) {
  const std::string_view fault = onnx_fault(OnnxMessage::model, graph);
  if (fault.empty()) return;
  throw InputError({file}, "the encoder's graph " + std::string(fault),
                   "suitei runs only standard operators, on weights that are in the model");
}

}  // namespace suitei::crf
