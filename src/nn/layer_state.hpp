#pragma once

#include <functional>
#include <optional>

#include "core/handles.hpp"
#include "lockstep/layer.hpp"
#include "strategy/step_trace.hpp"

namespace lockstep {

/// The name of a layer's only input or output.
inline const std::string only_input = "input";
inline const std::string only_output = "output";

struct Weight {
  Variable variable;
  WeightOptions options;
};

struct Layer::State {
  /// The name under which `child` is known here. A new child is adopted, and named if need be.
  std::string adopt(const Layer& child);
  /// Freezes or unfreezes this layer's own weights, and no layer inside it.
  void set_own_trainable(bool value);

  std::unique_ptr<Module> module;
  /// "dense", "conv2d": the stem of a default name.
  std::string kind;
  /// Takes the kind's place in a default name, where it is set.
  std::string stem;
  /// Empty unless the user chose one.
  std::string name;
  Flag trainable{true};
  Named<Weight> weights;
  /// By the names of weights: initializers that take the place of the module's own.
  Named<Initializer> initializers;
  /// The layers that it has called, in order. A model's subclassed body has the empty name.
  Named<Layer> children;
  /// The trace that was active when it was made.
  std::weak_ptr<graph::Trace> made_in;
  bool called = false;
  /// Whether a call inside it has used `add_loss`.
  bool adds_losses = false;
  /// For `summary`: the outputs of its latest call.
  Named<Type> outputs;

  // These count only when no other layer is calling this one.
  std::uint64_t seed = 0;
  std::optional<RandomStream> random;
  /// What its weights' paths begin with. A model has the empty one.
  std::optional<std::string> root_path;
};

/// "a/b", where either may be empty.
std::string join_path(const std::string& parent, const std::string& name);

/// Visits a layer and every layer inside it once, parents first.
void for_each_layer(const Layer& root,
                    const std::function<void(const std::string& path, const Layer&)>& visit);

/// Calls a layer in the current trace, inside whichever layer is being called.
Tensors call_layer(const Layer& layer, const Tensors& inputs, Mode mode);

/// Calls a layer in a trace that is thrown away: that makes its weights, and gives its output
/// types.
Named<Type> infer_outputs(const Layer& layer, const Named<Type>& inputs, Mode mode);

/// Whether a layer is being called in the current trace.
bool is_in_a_layer();

/// What `add_loss` was given in the current trace, by this layer's latest call.
std::vector<Tensor> added_losses(const Layer& layer);

/// The weight of that name of the layer being called, if it has been made.
const Variable* existing_weight(const std::string& name);

/// Sets all of a layer's weights from `values`, or on an error none. Names and types must match.
void assign_weights(const Layer& layer, const Arrays& values);

/// Inputs given as a list, as a module sees them.
template <class T>
Named<T> numbered(const std::vector<T>& values) {
  Named<T> result;
  for (const T& value : values) result.set(std::to_string(result.size()), value);
  return result;
}

template <class T>
T the_only_output(const Named<T>& outputs) {
  if (outputs.size() != 1) {
    fail("this layer has the outputs {}, not just one.", quoted_list(outputs.names()),
         Hint("Call it with named inputs, as in layer({{{{\"x\", x}}}}), to get them all."));
  }
  return outputs.begin()->second;
}

}  // namespace lockstep
