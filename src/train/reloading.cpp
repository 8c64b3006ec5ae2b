#include "train/reloading.hpp"

#include <algorithm>

#include "core/log.hpp"
#include "nn/network.hpp"
#include "train/model_config.hpp"

namespace lockstep {
namespace {

graph::Graph traced(const Model& model, Mode mode) {
  const auto trace = std::make_shared<StepTrace>();
  const StepTrace::Activation activation(*trace);
  Tensors inputs;
  for (const auto& [name, type] : network_of(model)->inputs) {
    std::vector<std::int64_t> sizes = type.shape.dims();
    sizes.insert(sizes.begin(), 2);
    inputs.set(name, trace->add_parameter({type.dtype, sizes}));
  }
  call_layer(model, inputs, mode);
  return trace->graph;
}

bool has_own_cpp_layers(const Model& model) {
  bool found = false;
  for_each_layer(model, [&](const std::string&, const Layer& layer) {
    const std::string& kind = state_of(layer).kind;
    found = found || (is_users_kind(kind) && !kind.starts_with("python."));
  });
  return found;
}

/// The path of the layer at which two graphs part, or nothing if they are the same.
std::optional<std::string> first_difference(const graph::Graph& one, const graph::Graph& other) {
  const auto are_equal = [](const graph::Node& a, const graph::Node& b) {
    return fingerprint(a) == fingerprint(b);
  };
  const auto [here, there] = std::ranges::mismatch(one.nodes, other.nodes, are_equal);
  if (here == one.nodes.end() && there == other.nodes.end()) return std::nullopt;
  const auto& layer = (here != one.nodes.end() ? here : there)->origin.layer;
  return layer ? *layer : "";
}

}  // namespace

void make_training_weights(const Model& model) { traced(model, Mode::training); }

void warn_unless_it_reloads(const Model& model, const std::string& config) {
  if (!has_own_cpp_layers(model)) return;
  try {
    const Model again = from_config(config);
    for (const Mode mode : {Mode::inference, Mode::training}) {
      const auto layer = first_difference(traced(model, mode), traced(again, mode));
      if (!layer) continue;
      log_warning(
          "Once loaded, this model will compute something else{}. Have the config() of your own "
          "layers give every setting that their constructors take.",
          layer->empty() ? "" : fmt::format(", at or just before layer \"{}\"", *layer));
      return;
    }
  } catch (const Error& error) {
    log_warning("load will refuse this model, though load_weights will not: {} {}", error.problem(),
                error.hint());
  }
}

}  // namespace lockstep
