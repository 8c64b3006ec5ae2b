#pragma once

#include <memory>

#include "backend/cluster.hpp"
#include "backend/cpu/transport.hpp"

namespace lockstep::backend::mpi {

/// The ranks of this process's MPI job.
class Job : public Cluster, public cpu::Transport {
 public:
  /// This rank's share of the cores, where other ranks may run on the same ones.
  [[nodiscard]] virtual int cores() const = 0;
};

/// Whether mpirun, or another launcher, started this process.
bool was_launched();

/// Joins the job at the first call. Fails in a process that no launcher started, and in a build
/// without MPI.
std::shared_ptr<Job> join();

}  // namespace lockstep::backend::mpi
