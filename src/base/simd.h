#pragma once

#include <cstdint>
#include <vector>

namespace suitei {

/// Applies SUITEI_SIMD, once. Call it before the first HWY_DYNAMIC_DISPATCH of a kernel.
void init_simd();

/// The Highway targets that are compiled in and that this machine runs, best first.
[[nodiscard]] std::vector<std::int64_t> simd_targets();

/// While it lives, this thread treats subnormal numbers as 0; on x86 each would cost a hundred
/// cycles.
class FlushSubnormals {
 public:
  FlushSubnormals();
  ~FlushSubnormals();
  FlushSubnormals(const FlushSubnormals&) = delete;
  FlushSubnormals& operator=(const FlushSubnormals&) = delete;

 private:
  [[maybe_unused]] unsigned saved_ = 0;
};

}  // namespace suitei
