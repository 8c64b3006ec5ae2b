#pragma once

namespace lockstep {

/// Whether a signal has asked a living `SuspendOnSignal` for suspension.
bool signal_has_come();

}  // namespace lockstep
