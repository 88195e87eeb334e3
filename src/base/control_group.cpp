#include "base/control_group.h"

#include <algorithm>
#include <fstream>
#include <string>

namespace suitei {
namespace {

namespace fs = std::filesystem;

/// "No limit" is written as max or -1.
void apply_limits(const fs::path& group, ContainerLimits& limits) {
  for (const char* name : {"memory.max", "memory.limit_in_bytes"}) {
    if (double bytes = 0; std::ifstream(group / name) >> bytes && bytes > 0) {
      limits.bytes = std::min(limits.bytes, bytes);
    }
  }
  double quota = 0;
  double period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota > 0 && period > 0) limits.cores = std::min(limits.cores, quota / period);
}

}  // namespace

ContainerLimits read_container_limits(const fs::path& root) {
  ContainerLimits limits;
  std::ifstream groups(root / "proc/self/cgroup");
  // Each line is ID:CONTROLLERS:PATH, with no controllers for version 2. Inside a container the
  // mount may start at the group itself, where the path does not exist, so every prefix is tried.
  for (std::string id, controllers, path; std::getline(groups, id, ':') &&
                                          std::getline(groups, controllers, ':') &&
                                          std::getline(groups, path);) {
    if (!controllers.empty() && controllers.find("cpu") == std::string::npos &&
        controllers.find("memory") == std::string::npos)
      continue;
    fs::path group = root / "sys/fs/cgroup" / controllers;
    apply_limits(group, limits);
    for (const fs::path& part : fs::path(path).relative_path()) apply_limits(group /= part, limits);
  }
  return limits;
}

const ContainerLimits& container_limits() {
  static const ContainerLimits limits = read_container_limits("/");
  return limits;
}

}  // namespace suitei
