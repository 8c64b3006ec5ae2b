#include "nn/network.hpp"

#include <algorithm>

#include "lockstep/ops.hpp"
#include "nn/symbol.hpp"

namespace lockstep {
namespace {

/// Whether the caller gave one tensor or a list, and so chose none of these names.
bool is_list(const Tensors& given) {
  if (given.size() == 1 && given.contains(only_input)) return true;
  return given.names() == numbered(given.names()).names();
}

}  // namespace

Network::Network(const std::vector<Symbol>& input_symbols, const Named<Symbol>& output_symbols) {
  if (input_symbols.empty() || output_symbols.empty())
    fail("a model needs an input and an output.");
  for (const Symbol& symbol : input_symbols) {
    const Symbol::State& state = state_of(symbol);
    if (state.call) fail("a model's inputs must come straight from ls::input.");
    if (inputs.contains(state.name)) fail("two inputs are named \"{}\".", state.name);
    inputs.set(state.name, {state.type.dtype, state.type.shape.row()});
  }
  std::map<const SymbolCall*, int> numbers;
  const std::function<Source(const Symbol&)> source_of = [&](const Symbol& symbol) -> Source {
    const Symbol::State& state = state_of(symbol);
    if (!state.call) {
      const auto is_it = [&](const Symbol& other) { return &state_of(other) == &state; };
      if (std::ranges::none_of(input_symbols, is_it)) {
        fail("the outputs depend on the input \"{}\", which the model was not given.", state.name,
             Hint("Add that symbol to the model's inputs."));
      }
      return {-1, state.name};
    }
    if (!numbers.contains(state.call.get())) {
      Call call{state.call->layer, {}, state.call->mode, state.call->where};
      for (const auto& [name, operand] : state.call->inputs)
        call.inputs.set(name, source_of(operand));
      numbers[state.call.get()] = static_cast<int>(calls.size());
      calls.push_back(std::move(call));
    }
    return {numbers[state.call.get()], state.name};
  };
  for (const auto& [name, symbol] : output_symbols) outputs.set(name, source_of(symbol));
}

LayerConfig Network::config() const {
  fail(ErrorKind::wrong_type, "a model has no config of its own.",
       Hint("Ask for the config of one of its layers."));
}

Tensors Network::bind_inputs(const Tensors& given) const {
  const bool in_order = given.size() == inputs.size() && is_list(given);
  Tensors bound;
  for (const auto& [name, type] : inputs) {
    const Tensor* x = in_order ? &(given.begin() + std::ssize(bound))->second : given.find(name);
    if (x == nullptr) {
      fail(ErrorKind::unknown_name,
           "the model needs the input \"{}\", but the numeric features are {}.", name,
           quoted_list(given.names()),
           Hint("Give {} the feature's name, and decode images with {}.",
                in_language("ls::input", "Input"),
                in_language("ls::image::decode", "image.decode")));
    }
    const bool widens = type.dtype == f32 || (type.dtype == i32 && x->dtype() == u8);
    const bool fits =
        x->rank() == type.shape.rank() + 1 && (takes_any_size || x->shape().row() == type.shape);
    if (!fits || (x->dtype() != type.dtype && !widens)) {
      fail("the model's input \"{}\" takes a batch of {}, but got {}.", name, to_string(type),
           graph::describe(*x),
           Hint("Bring the data to that form, or change {}.",
                in_language("ls::input", "the Input")));
    }
    bound.set(name, cast(*x, type.dtype));
  }
  return bound;
}

Tensors Network::call_many(const Tensors& given) {
  const Tensors bound = bind_inputs(given);
  std::vector<Tensors> results;
  const auto collect = [&](const Named<Source>& sources) {
    Tensors tensors;
    for (const auto& [name, source] : sources) {
      tensors.set(name, (source.call < 0 ? bound : results[source.call])[source.name]);
    }
    return tensors;
  };
  for (const Call& call : calls) {
    const CallSite site(call.where);
    results.push_back(call_layer(call.layer, collect(call.inputs), call.mode));
  }
  return collect(outputs);
}

Layer make_network_layer(const std::vector<Symbol>& inputs, const Named<Symbol>& outputs,
                         const std::string& name, bool body_is_unnamed) {
  Layer layer(Network(inputs, outputs), name);
  Layer::State& state = state_of(layer);
  state.root_path = "";
  for (const Network::Call& call : network_of(layer)->calls) {
    if (body_is_unnamed) state.children.set("", call.layer);
    state.adopt(call.layer);
  }
  state.called = true;
  for (const auto& [output, symbol] : outputs) state.outputs.set(output, state_of(symbol).type);
  return layer;
}

Network* network_of(const Layer& layer) {
  return dynamic_cast<Network*>(state_of(layer).module.get());
}

}  // namespace lockstep
