#pragma once

#include <filesystem>
#include <limits>

namespace suitei {

/// What a container allows this process: the least limits of its control groups, of version 1 or 2,
/// and of their ancestors.
struct ContainerLimits {
  double cores = std::numeric_limits<double>::infinity();
  double bytes = std::numeric_limits<double>::infinity();
};

/// `root` holds proc/ and sys/.
[[nodiscard]] ContainerLimits read_container_limits(const std::filesystem::path& root);

/// Those of this process, read once.
[[nodiscard]] const ContainerLimits& container_limits();

}  // namespace suitei
