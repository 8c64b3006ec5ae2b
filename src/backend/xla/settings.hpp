#pragma once

#include "backend/xla/plugins.hpp"
#include "core/types.hpp"
#include "lockstep/strategy.hpp"

namespace lockstep::backend::xla {

/// How programs are compiled for some devices, whether those are there or not.
struct Settings {
  /// `capability` is a GPU's, as in cuda::Card.
  Settings(Platform platform, const StrategyOptions& options, int capability = 0);

  /// For a back end's `signature`.
  [[nodiscard]] std::string text() const;

  /// Never `automatic`, and `tf32` only where the devices have it.
  MatrixPrecision precision;
  /// XLA's own.
  Named<bool> flags;
};

}  // namespace lockstep::backend::xla
