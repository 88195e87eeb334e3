#pragma once

#include <functional>
#include <string>

#include "base/team.h"

namespace suitei::cli {

/// Has each thread take a part of the input, work on it and print the result, so that reading,
/// working and printing all overlap. Results are printed in the order of their parts, and so is the
/// first error thrown.
///
/// `take(member)` runs on one thread at a time, and returns false at the end. It must not wait for
/// input, or an error would wait too. `work(member, out)` appends to an empty text.
void run_pipeline(Team& team, const std::function<bool(int)>& take,
                  const std::function<void(int, std::string&)>& work);

}  // namespace suitei::cli
