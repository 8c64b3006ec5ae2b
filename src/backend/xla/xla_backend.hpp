#pragma once

#include "backend/backend.hpp"
#include "backend/xla/plugins.hpp"

namespace lockstep::backend::xla {

/// A view of the first `replicas` devices of a platform, or with 0 of all that this machine has.
std::unique_ptr<Backend> make_backend(Platform platform, int replicas, MatrixPrecision precision);

/// A back end that compiles for a TPU machine such as "v5e-8", which need not be there, and cannot
/// run anything.
std::unique_ptr<Backend> make_tpu_target(const std::string& machine, MatrixPrecision precision);

}  // namespace lockstep::backend::xla
