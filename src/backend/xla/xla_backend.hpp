#pragma once

#include "backend/backend.hpp"
#include "backend/cluster.hpp"
#include "backend/xla/plugins.hpp"

namespace lockstep::backend::xla {

/// A view of the first `count` devices of a platform, or with 0 of all that this machine has. With
/// a cluster, whose processes must all make this call, it has the devices of them all.
std::unique_ptr<Backend> make_backend(Platform platform, int count, const StrategyOptions& options,
                                      const std::shared_ptr<Cluster>& cluster = nullptr);

/// A back end that compiles for devices such as "tpu:v5e-8" or "gpu:h100", which need not be there,
/// and cannot run anything.
std::unique_ptr<Backend> make_target(Platform platform, const std::string& name,
                                     const StrategyOptions& options);

}  // namespace lockstep::backend::xla
