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
};

struct Options {
  int threads = 1;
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
