#pragma once

#include <optional>

// What the program that started this process has left in its environment.
namespace lockstep::backend::mpi {

/// Whether mpirun, srun or another launcher started this process.
bool was_launched();

/// How many processes it started, if it says.
std::optional<int> launched_processes();

}  // namespace lockstep::backend::mpi
