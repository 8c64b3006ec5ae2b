#include "recipes/model_parts.hpp"

#include "nn/layers/for_recipe.hpp"
#include "train/model_state.hpp"
#include "train/saved_facts.hpp"

namespace lockstep::recipes {
namespace {

/// All layers behind the pooled features have names that begin with "head".
int first_head_call(const Network& network) {
  const auto is_of_head = [](const Network::Call& call) {
    return state_of(call.layer).name.starts_with("head");
  };
  return static_cast<int>(std::ranges::find_if(network.calls, is_of_head) - network.calls.begin());
}

void describe_like(const Model& model, const Model& original) {
  for (const auto& [head, classes] : heads_of(original)) model.set_classes(classes, head);
  model.metadata() = original.metadata();
  model_state_of(model).task = model_state_of(original).task;
}

}  // namespace

Named<Symbol> inputs_like(const Model& model) {
  Named<Symbol> symbols;
  for (const auto& [name, type] : network_of(model)->inputs)
    symbols.set(name, input(name, type.shape, type.dtype));
  return symbols;
}

Inputs as_list(const Named<Symbol>& symbols) {
  std::vector<Symbol> list;
  for (const auto& [name, symbol] : symbols) list.push_back(symbol);
  return list;
}

Model body_of(const Model& classifier) {
  const Network& network = *network_of(classifier);
  const Symbol images = inputs_like(classifier).begin()->second;
  Symbol features = images;
  for (int call = 0; call < first_head_call(network); ++call)
    features = network.calls[call].layer(features);
  return {images, Named<Symbol>{{pooled_features, features}}};
}

Model heads_model_of(const Model& classifier) {
  const Network& network = *network_of(classifier);
  const int first = first_head_call(network);
  const std::int64_t width =
      state_of(network.calls[first - 1].layer).outputs.begin()->second.shape[1];
  Named<Symbol> inputs = inputs_like(classifier);
  inputs.erase(classifier.input_names()[0]);
  inputs.set(pooled_features, input(pooled_features, {width}));
  std::vector<Named<Symbol>> results;
  const auto symbols = [&](const Named<Network::Source>& sources) {
    Named<Symbol> found;
    for (const auto& [name, source] : sources) {
      found.set(name, source.call >= first
                          ? results[source.call - first][source.name]
                          : inputs[source.call < 0 ? source.name : pooled_features]);
    }
    return found;
  };
  for (const Network::Call& call : std::span(network.calls).subspan(first))
    results.push_back(call.layer(symbols(call.inputs)));
  Model heads(as_list(inputs), symbols(network.outputs), {.seed = state_of(classifier).seed});
  describe_like(heads, classifier);
  compile_classifier(heads);
  return heads;
}

Model average_of(const std::vector<Model>& folds, const Model& whole, bool share_body) {
  const auto named = [](const Layer& layer, const std::string& name) {
    state_of(layer).name = name;
    return layer;
  };
  const Named<Symbol> inputs = inputs_like(whole);
  Named<Symbol> fed = inputs;
  if (share_body) {
    fed.set(pooled_features, named(body_of(whole), "body")(inputs.begin()->second));
    fed.erase(inputs.begin()->first);
  }
  std::vector<Named<Symbol>> results;
  results.reserve(folds.size());
  for (const Model& fold : folds) {
    results.push_back(named(share_body ? heads_model_of(fold) : fold,
                            fmt::format("fold-{}", results.size() + 1))(fed));
  }
  Named<Symbol> outputs;
  for (const std::string& head : whole.output_names()) {
    std::vector<Symbol> all;
    all.reserve(results.size());
    for (const Named<Symbol>& each : results) all.push_back(each[head]);
    outputs.set(head, mean_prediction(task_of(whole), "")(all));
  }
  const Model::State& state = model_state_of(whole);
  Model average(as_list(inputs), outputs,
                {.seed = state_of(whole).seed,
                 .image_fit = state.image_fit,
                 .name = state_of(whole).name,
                 .image_decoding = state.image_decoding});
  describe_like(average, whole);
  // ArcFace needs one head's cosines.
  if (average.metadata()[loss_key] == "arcface") average.metadata().set(loss_key, "cross_entropy");
  compile_classifier(average);
  return average;
}

}  // namespace lockstep::recipes
