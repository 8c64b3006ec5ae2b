#pragma once

#include <map>
#include <unordered_map>

#include "graph/trace.hpp"
#include "strategy/state.hpp"

namespace lockstep {

/// A trace that knows variables: reading one makes it a parameter, and writing one an update.
class StepTrace : public graph::Trace {
 public:
  static StepTrace* active() { return static_cast<StepTrace*>(Trace::active()); }
  static StepTrace& current() { return static_cast<StepTrace&>(Trace::current()); }

  Tensor read(const Variable& variable);
  void assign(const Variable& variable, const Tensor& value);
  /// The values that reading the variable has given so far, oldest first.
  std::vector<Tensor> versions(const Variable& variable);
  [[nodiscard]] bool uses(const Variable& variable) const {
    return bindings_.contains(&state_of(variable));
  }
  /// Records each written variable's last value in the graph.
  void add_updates();

  /// In the order of the graph's parameters, after its inputs.
  std::vector<Variable> variables;
  std::vector<Flag::Reading> flags;
  /// How often each default name has been given to a layer that belongs to no model.
  std::map<std::string, int> loose_layers;
  /// A call of `Module::add_loss`, with the layers that it was inside, the outermost last.
  struct AddedLoss {
    graph::Id value;
    std::vector<const void*> layers;
  };
  std::vector<AddedLoss> added_losses;
  /// Whether the same body has been traced before, and so should have made its weights by now.
  bool is_retrace = false;

 private:
  struct Binding {
    int parameter;
    std::vector<graph::Id> versions;
  };
  Binding& bind(const Variable& variable);

  std::unordered_map<const Variable::State*, Binding> bindings_;
};

}  // namespace lockstep
