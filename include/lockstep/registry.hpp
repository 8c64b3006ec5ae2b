#pragma once

#include <concepts>
#include <functional>
#include <string>
#include <typeinfo>

#include "lockstep/layer_config.hpp"

#pragma GCC visibility push(default)

// The registry of layers. A saved model describes each layer by a kind and a config, and `load`
// makes it again with what is registered for that kind. The built-in layers are in it too.
namespace lockstep {

/// A module that `load` can make again. Override `config`, give the class a constructor that takes
/// the same settings out of a `LayerConfig&`, and call `register_layer` before you use it.
class SavableModule : public Module {
 public:
  /// The settings that the module was made with.
  [[nodiscard]] virtual LayerConfig config() const;
  /// Throws if the settings make no sense. It runs when a Layer is made, in code or from a file.
  virtual void validate() const;
  /// What this very class was registered as; one that was not is an error. Override it only in a
  /// class that stands for several kinds, and register a LayerFactory for each.
  [[nodiscard]] virtual std::string kind() const;
};

/// Makes a layer of that name, and takes from `config` every setting that it knows.
using LayerFactory = std::function<Layer(LayerConfig& config, const std::string& name)>;

namespace detail {
void register_class(const std::string& kind, const std::type_info& type, LayerFactory factory,
                    Location where);

template <class M>
struct ClassFactory {
  Layer operator()([[maybe_unused]] LayerConfig& config, const std::string& name) const {
    if constexpr (std::constructible_from<M, LayerConfig&>) {
      return Layer(M(config), name);
    } else {
      return Layer(M(), name);
    }
  }
};
}  // namespace detail

/// Registers a class as a kind such as "acme.rms_norm". The dot is required: kinds without one are
/// Lockstep's own, so no later release can take yours. Saved models hold the kind, so keep it as it
/// is. A class without settings needs only a default constructor. Repeating the call does no harm.
template <std::derived_from<SavableModule> M>
void register_layer(const std::string& kind, Location where = Location::current()) {
  detail::register_class(kind, typeid(M), detail::ClassFactory<M>(), where);
}

/// Registers a kind that has no class of its own, such as a layer written in another language.
/// A later factory for the kind replaces this one.
void register_layer(const std::string& kind, LayerFactory factory,
                    Location where = Location::current());

/// Such as "dense". A model's kind is "model", and that of a plain Module is "layer".
std::string layer_kind(const Layer& layer);
/// A layer's settings. A model and a plain Module have none, which is an error.
LayerConfig layer_config(const Layer& layer, Location where = Location::current());
/// A new layer of a registered kind. A setting that is left out takes its default, and one that
/// the layer does not know is an error.
Layer layer_from_config(const std::string& kind, LayerConfig config, const std::string& name = {},
                        Location where = Location::current());

}  // namespace lockstep

#pragma GCC visibility pop
