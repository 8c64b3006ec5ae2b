#include "core/machine.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <limits>
#include <utility>

namespace lockstep {
namespace {

constexpr double no_limit = std::numeric_limits<double>::infinity();

/// 0 outside any CoreShare.
thread_local int own_cores = 0;

std::atomic<int> cores_of_rank = std::numeric_limits<int>::max();

/// The least of what `limit_in` finds in this process's control group and those above it. It is
/// given each one's folder, and whether that is of cgroup v2.
template <class LimitIn>
double least_limit(const std::filesystem::path& root, const std::string& controller,
                   const LimitIn& limit_in) {
  double least = no_limit;
  std::ifstream groups(root / "proc/self/cgroup");
  // A line is NUMBER:CONTROLLER,CONTROLLER:PATH, with no controllers under v2.
  for (std::string number, controllers, path; std::getline(groups, number, ':') &&
                                              std::getline(groups, controllers, ':') &&
                                              std::getline(groups, path);) {
    const bool is_v2 = controllers.empty();
    if (!is_v2 && ("," + controllers + ",").find("," + controller + ",") == std::string::npos)
      continue;
    const std::filesystem::path mount = root / "sys/fs/cgroup" / (is_v2 ? "" : controller);
    for (std::filesystem::path group = path;; group = group.parent_path()) {
      least = std::min(least, limit_in(mount / group.relative_path(), is_v2));
      if (!group.has_relative_path()) break;
    }
  }
  return least;
}

double quota_in(const std::filesystem::path& group, bool is_v2) {
  double quota = 0;
  double period = 0;
  if (is_v2) {
    std::ifstream(group / "cpu.max") >> quota >> period;
  } else {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? quota / period : no_limit;
}

double memory_in(const std::filesystem::path& group, bool is_v2) {
  double limit = 0;
  return std::ifstream(group / (is_v2 ? "memory.max" : "memory.limit_in_bytes")) >> limit
             ? limit
             : no_limit;
}

}  // namespace

double cpu_quota(const std::filesystem::path& root) { return least_limit(root, "cpu", quota_in); }

std::int64_t available_memory() {
  static const auto size = static_cast<std::int64_t>(
      std::min(static_cast<double>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)),
               least_limit("/", "memory", memory_in)));
  return size;
}

int available_cores() {
  static const int cores = [] {
    cpu_set_t mask;
    const int allowed = sched_getaffinity(0, sizeof mask, &mask) == 0 ? CPU_COUNT(&mask) : 1;
    return static_cast<int>(std::min<double>(allowed, std::ceil(cpu_quota("/"))));
  }();
  return own_cores > 0 ? own_cores : cores;
}

int cores_for_reading() { return std::min(available_cores(), cores_of_rank.load()); }

void set_cores_of_rank(int cores) { cores_of_rank = cores; }

CoreShare::CoreShare(int cores) : outer_(std::exchange(own_cores, cores)) {}

CoreShare::~CoreShare() { own_cores = outer_; }

}  // namespace lockstep
