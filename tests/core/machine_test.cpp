#include "core/machine.hpp"

#include <cmath>

#include "support/testing.hpp"

namespace lockstep::test {
namespace {

TEST(CpuQuota, IsTheLeastOfTheProcesssOwnGroupAndItsParents) {
  const TempDir root;
  write_text(root / "proc/self/cgroup", "0::/jobs/one:two/step\n");
  EXPECT_EQ(cpu_quota(root.path()), INFINITY);
  write_text(root / "sys/fs/cgroup/jobs/other/cpu.max", "10000 100000\n");
  write_text(root / "sys/fs/cgroup/jobs/one:two/step/cpu.max", "max 100000\n");
  write_text(root / "sys/fs/cgroup/jobs/one:two/cpu.max", "800000 100000\n");
  write_text(root / "sys/fs/cgroup/jobs/cpu.max", "250000 100000\n");
  EXPECT_EQ(cpu_quota(root.path()), 2.5);
}

TEST(CpuQuota, IsFoundUnderCgroupV1Too) {
  const TempDir root;
  write_text(root / "proc/self/cgroup", "3:cpuset:/other\n2:cpu,cpuacct:/job\n");
  for (const auto& [group, quota] : {std::pair{"", "-1"}, {"job", "150000"}, {"other", "1000"}}) {
    write_text(root / "sys/fs/cgroup/cpu" / group / "cpu.cfs_quota_us", quota);
    write_text(root / "sys/fs/cgroup/cpu" / group / "cpu.cfs_period_us", "50000");
  }
  EXPECT_EQ(cpu_quota(root.path()), 3);
}

}  // namespace
}  // namespace lockstep::test
