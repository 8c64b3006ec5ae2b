#include "backend/mpi/launcher.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

namespace lockstep::backend::mpi {

bool was_launched() {
  const std::array signs = {"OMPI_COMM_WORLD_SIZE", "PMIX_RANK", "PMI_RANK"};
  // Plain srun sets none of those. With one task, it is how people get a shell.
  return std::ranges::any_of(signs,
                             [](const char* name) { return std::getenv(name) != nullptr; }) ||
         launched_processes() > 1;
}

std::optional<int> launched_processes() {
  // Slurm's comes last: mpirun starts its own daemons with srun, and ranks inherit their count.
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const char* value = std::getenv(name)) return std::atoi(value);
  }
  return std::nullopt;
}

}  // namespace lockstep::backend::mpi
