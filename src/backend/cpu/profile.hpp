#pragma once

#include <map>
#include <tuple>

#include "backend/cpu/schedule.hpp"
#include "lockstep/strategy.hpp"

namespace lockstep::backend::cpu {

/// What one run of a kernel does, with no time yet. `ops_in_loop` is 0 unless it is a fused loop.
ProfileRow describe_kernel(const Graph& graph, const Stage& stage, const Kernel& kernel,
                           std::size_t ops_in_loop);

/// The totals of the kernels that have run.
class Profile {
 public:
  void add(const ProfileRow& kernel, double seconds);
  /// The slowest first.
  [[nodiscard]] std::vector<ProfileRow> rows() const;

 private:
  std::map<std::tuple<std::string, std::string, bool>, ProfileRow> rows_;
};

}  // namespace lockstep::backend::cpu
