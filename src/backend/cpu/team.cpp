#include "backend/cpu/team.hpp"

#include <omp.h>

#if defined(__SSE__)
#include <xmmintrin.h>
#endif

namespace lockstep::backend::cpu {
namespace {

#if defined(__SSE__)
/// OpenMP may replace a thread during a step. The new one inherits the flushing, and ends it with
/// the mode that a process starts in, where no exception traps.
thread_local unsigned outer_mode = _MM_MASK_MASK;

void start_flushing() {
  constexpr unsigned flush_results_and_operands = 0x8040;
  outer_mode = _mm_getcsr();
  _mm_setcsr(outer_mode | flush_results_and_operands);
}
void stop_flushing() { _mm_setcsr(outer_mode); }
#else
// Arm cores compute on denormals at full speed.
void start_flushing() {}
void stop_flushing() {}
#endif

/// The caller acts outside the region, since LLVM's OpenMP undoes what it does to its mode inside.
void on_each_thread(int threads, void (*action)()) {
  if (threads > 1) {
#pragma omp parallel num_threads(threads)
    if (omp_get_thread_num() > 0) action();
  }
  action();
}

}  // namespace

TeamSize::TeamSize(int threads) : outer_(omp_get_max_threads()) { omp_set_num_threads(threads); }

TeamSize::~TeamSize() { omp_set_num_threads(outer_); }

FlushDenormals::FlushDenormals(int threads) : threads_(threads) {
  on_each_thread(threads_, start_flushing);
}

FlushDenormals::~FlushDenormals() { on_each_thread(threads_, stop_flushing); }

}  // namespace lockstep::backend::cpu
