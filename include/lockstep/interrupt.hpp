#pragma once

#include <functional>

#include "lockstep/error.hpp"

#pragma GCC visibility push(default)

namespace lockstep {

/// While it lives, the long calls that this thread makes (`fit`, `evaluate`, `predict` and what is
/// built on them) ask `is_requested` between steps. On true they throw an Error of the kind
/// `interrupted`, and the model stays usable. Under MPI, every rank throws if any is asked to.
///
/// The function is called on this thread alone, so it may read an atomic flag that another thread
/// or a signal handler sets. Scopes nest, and each of them is asked.
class InterruptScope {
 public:
  explicit InterruptScope(std::function<bool()> is_requested);
  ~InterruptScope();
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;

 private:
  std::function<bool()> is_requested_;
  const std::function<bool()>* outer_;
};

}  // namespace lockstep

#pragma GCC visibility pop
