#include <hwy/targets.h>

#include <cstdlib>
#include <mutex>

#include "backend/cpu/simd/simd.hpp"
#include "core/fail.hpp"

namespace lockstep::backend::cpu::simd {
namespace {

/// Highway gives each target a bit, and a better target a lower one.
std::int64_t targets_better_than(std::string_view name) {
  if (name == "amx" || name == "avx512_bf16" || name == "avx512") return 0;
  if (name == "avx2") return HWY_AVX2 - 1;
  if (name == "sse4") return HWY_SSE4 - 1;
  if (name == "none") return HWY_EMU128 - 1;
  fail("LOCKSTEP_MAX_ISA is \"{}\".", name,
       Hint("Set it to amx, avx512_bf16, avx512, avx2, sse4 or none, or unset it."));
}

std::string_view highest_allowed() {
  const char* name = std::getenv("LOCKSTEP_MAX_ISA");
  return name != nullptr && *name != '\0' ? name : "amx";
}

}  // namespace

#if defined(__x86_64__)
bool has_native_bf16() {
  static const bool usable = (highest_allowed() == "amx" || highest_allowed() == "avx512_bf16") &&
                             __builtin_cpu_supports("avx512bf16");
  return usable;
}

bool has_amx() {
  // Some virtual machines show AMX and hide AVX512-BF16, and oneDNN's kernels need both.
  return has_native_bf16() && highest_allowed() == "amx" && __builtin_cpu_supports("amx-bf16");
}
#else
bool has_native_bf16() { return false; }
bool has_amx() { return false; }
#endif

void limit_instruction_set() {
  static std::once_flag once;
  std::call_once(once, [] { hwy::DisableTargets(targets_better_than(highest_allowed())); });
}

}  // namespace lockstep::backend::cpu::simd
