#include "core/interrupt.hpp"

#include <utility>

#include "core/fail.hpp"
#include "lockstep/interrupt.hpp"

namespace lockstep {
namespace {

thread_local const std::function<bool()>* innermost = nullptr;

}  // namespace

InterruptScope::InterruptScope(std::function<bool()> is_requested) : outer_(innermost) {
  is_requested_ = [own = std::move(is_requested), outer = outer_] {
    return (own && own()) || (outer != nullptr && (*outer)());
  };
  innermost = &is_requested_;
}

InterruptScope::~InterruptScope() { innermost = outer_; }

bool interrupt_is_requested() { return innermost != nullptr && (*innermost)(); }

void throw_if_interrupted() {
  if (interrupt_is_requested()) fail(ErrorKind::interrupted, "the call was interrupted.");
}

}  // namespace lockstep
