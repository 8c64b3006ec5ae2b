#pragma once

namespace lockstep {

/// The cores that this process may use: its affinity mask, cut to its container's CPU quota.
int available_cores();

}  // namespace lockstep
