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

bool processor_has(std::string_view name) {
  if (name == "avx512_bf16") return __builtin_cpu_supports("avx512bf16");
  if (name == "avx512") return __builtin_cpu_supports("avx512bw");
  if (name == "avx2") return __builtin_cpu_supports("avx2");
  return name == "sse4" ? __builtin_cpu_supports("sse4.2") : name == "none";
}

bool has_amx() {
  // Some virtual machines show AMX and hide AVX512-BF16, and oneDNN's kernels need both.
  return has_native_bf16() && highest_allowed() == "amx" && __builtin_cpu_supports("amx-bf16");
}
#else
bool has_native_bf16() { return false; }
bool has_amx() { return false; }
bool processor_has(std::string_view name) { return name == "none"; }
#endif

void limit_instruction_set() {
  static std::once_flag once;
  std::call_once(once, [] { hwy::DisableTargets(targets_better_than(highest_allowed())); });
}

std::string_view instruction_set(bool in_bf16) {
  if (in_bf16 && has_native_bf16()) return "avx512_bf16";
  const std::int64_t targets = hwy::SupportedTargets();
  if ((targets & HWY_AVX3) != 0) return "avx512";
  if ((targets & HWY_AVX2) != 0) return "avx2";
  return (targets & HWY_SSE4) != 0 ? "sse4" : "none";
}

}  // namespace lockstep::backend::cpu::simd
