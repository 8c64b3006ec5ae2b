#pragma once

#if defined(__SSE__)
#include <xmmintrin.h>
#endif

namespace lockstep::backend::cpu {

/// Gives this thread a floating-point mode for as long as it lives. Only x86 has one here, since
/// Arm cores compute on denormals at full speed.
class FloatMode {
 public:
  explicit FloatMode(unsigned mode) : outer_(current()) { set(mode); }
  ~FloatMode() { set(outer_); }
  FloatMode(const FloatMode&) = delete;
  FloatMode& operator=(const FloatMode&) = delete;

  /// The present mode, with denormals treated as 0. They cost up to a hundred cycles each, and
  /// decaying optimizer moments are full of them.
  static unsigned flushing_denormals() {
    constexpr unsigned flush_results_and_operands = 0x8040;
    return current() | flush_results_and_operands;
  }

#if defined(__SSE__)
  static unsigned current() { return _mm_getcsr(); }

 private:
  static void set(unsigned mode) { _mm_setcsr(mode); }
#else
  static unsigned current() { return 0; }

 private:
  static void set(unsigned /*mode*/) {}
#endif

  unsigned outer_;
};

}  // namespace lockstep::backend::cpu
