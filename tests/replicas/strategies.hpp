#pragma once

#include "support/strategies.hpp"

/// Declares a suite that holds each strategy with replicas against plain "cpu", or arithmetic.
#define LOCKSTEP_ON_REPLICAS(Suite) \
  LOCKSTEP_ON_EACH_STRATEGY(Suite, "cpu:2", "cpu:3", "cpu:8", "xla-cpu:1", "xla-cpu:8")
