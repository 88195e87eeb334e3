#include "base/simd.h"

#include <hwy/targets.h>
#if HWY_ARCH_X86
#include <pmmintrin.h>
#endif

#include <array>
#include <cstdlib>
#include <mutex>

#include "base/text.h"
#include "suitei/option.h"
#include "suitei/version.h"

namespace suitei {

void init_simd() {
  static std::once_flag once;
  std::call_once(once, [] {
    const char* ceiling = std::getenv("SUITEI_SIMD");
    if (ceiling == nullptr || *ceiling == '\0') return;
    constexpr std::array<std::string_view, 4> names{"avx512", "avx2", "sse4", "portable"};
    constexpr std::array<std::int64_t, 4> targets{1, HWY_AVX2, HWY_SSE4, HWY_EMU128};
    // Better targets have lower bits.
    hwy::DisableTargets(targets.at(choose("SUITEI_SIMD", ceiling, names)) - 1);
  });
}

std::vector<std::int64_t> simd_targets() {
  init_simd();
  return hwy::SupportedAndGeneratedTargets();
}

#if HWY_ARCH_X86
FlushSubnormals::FlushSubnormals() : saved_(_mm_getcsr()) {
  _mm_setcsr(saved_ | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
}
FlushSubnormals::~FlushSubnormals() { _mm_setcsr(saved_); }
#else
FlushSubnormals::FlushSubnormals() = default;
FlushSubnormals::~FlushSubnormals() = default;
#endif

std::string_view simd_target() { return hwy::TargetName(simd_targets().front()); }

}  // namespace suitei
