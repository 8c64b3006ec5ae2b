#pragma once

#include "backend/xla/pjrt/pjrt.hpp"
#include "backend/xla/plugins.hpp"
#include "lockstep/strategy.hpp"

namespace lockstep::backend::xla {

/// The devices of a strategy.
struct Devices {
  const pjrt::Client& client;
  /// This process runs on so many of the client's, from its first on.
  int own = 0;
  /// Each replica's device, by id: those of rank 0, then those of rank 1, and so on. So a rank's
  /// rows of a batch lie together, however the plugin numbers its devices.
  std::vector<int> assignment{};
  /// The least among GPUs, as in cuda::Card.
  int capability = 0;
};

/// The arguments are those of `make_backend`.
Devices open_devices(Platform platform, int count, const StrategyOptions& options,
                     Cluster* cluster);

}  // namespace lockstep::backend::xla
