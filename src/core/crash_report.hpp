#pragma once

#include <cstdint>

// What `report_fatal_signals` says if a signal ends the process, as an abort in a plugin does.
namespace lockstep {

/// Names what the library is doing for as long as it lives: "compiling a step".
class Phase {
 public:
  /// The text must be a literal.
  explicit Phase(const char* doing);
  ~Phase();
  Phase(const Phase&) = delete;
  Phase& operator=(const Phase&) = delete;

 private:
  const char* outer_;
};

/// Both count from 1. The epoch is 0 outside `fit`.
void note_step(std::int64_t step, int epoch);

}  // namespace lockstep
