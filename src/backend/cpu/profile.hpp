#pragma once

#include <map>
#include <mutex>
#include <tuple>

#include "backend/cpu/stages.hpp"
#include "lockstep/strategy.hpp"

namespace lockstep::backend::cpu {

/// What one run of a stage's kernel does, with no time yet.
ProfileRow describe_kernel(const Stages& stages, int number, const Kernel& kernel);

/// The totals of the kernels that have run.
class Profile {
 public:
  /// Divides a kernel's time among its stages, in the proportions of `shares`. Several threads may
  /// call it at once.
  void add(const std::vector<ProfileRow>& stages, const std::vector<double>& shares,
           double seconds);
  /// The slowest first.
  [[nodiscard]] std::vector<ProfileRow> rows() const;

 private:
  void add(const ProfileRow& kernel, double seconds);

  std::mutex adding_;
  std::map<std::tuple<std::string, std::string, bool>, ProfileRow> rows_;
};

}  // namespace lockstep::backend::cpu
