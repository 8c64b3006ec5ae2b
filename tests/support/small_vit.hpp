#pragma once

#include "lockstep/registry.hpp"

namespace lockstep::test {

/// Two blocks of 16 channels in two heads, on patches of 2 pixels. Its position embeddings are for
/// 3x3 patches.
inline Layer small_vit(const std::string& pooling, LayerConfig config = {}) {
  const LayerConfig usual = {{"width", 16}, {"depth", 2}, {"heads", 2},
                             {"patch", 2},  {"grid", 3},  {"pooling", pooling}};
  for (const auto& [name, setting] : usual) config.set(name, setting);
  return layer_from_config("vit", config);
}

}  // namespace lockstep::test
