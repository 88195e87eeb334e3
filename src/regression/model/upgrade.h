#pragma once

#include <string_view>

#include "io/container/container.h"
#include "regression/statistics/totals.h"
#include "suitei/regression/model.h"

/// Reads the regression files and pickles of format versions 1 and 2 as today's objects. No other
/// code knows what those versions held.
namespace suitei::regression::detail {

[[nodiscard]] inline bool is_outdated(const io::Container& file) {
  return file.version() < io::format_version;
}

[[nodiscard]] Totals upgrade_totals(const io::Container& file);

/// `prior` is JSON, which named no scale if that was the release's default. The noise was even.
[[nodiscard]] FitOptions upgrade_options(int version, Estimate estimate, std::string_view prior,
                                         bool reml);
[[nodiscard]] FitOptions upgrade_options(const io::Container& file, Estimate estimate,
                                         std::string_view prior);

}  // namespace suitei::regression::detail
