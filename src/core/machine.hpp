#pragma once

#include <cstdint>
#include <filesystem>

namespace lockstep {

/// The cores that this process may use: its affinity mask, cut to its container's CPU quota.
/// A CoreShare on this thread overrides that.
int available_cores();

/// Those that reading data counts on: the same, cut to this rank's share of its machine once the
/// process has joined an MPI job.
int cores_for_reading();
void set_cores_of_rank(int cores);

/// In cores, the least quota of this process's control group and those above it, or infinity.
/// `root` is the folder that holds `proc` and `sys`.
double cpu_quota(const std::filesystem::path& root);

/// While it lives, work that this thread starts counts on so many cores: its share of a machine
/// that other threads use too.
class CoreShare {
 public:
  explicit CoreShare(int cores);
  ~CoreShare();
  CoreShare(const CoreShare&) = delete;
  CoreShare& operator=(const CoreShare&) = delete;

 private:
  int outer_;
};

/// The bytes of memory that this process may use: the machine's, cut to its container's limit.
std::int64_t available_memory();

}  // namespace lockstep
