#pragma once

#include <fmt/core.h>

#include "support/testing.hpp"

namespace lockstep::test {

/// The entries of timm's resnet18, by its names and in PyTorch's layout. The stem's kernel and the
/// classifier are random, the blocks' kernels are 0, and every BatchNorm is the identity.
inline Arrays timm_resnet18() {
  Arrays entries;
  const auto add = [&](const std::string& conv, const std::string& norm, const Shape& shape) {
    const Array ones({shape[0]}, std::vector(shape[0], 1.F));
    entries.set(conv + ".weight", Array(f32, shape));
    entries.set(norm + ".weight", ones);
    entries.set(norm + ".bias", Array(f32, {shape[0]}));
    entries.set(norm + ".running_mean", Array(f32, {shape[0]}));
    entries.set(norm + ".running_var", ones);
    entries.set(norm + ".num_batches_tracked", Array(i64, {}));
  };
  add("conv1", "bn1", {64, 3, 7, 7});
  entries.set("conv1.weight", uniform({64, 3, 7, 7}, 1));
  for (std::int64_t stage = 1, in = 64, out = 64; stage <= 4; ++stage, out *= 2) {
    for (int block = 0; block < 2; ++block, in = out) {
      const std::string at = fmt::format("layer{}.{}.", stage, block);
      add(at + "conv1", at + "bn1", {out, in, 3, 3});
      add(at + "conv2", at + "bn2", {out, out, 3, 3});
      if (in != out) add(at + "downsample.0", at + "downsample.1", {out, in, 1, 1});
    }
  }
  entries.set("fc.weight", uniform({1000, 512}, 2));
  entries.set("fc.bias", uniform({1000}, 3));
  return entries;
}

}  // namespace lockstep::test
