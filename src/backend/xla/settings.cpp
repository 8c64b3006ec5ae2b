#include "backend/xla/settings.hpp"

#include "core/fail.hpp"

namespace lockstep::backend::xla {

Settings::Settings(Platform platform, const StrategyOptions& options, int capability)
    : precision(options.precision) {
  // NVIDIA's tensor cores have had bf16 and TF32 since Ampere.
  const bool is_ampere = capability >= 80;
  if (precision == MatrixPrecision::automatic) {
    precision =
        platform == Platform::tpu || is_ampere ? MatrixPrecision::bf16 : MatrixPrecision::f32;
  }
  if (precision == MatrixPrecision::tf32 && !is_ampere) precision = MatrixPrecision::f32;

  // The CPU plugin's maximum and minimum would otherwise drop NaN.
  if (platform == Platform::cpu) flags.set("xla_cpu_enable_fast_min_max", false);
  if (platform != Platform::gpu) return;
  // XLA would otherwise drop the roundings to bf16, and keep those values as f32.
  flags.set("xla_allow_excess_precision", false);
  if (!options.deterministic) return;
  flags.set("xla_gpu_deterministic_ops", true);
  // A scatter, as in a max pooling's gradient, would otherwise become a loop over its elements.
  flags.set("xla_gpu_enable_scatter_determinism_expander", true);
}

std::string Settings::text() const {
  std::string text = fmt::format("precision={}", static_cast<int>(precision));
  for (const auto& [name, value] : flags) text += fmt::format(" {}={}", name, value);
  return text;
}

}  // namespace lockstep::backend::xla
