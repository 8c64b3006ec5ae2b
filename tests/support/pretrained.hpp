#pragma once

#include <fmt/core.h>

#include "lockstep/lockstep.hpp"
#include "support/testing.hpp"

namespace lockstep::test {

/// A folder as timm saves one, with the smallest ConvNeXt and random weights.
inline std::string write_pretrained(const std::filesystem::path& folder, std::uint64_t seed = 0) {
  write_text(folder / "config.json", R"({"architecture": "convnext_atto",
      "pretrained_cfg": {"mean": [0.5, 0.5, 0.5], "std": [0.25, 0.25, 0.25]}})");
  const Layer backbone = models::backbone("convnext_atto", {.weights = "none", .pooling = "auto"});
  models::export_timm(Sequential(input("image", {32, 32, 3}, u8), {backbone}, {.seed = seed}),
                      folder / "model.safetensors");
  return folder;
}

/// Noise of 32x32 pixels, which is redder for an even seed and bluer for an odd one.
inline std::string tinted_png(int seed) {
  Array pixels = uniform({32, 32, 3}, seed, 0, 150);
  const std::span<float> values = pixels.mutable_values();
  for (std::size_t i = seed % 2 == 0 ? 0 : 2; i < values.size(); i += 3) values[i] += 100;
  return image::encode_png(pixels.cast(u8));
}

/// The class folders "blue" and "red", with files named by their seeds.
inline std::string write_tinted(const std::filesystem::path& folder, int count, int first = 0) {
  for (int seed = first; seed < first + count; ++seed) {
    write_text(folder / fmt::format("{}/{:03}.png", seed % 2 == 0 ? "red" : "blue", seed),
               tinted_png(seed));
  }
  return folder;
}

}  // namespace lockstep::test
