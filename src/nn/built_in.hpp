#pragma once

#include "lockstep/registry.hpp"
#include "nn/layer_state.hpp"

// What the built-in layers share. Their configs leave out initializers, which a model that is
// loaded with its weights does not need.
namespace lockstep {

bool register_built_in(const std::string& kind, const std::type_info& type, LayerFactory factory);

/// `register_layer` for a kind without a dot. Beside the class, write
/// `const bool registered = register_built_in<DenseModule>("dense");`. Saved models hold the kind,
/// and weights' paths are made of it, so it can never change.
template <class M>
bool register_built_in(const std::string& kind) {
  return register_built_in(kind, typeid(M), detail::ClassFactory<M>());
}

/// Whether a kind is one that users register, and none of Lockstep's.
bool is_users_kind(const std::string& kind);

/// Null for a plain Module.
inline const SavableModule* savable_module(const Layer& layer) {
  return dynamic_cast<const SavableModule*>(state_of(layer).module.get());
}

/// The kind of every layer whose module is no SavableModule.
inline constexpr const char* plain_module_kind = "layer";

/// `x` as `f32`. Fails unless it is a batch of images.
Tensor float_images(const Tensor& x);

/// Fails unless `activation` is the name of one.
void validate_activation(const std::string& activation);
Tensor activate(const std::string& activation, const Tensor& x);

}  // namespace lockstep
