#pragma once

#include <memory>

#include "backend/cluster.hpp"
#include "backend/cpu/transport.hpp"
#include "backend/mpi/launcher.hpp"

namespace lockstep::backend::mpi {

/// The ranks of this process's MPI job.
class Job : public Cluster, public cpu::Transport {
 public:
  /// This rank's share of the cores, where other ranks may run on the same ones.
  [[nodiscard]] virtual int cores() const = 0;
  /// Once for each machine, if the launcher has kept its ranks off half of the cores or more.
  virtual void warn_of_idle_cores() = 0;
};

/// Joins the job at the first call. Fails in a process that no launcher started, and in a build
/// without MPI. `with_store` starts MPI so that `store` can work, which slows its other calls.
std::shared_ptr<Job> join(bool with_store = false);

}  // namespace lockstep::backend::mpi
