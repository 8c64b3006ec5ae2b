#pragma once

namespace lockstep {

/// Whether an InterruptScope of this thread asks for the current call to end.
bool interrupt_is_requested();

/// Throws an Error of the kind `interrupted` if so. Where other ranks go on to a collective, call
/// it inside `synchronize`, so that they throw too.
void throw_if_interrupted();

}  // namespace lockstep
