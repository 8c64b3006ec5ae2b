#pragma once

#include <cstdint>

namespace lockstep {

/// The cores that this process may use: its affinity mask, cut to its container's CPU quota.
int available_cores();

/// The bytes of memory that this process may use: the machine's, cut to its container's limit.
std::int64_t available_memory();

}  // namespace lockstep
