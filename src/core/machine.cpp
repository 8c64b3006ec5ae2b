#include "core/machine.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <utility>

namespace lockstep {
namespace {

/// 0 outside any CoreShare.
thread_local int own_cores = 0;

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

/// The least limit on this process's control group and those above it, under cgroup v2 or v1.
std::int64_t memory_limit() {
  std::int64_t least = INT64_MAX;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const bool is_v2 = line.starts_with("0::");
    if (!is_v2 && line.find(":memory:") == std::string::npos) continue;
    const std::string root = is_v2 ? "/sys/fs/cgroup" : "/sys/fs/cgroup/memory";
    for (std::filesystem::path group = line.substr(line.find('/'));; group = group.parent_path()) {
      std::ifstream file(root + group.string() +
                         (is_v2 ? "/memory.max" : "/memory.limit_in_bytes"));
      if (std::int64_t limit = 0; file >> limit) least = std::min(least, limit);
      if (!group.has_relative_path()) break;
    }
  }
  return least;
}

}  // namespace

std::int64_t available_memory() {
  static const std::int64_t size =
      std::min<std::int64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE), memory_limit());
  return size;
}

int available_cores() {
  static const int cores = [] {
    cpu_set_t mask;
    const int allowed = sched_getaffinity(0, sizeof mask, &mask) == 0 ? CPU_COUNT(&mask) : 1;
    const double quota = cpu_quota();
    return quota > 0 ? std::min(allowed, static_cast<int>(std::ceil(quota))) : allowed;
  }();
  return own_cores > 0 ? own_cores : cores;
}

CoreShare::CoreShare(int cores) : outer_(std::exchange(own_cores, cores)) {}

CoreShare::~CoreShare() { own_cores = outer_; }

}  // namespace lockstep
