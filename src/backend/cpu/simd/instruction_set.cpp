#include <hwy/targets.h>

#include <cstdlib>
#include <mutex>

#include "backend/cpu/simd/simd.hpp"
#include "core/fail.hpp"

namespace lockstep::backend::cpu::simd {
namespace {

/// Highway gives each target a bit, and a better target a lower one.
std::int64_t targets_better_than(std::string_view name) {
  if (name == "avx512") return 0;
  if (name == "avx2") return HWY_AVX2 - 1;
  if (name == "sse4") return HWY_SSE4 - 1;
  if (name == "none") return HWY_EMU128 - 1;
  fail("LOCKSTEP_MAX_ISA is \"{}\".\n  Set it to avx512, avx2, sse4 or none, or unset it.", name);
}

}  // namespace

void limit_instruction_set() {
  static std::once_flag once;
  std::call_once(once, [] {
    const char* name = std::getenv("LOCKSTEP_MAX_ISA");
    if (name != nullptr && *name != '\0') hwy::DisableTargets(targets_better_than(name));
  });
}

}  // namespace lockstep::backend::cpu::simd
