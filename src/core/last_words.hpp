#pragma once

#include <cstdint>

// What the process says if a fatal signal ends it, as an abort inside a plugin does.
namespace lockstep {

/// Catches the fatal signals that have no handler yet. After its line, each takes its usual course.
void prepare_last_words();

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
