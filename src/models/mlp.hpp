#pragma once

#include "lockstep/activations.hpp"
#include "lockstep/layers.hpp"

// What the blocks of a ViT and of a ConvNeXt share.
namespace lockstep::models {

inline LayerNorm timm_layer_norm(const std::string& name) {
  return LayerNorm({.epsilon = 1e-6, .name = name});
}

inline Initializer small_normal() { return normal(0.02); }

inline Dense timm_dense(std::int64_t units, const std::string& name) {
  return Dense(units, {.initializer = small_normal(), .name = name});
}

/// Takes each position through four times its channels, and back.
class Mlp : public Module {
 public:
  explicit Mlp(std::int64_t width)
      : widen_(timm_dense(4 * width, "fc1")), narrow_(timm_dense(width, "fc2")) {}

  Tensor call(const Tensor& x) override { return narrow_(gelu(widen_(x))); }

 private:
  Dense widen_;
  Dense narrow_;
};

}  // namespace lockstep::models
