#include "base/control_group.h"

#include <cmath>
#include <fstream>
#include <map>

#include "support/files.h"

namespace suitei {
namespace {

ContainerLimits limits_under(const std::map<std::string, std::string>& files) {
  const test::ScratchDirectory root;
  for (const auto& [name, text] : files) {
    std::filesystem::create_directories((root.path() / name).parent_path());
    std::ofstream(root.path() / name) << text << '\n';
  }
  return read_container_limits(root.path());
}

TEST(ControlGroup, Version2TakesTheLeastOfAllAncestors) {
  const ContainerLimits limits = limits_under({{"proc/self/cgroup", "0::/pod/job"},
                                               {"sys/fs/cgroup/pod/memory.max", "1000"},
                                               {"sys/fs/cgroup/pod/cpu.max", "max 100000"},
                                               {"sys/fs/cgroup/pod/job/memory.max", "max"},
                                               {"sys/fs/cgroup/pod/job/cpu.max", "150000 100000"}});
  EXPECT_EQ(limits.bytes, 1000);
  EXPECT_EQ(limits.cores, 1.5);
}

TEST(ControlGroup, Version1MayBeMountedAtTheGroupItself) {
  const ContainerLimits limits = limits_under(
      {{"proc/self/cgroup", "5:cpu,cpuacct:/docker/a\n4:memory:/docker/a\n1:name=systemd:/"},
       {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "300000"},
       {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000"},
       {"sys/fs/cgroup/memory/memory.limit_in_bytes", "4096"}});
  EXPECT_EQ(limits.bytes, 4096);
  EXPECT_EQ(limits.cores, 3);
}

TEST(ControlGroup, NoQuotaIsNoLimit) {
  EXPECT_TRUE(std::isinf(limits_under({}).bytes));
  EXPECT_TRUE(std::isinf(limits_under({{"proc/self/cgroup", "2:cpu:/"},
                                       {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1"},
                                       {"sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000"}})
                             .cores));
}

}  // namespace
}  // namespace suitei
