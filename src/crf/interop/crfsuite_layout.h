#pragma once

#include <cstdint>

/// A CRFsuite model is a header and five chunks: the features, a dictionary (CQDB) of labels, one
/// of attributes, and the features of each label and of each attribute.
namespace suitei::interop {

struct CrfsuiteHeader {
  /// "lCRF" and "FOMC", read as numbers.
  std::uint32_t magic = 0x4652436C;
  std::uint32_t file_size = 0;
  std::uint32_t type = 0x434D4F46;
  std::uint32_t version = 100;
  std::uint32_t unused = 0;
  std::uint32_t labels = 0;
  std::uint32_t attributes = 0;
  std::uint32_t features_at = 0;
  std::uint32_t labels_at = 0;
  std::uint32_t attributes_at = 0;
  std::uint32_t label_lists_at = 0;
  std::uint32_t attribute_lists_at = 0;
};

/// Offsets count from the start of the chunk.
struct CqdbHeader {
  /// "CQDB".
  std::uint32_t magic = 0x42445143;
  std::uint32_t chunk_size = 0;
  std::uint32_t flags = 0;
  std::uint32_t byte_order = 0x62445371;
  std::uint32_t strings = 0;
  std::uint32_t id_table_at = 0;
};

inline constexpr std::uint32_t crfsuite_state = 0;
inline constexpr std::uint32_t crfsuite_transition = 1;
/// Type, source and destination in four bytes each, then the weight in eight.
inline constexpr std::uint64_t crfsuite_feature_bytes = 20;

}  // namespace suitei::interop
