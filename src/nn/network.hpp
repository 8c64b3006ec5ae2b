#pragma once

#include "core/call_site.hpp"
#include "nn/built_in.hpp"

namespace lockstep {

/// A model's graph of layer calls, which it replays in each trace.
class Network : public SavableModule {
 public:
  /// An output of a call, or with `call` -1 an input of the network.
  struct Source {
    int call;
    std::string name;
  };
  struct Call {
    Layer layer;
    Named<Source> inputs;
    Mode mode;
    SourceLine where;
  };

  /// Collects the calls that lead from the inputs to the outputs.
  Network(const std::vector<Symbol>& input_symbols, const Named<Symbol>& output_symbols);

  [[nodiscard]] std::string kind() const override { return "model"; }
  /// Fails: a saved model describes a network by its calls, and not by settings.
  [[nodiscard]] LayerConfig config() const override;
  /// Takes its inputs by name and passes over other features, or else takes them in order.
  Tensors call_many(const Tensors& given) override;

  /// Of one example.
  Named<Type> inputs;
  /// Each comes after those that feed it.
  std::vector<Call> calls;
  Named<Source> outputs;
  /// Whether inputs need only have as many axes as `inputs` says.
  bool takes_any_size = false;

 private:
  [[nodiscard]] Tensors bind_inputs(const Tensors& given) const;
};

/// A layer around a network. `body_is_unnamed` keeps its one layer's name out of weights' paths.
Layer make_network_layer(const std::vector<Symbol>& inputs, const Named<Symbol>& outputs,
                         const std::string& name, bool body_is_unnamed);

/// The layer's network, or null if it is not a model.
Network* network_of(const Layer& layer);

}  // namespace lockstep
