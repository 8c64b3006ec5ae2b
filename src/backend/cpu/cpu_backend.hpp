#pragma once

#include "backend/backend.hpp"
#include "backend/cpu/transport.hpp"

namespace lockstep::backend::cpu {

/// When a program works around the caches: see `bands/` and `recompute.hpp`. Tests lower these.
struct BandSizes {
  /// The bytes from which a value is worth cutting into bands, or computing twice.
  std::size_t large_value = 1 << 20;
  /// What a band of one value should stay within.
  std::size_t band_bytes = 4 << 20;
  /// With fewer pixels in a band, a product spends its time on packing the kernel.
  std::int64_t pixels = 384;
  /// What a chain's packed weights and its sums over the images should stay within.
  std::size_t weight_bytes = 12 << 20;
};

/// Whose kernels compute dense convolutions and matrix products in bf16.
enum class Bf16Products : std::uint8_t { own, onednn };

/// oneDNN's where the processor has AMX, which ours do not use, and else ours.
Bf16Products best_bf16_products();

/// Whether it has an instruction set, whatever `LOCKSTEP_MAX_ISA` allows.
bool processor_has(std::string_view instruction_set);

struct Options {
  int threads = 1;
  /// For `bf16`, graphs must have been through `graph::mix_precision`.
  MatrixPrecision precision = MatrixPrecision::f32;
  Bf16Products bf16_products = best_bf16_products();
  /// Off, every op gets a loop and a buffer of its own: the reference that fusion is tested on.
  bool fuse = true;
  bool profile = false;
  BandSizes bands{};
  /// Names the replicas, as `Backend::devices`.
  std::string devices = "cpu:1";
  std::shared_ptr<Transport> transport = make_local_transport(1);
};

std::unique_ptr<Backend> make_backend(const Options& options);

}  // namespace lockstep::backend::cpu
