#pragma once

#include <string_view>

#include "lockstep/window.hpp"
#include "nn/layer_state.hpp"

namespace lockstep {

/// Visits a layer's settings, to write them to a saved model or to read them from one.
class Settings {
 public:
  virtual ~Settings() = default;
  virtual void operator()(const char* name, bool& value) = 0;
  virtual void operator()(const char* name, std::int64_t& value) = 0;
  virtual void operator()(const char* name, double& value) = 0;
  virtual void operator()(const char* name, std::string& value) = 0;
  virtual void operator()(const char* name, Extent& value) = 0;
  virtual void operator()(const char* name, Padding& value) = 0;
  virtual void operator()(const char* name, Shape& value) = 0;
};

/// A module that a saved model can name, and `load` can make again.
class BuiltIn : public Module {
 public:
  /// Saved models hold it, and weights' paths are made of it: it can never change.
  [[nodiscard]] virtual std::string_view kind() const = 0;
  /// Shows `visit` all that the module computes by. Initializers are not among that.
  virtual void settings(Settings& /*visit*/) {}
  /// Fails on settings that make no sense, whether they came from a program or a file.
  virtual void validate() const {}
};

/// Gives a built-in module its kind, in a form that can be read without making one.
#define LOCKSTEP_LAYER_KIND(text)                                            \
  [[nodiscard]] std::string_view kind() const override { return kind_name; } \
  static constexpr std::string_view kind_name = (text)

using LayerReader = Layer (*)(Settings& settings, const std::string& name);

/// Null for a kind that is not built in.
LayerReader find_layer_reader(std::string_view kind);
bool register_layer_reader(std::string_view kind, LayerReader reader);

/// Lets `load` make a module: `const bool registered = register_layer<M>();` beside its class.
template <class M>
bool register_layer() {
  return register_layer_reader(M::kind_name, [](Settings& settings, const std::string& name) {
    M module;
    module.settings(settings);
    return Layer(std::move(module), name);
  });
}

/// `x` as `f32`. Fails unless it is a batch of images.
Tensor float_images(const Tensor& x);

/// Fails unless `activation` is the name of one.
void validate_activation(const std::string& activation);
Tensor activate(const std::string& activation, const Tensor& x);

}  // namespace lockstep
