#pragma once

#include <string_view>

namespace suitei {

/// The library's version, such as "0.1.0".
[[nodiscard]] std::string_view version();

/// The instruction set that the kernels use on this machine, such as "AVX2". The environment
/// variable SUITEI_SIMD (avx512, avx2, sse4 or portable) holds it to that set or a lower one.
[[nodiscard]] std::string_view simd_target();

}  // namespace suitei
