// A layer as a tree of names and weights. What happens during a call is in call.cpp.
#include <algorithm>
#include <unordered_set>

#include "lockstep/ops.hpp"
#include "nn/built_in.hpp"

namespace lockstep {
namespace {

void for_each_weight(const Layer& root,
                     const std::function<void(const std::string& path, const Weight&)>& visit) {
  for_each_layer(root, [&](const std::string& path, const Layer& layer) {
    for (const auto& [name, weight] : state_of(layer).weights) visit(join_path(path, name), weight);
  });
}

}  // namespace

std::string join_path(const std::string& parent, const std::string& name) {
  return parent.empty() || name.empty() ? parent + name : parent + "/" + name;
}

void for_each_layer(const Layer& root,
                    const std::function<void(const std::string& path, const Layer&)>& visit) {
  std::unordered_set<const Layer::State*> seen;
  const std::function<void(const std::string&, const Layer&)> walk = [&](const std::string& path,
                                                                         const Layer& layer) {
    if (!seen.insert(&state_of(layer)).second) return;
    visit(path, layer);
    for (const auto& [name, child] : state_of(layer).children) walk(join_path(path, name), child);
  };
  walk("", root);
}

std::string Layer::State::adopt(const Layer& child) {
  const State& other = state_of(child);
  for (const auto& [known_as, known] : children) {
    if (&state_of(known) == &other) return known_as;
  }
  if (!other.name.empty() && children.contains(other.name)) {
    fail("two layers side by side are named \"{}\".", other.name,
         Hint("Give each a name of its own."));
  }
  const std::string& base = other.stem.empty() ? other.kind : other.stem;
  std::string chosen = other.name.empty() ? base : other.name;
  for (int n = 1; children.contains(chosen); ++n) chosen = fmt::format("{}_{}", base, n);
  children.set(chosen, child);
  if (!trainable.get()) child.set_trainable(false);
  return chosen;
}

void Layer::State::set_own_trainable(bool value) {
  trainable.set(value);
  for (const auto& [path, weight] : weights) {
    weight.variable.set_trainable(value && weight.options.trainable);
  }
}

Layer::Layer(std::unique_ptr<Module> module, std::string name, Location where)
    : state_(std::make_shared<State>()) {
  const CallSite site(where);
  if (name.find('/') != std::string::npos) {
    fail("the layer name \"{}\" holds a \"/\", which separates the parts of a path.", name);
  }
  const auto* savable = dynamic_cast<const SavableModule*>(module.get());
  state_->kind = savable != nullptr ? savable->kind() : plain_module_kind;
  state_->name = std::move(name);
  if (savable != nullptr) {
    const ErrorSubject subject(
        fmt::format("layer \"{}\"", state_->name.empty() ? state_->kind : state_->name));
    savable->validate();
  }
  state_->module = std::move(module);
  if (graph::Trace* trace = graph::Trace::active()) state_->made_in = trace->weak_from_this();
}

void Layer::set_trainable(bool trainable) const {
  for_each_layer(*this, [&](const std::string&, const Layer& layer) {
    state_of(layer).set_own_trainable(trainable);
  });
}

bool Layer::trainable() const { return state_->trainable.get(); }

Layer Layer::layer(const std::string& path, Location where) const {
  Named<Layer> all;
  for_each_layer(*this, [&](const std::string& at, const Layer& layer) {
    if (!at.empty()) all.set(at, layer);
  });
  return all[{path, where}];
}

Named<Variable> Layer::weights() const {
  Named<Variable> result;
  for_each_weight(*this, [&](const std::string& path, const Weight& weight) {
    result.set(path, weight.variable);
  });
  return result;
}

std::vector<Variable> Layer::trainable_variables() const {
  std::vector<Variable> result;
  for_each_weight(*this, [&](const std::string&, const Weight& weight) {
    if (weight.variable.trainable()) result.push_back(weight.variable);
  });
  return result;
}

Tensor Layer::penalty(Location where) const {
  const CallSite site(where);
  Tensor total = full({}, 0);
  for_each_weight(*this, [&](const std::string&, const Weight& weight) {
    const auto [l1, l2] = weight.options.penalty;
    if (l1 != 0 && weight.variable.trainable()) total = total + l1 * sum(abs(weight.variable));
    if (l2 != 0 && weight.variable.trainable()) total = total + l2 * sum(square(weight.variable));
  });
  for (const Tensor& loss : added_losses(*this)) total = total + sum(loss);
  return total;
}

void assign_weights(const Layer& layer, const Arrays& values) {
  const Named<Variable> weights = layer.weights();
  for (const auto& [path, variable] : weights) {
    const Array* value = values.find(path);
    if (value == nullptr) {
      fail(ErrorKind::bad_data, "there is no weight \"{}\" in it.", path,
           Hint("Use weights that were saved from this architecture."));
    }
    if (type_of(*value) != state_of(variable).type) {
      fail(ErrorKind::bad_data, "the weight \"{}\" is {} here, but the model needs {}.", path,
           to_string(type_of(*value)), to_string(state_of(variable).type),
           Hint("Use weights that were saved from this architecture."));
    }
  }
  for (const auto& [path, value] : values) {
    if (weights.contains(path)) continue;
    fail(ErrorKind::bad_data, "the model has no place for the weight \"{}\".", path,
         Hint("Use weights that were saved from this architecture."));
  }
  for (const auto& [path, variable] : weights) state_of(variable).set_value(values[path]);
}

}  // namespace lockstep
