#include "lockstep/layers.hpp"
#include "lockstep/ops.hpp"
#include "nn/built_in.hpp"
#include "nn/keras_names.hpp"

namespace lockstep {
namespace {

using Apply = Tensor (*)(const Operand&);

Apply find_activation(const std::string& name) {
  static const Named<Apply> all = {
      {"linear", [](const Operand& x) { return x.tensor; }},
      {"relu", relu},
      {"elu", elu},
      {"selu", selu},
      {"gelu", gelu},
      {"swish", swish},
      {"silu", swish},
      {"sigmoid", sigmoid},
      {"tanh", tanh},
      {"softplus", softplus},
      {"softmax", [](const Operand& x) { return softmax(x); }},
  };
  return find_by_name("activation", name, all).second;
}

class ActivationModule : public SavableModule {
 public:
  explicit ActivationModule(std::string activation) : activation_(std::move(activation)) {}
  explicit ActivationModule(LayerConfig& config)
      : activation_(config.take<std::string>("activation")) {}
  [[nodiscard]] LayerConfig config() const override { return {{"activation", activation_}}; }
  void validate() const override { validate_activation(activation_); }
  Tensor call(const Tensor& x) override { return activate(activation_, cast(x, f32)); }

 private:
  std::string activation_;
};

const bool registered = register_built_in<ActivationModule>("activation");

}  // namespace

void validate_activation(const std::string& activation) { find_activation(activation); }

Tensor activate(const std::string& activation, const Tensor& x) {
  return find_activation(activation)(x);
}

Activation::Activation(const std::string& activation, const LayerOptions& options, Location where)
    : Layer(ActivationModule(activation), options.name, where) {}

}  // namespace lockstep
