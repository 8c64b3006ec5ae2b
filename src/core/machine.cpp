#include "core/machine.hpp"

#include <sched.h>

#include <algorithm>
#include <cmath>
#include <fstream>

namespace lockstep {
namespace {

/// The quota in cores under cgroup v2 or v1; not positive where there is none.
double cpu_quota() {
  double quota = 0;
  double period = 0;
  if (std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period) return quota / period;
  if (std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_quota_us") >> quota &&
      std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_period_us") >> period) {
    return quota / period;
  }
  return 0;
}

}  // namespace

int available_cores() {
  static const int cores = [] {
    cpu_set_t mask;
    const int allowed = sched_getaffinity(0, sizeof mask, &mask) == 0 ? CPU_COUNT(&mask) : 1;
    const double quota = cpu_quota();
    return quota > 0 ? std::min(allowed, static_cast<int>(std::ceil(quota))) : allowed;
  }();
  return cores;
}

}  // namespace lockstep
