#pragma once

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include "base/simd.h"

namespace suitei::test {

/// Runs `check` once with dispatch held to each SIMD target that this machine runs.
template <class Check>
void for_each_simd_target(Check check) {
  for (const std::int64_t target : simd_targets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    check();
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace suitei::test
