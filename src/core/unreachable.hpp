#pragma once

#include <stdexcept>

namespace lockstep {

/// Ends a function whose switch returns for every enumerator. Such a switch has no `default`, so
/// that the compiler names each one that lacks a new enumerator.
[[noreturn]] inline void unreachable() {
  throw std::logic_error("Lockstep met a value that is not one of its enumeration's.");
}

}  // namespace lockstep
