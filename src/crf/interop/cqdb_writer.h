#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace suitei::interop {

template <class T>
void append_binary(std::string& out, const T& value) {
  out.append(reinterpret_cast<const char*>(&value), sizeof value);
}

/// Callers check the size of the whole file, which bounds every number in it.
inline void append_u32(std::string& out, std::uint64_t value) {
  append_binary(out, static_cast<std::uint32_t>(value));
}

/// Bob Jenkins's lookup3 `hashlittle`, with seed 0, of `key` and a final NUL.
[[nodiscard]] std::uint32_t cqdb_hash(std::string_view key);

/// CRFsuite's dictionary of `keys`, numbered in order.
[[nodiscard]] std::string cqdb_chunk(std::span<const std::string_view> keys);

}  // namespace suitei::interop
