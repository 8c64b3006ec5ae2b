#pragma once

#include "backend/xla/pjrt/pjrt.hpp"
#include "backend/xla/plugins.hpp"

namespace lockstep::backend::xla {

/// Devices that can be compiled for in their absence, as their plugin wants them described.
struct Target {
  std::string description;
  std::string topology;
  pjrt::Options options;
  std::int64_t device_bytes = 0;
  /// A GPU's, as in cuda::Card.
  int capability = 0;
};

/// `name` is such as "v5e-8", "h100" or "h100-8". It fails for one that is not known.
Target find_target(Platform platform, const std::string& name);

}  // namespace lockstep::backend::xla
