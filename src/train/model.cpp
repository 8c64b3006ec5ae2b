// Making a model, and what it knows about itself.
#include "nn/symbol.hpp"
#include "strategy/function_state.hpp"
#include "train/model_state.hpp"

namespace lockstep {
namespace {

Layer wire(const Inputs& inputs, const Named<Symbol>& outputs, const ModelOptions& options,
           Location where) {
  const CallSite site(where);
  return make_network_layer(inputs.list, outputs, options.name, false);
}

Layer wrap(const Inputs& inputs, const Layer& body, const ModelOptions& options, Location where) {
  const CallSite site(where);
  Named<Symbol> named;
  for (const Symbol& symbol : inputs.list) named.set(state_of(symbol).name, symbol);
  return make_network_layer(inputs.list, body(named), options.name, true);
}

Symbol chain(Symbol x, const std::vector<Layer>& layers, Location where) {
  for (const Layer& layer : layers) x = layer(x, Mode::inherit, where);
  return x;
}

void settle(const Model& model, const Strategy& strategy) {
  for (const auto& [path, variable] : model.weights()) state_of(variable).settle_on(strategy);
  model_state_of(model).strategy = strategy;
}

}  // namespace

Model::Model(Layer network, const ModelOptions& options, Location where)
    : Layer(std::move(network)), model_(std::make_shared<State>()) {
  const CallSite site(where);
  state_of(*this).seed = options.seed;
  model_->image_fit = options.image_fit;
  model_->image_decoding = options.image_decoding;
  // Only now are the weights' paths known, and so what their first values are drawn from.
  for (const auto& [path, variable] : weights()) {
    state_of(variable).name = path;
    state_of(variable).random = Random(options.seed).fork(path);
  }
  if (const auto in_scope = strategy_in_scope()) settle(*this, *in_scope);
}

Model::Model(const Inputs& inputs, const Named<Symbol>& outputs, const ModelOptions& options,
             Location where)
    : Model(wire(inputs, outputs, options, where), options, where) {}

Model::Model(const Inputs& inputs, const Symbol& output, const ModelOptions& options,
             Location where)
    : Model(inputs, Named<Symbol>{{only_output, output}}, options, where) {}

Model::Model(const Inputs& inputs, const Layer& body, const ModelOptions& options, Location where)
    : Model(wrap(inputs, body, options, where), options, where) {}

Sequential::Sequential(const Symbol& input, const std::vector<Layer>& layers,
                       const ModelOptions& options, Location where)
    : Model(input, chain(input, layers, where), options, where) {}

Strategy Model::strategy() const {
  if (!model_->strategy) {
    std::optional<Strategy> chosen = strategy_in_scope();
    for (const auto& [path, variable] : weights()) {
      if (state_of(variable).home) chosen = state_of(variable).home;
    }
    settle(*this, chosen ? *chosen : Strategy());
  }
  return *model_->strategy;
}

void Model::move_to(const Strategy& strategy, Location where) const {
  for (const auto& [path, variable] : weights()) variable.move_to(strategy, where);
  model_->strategy = strategy;
}

std::vector<std::string> Model::input_names() const { return network_of(*this)->inputs.names(); }

std::vector<std::string> Model::output_names() const { return network_of(*this)->outputs.names(); }

Named<std::string>& Model::metadata() const { return model_->metadata; }

const Function& step_of(const Model& model, std::optional<Function>& slot, const StepBody& body) {
  const Strategy strategy = model.strategy();
  if (!slot || &state_of(state_of(*slot).strategy) != &state_of(strategy))
    slot = strategy.function(body);
  return *slot;
}

std::string resolve_output(const Model& model, const std::string& output) {
  const std::vector<std::string> names = model.output_names();
  if (output.empty() && names.size() == 1) return names[0];
  if (network_of(model)->outputs.contains(output)) return output;
  if (output.empty()) fail("this needs one output, but the model has {}.", quoted_list(names));
  fail(ErrorKind::unknown_name, "the model has no output \"{}\".", output,
       Hint("Its outputs are {}.", quoted_list(names)));
}

}  // namespace lockstep
