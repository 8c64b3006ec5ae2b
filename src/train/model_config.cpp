#include "train/model_config.hpp"

#include <nlohmann/json.hpp>

#include "train/model_state.hpp"

namespace lockstep {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::string_view format_name = "lockstep-model";
constexpr int format_version = 1;

/// Class names come from folders and records, and need not be UTF-8, which JSON's strings must be.
Json from_text(const std::string& text) {
  Json value = text;
  try {
    (void)value.dump();
    return value;
  } catch (const Json::type_error&) {
    return {{"bytes", std::vector<unsigned char>(text.begin(), text.end())}};
  }
}

std::string to_text(const Json& value) {
  if (!value.is_object()) return value;
  const std::vector<unsigned char> raw = value.at("bytes");
  return {raw.begin(), raw.end()};
}

class SettingsWriter : public Settings {
 public:
  void operator()(const char* name, bool& value) override { json[name] = value; }
  void operator()(const char* name, std::int64_t& value) override { json[name] = value; }
  void operator()(const char* name, double& value) override { json[name] = value; }
  void operator()(const char* name, std::string& value) override { json[name] = value; }
  void operator()(const char* name, Extent& value) override {
    json[name] = {value.height, value.width};
  }
  void operator()(const char* name, Padding& value) override {
    json[name] =
        value == same ? Json("same") : Json{value.top, value.bottom, value.left, value.right};
  }
  void operator()(const char* name, Shape& value) override { json[name] = value.dims(); }

  Json json = Json::object();
};

class SettingsReader : public Settings {
 public:
  explicit SettingsReader(const Json& json) : json_(json) {}
  void operator()(const char* name, bool& value) override { json_.at(name).get_to(value); }
  void operator()(const char* name, std::int64_t& value) override { json_.at(name).get_to(value); }
  void operator()(const char* name, double& value) override { json_.at(name).get_to(value); }
  void operator()(const char* name, std::string& value) override { json_.at(name).get_to(value); }
  void operator()(const char* name, Extent& value) override {
    value = {json_.at(name).at(0), json_.at(name).at(1)};
  }
  void operator()(const char* name, Padding& value) override {
    const Json& sides = json_.at(name);
    value = sides == "same" ? same : Padding(sides.at(0), sides.at(1), sides.at(2), sides.at(3));
  }
  void operator()(const char* name, Shape& value) override {
    value = json_.at(name).get<std::vector<std::int64_t>>();
  }

 private:
  const Json& json_;
};

const Named<Mode> modes = {
    {"inherit", Mode::inherit}, {"inference", Mode::inference}, {"training", Mode::training}};
const Named<image::Fit> fits = {
    {"crop", image::Fit::crop}, {"stretch", image::Fit::stretch}, {"pad", image::Fit::pad}};

template <class T>
std::string name_in(const Named<T>& names, T value) {
  return std::ranges::find(names, value, &Named<T>::Entry::second)->first;
}

/// Layers go in one table, each after those that it holds, so that a shared one stays shared.
class Writer {
 public:
  Json network(const Layer& layer) {
    const Network& network = *network_of(layer);
    Json json = {{"inputs", Json::array()}, {"calls", Json::array()}};
    for (const auto& [name, type] : network.inputs) {
      json["inputs"].push_back(
          {{"name", name}, {"dtype", to_string(type.dtype)}, {"shape", type.shape.dims()}});
    }
    for (const Network::Call& call : network.calls) {
      json["calls"].push_back({{"layer", number_of(call.layer)},
                               {"inputs", sources(call.inputs)},
                               {"mode", name_in(modes, call.mode)}});
    }
    json["outputs"] = sources(network.outputs);
    json["wraps_one_layer"] = state_of(layer).children.contains("");
    return json;
  }

  Json layers = Json::array();

 private:
  static Json sources(const Named<Network::Source>& named) {
    Json json = Json::object();
    for (const auto& [name, source] : named) json[name] = Json::array({source.call, source.name});
    return json;
  }

  int number_of(const Layer& layer) {
    const Layer::State& state = state_of(layer);
    if (const auto known = numbers_.find(&state); known != numbers_.end()) return known->second;
    Json json = {{"kind", state.kind}, {"name", state.name}};
    if (network_of(layer) != nullptr) {
      json["network"] = network(layer);
    } else if (auto* built_in = dynamic_cast<BuiltIn*>(state.module.get())) {
      SettingsWriter writer;
      built_in->settings(writer);
      json["settings"] = std::move(writer.json);
    }
    layers.push_back(std::move(json));
    return numbers_[&state] = static_cast<int>(layers.size()) - 1;
  }

  std::map<const Layer::State*, int> numbers_;
};

class Reader {
 public:
  explicit Reader(const Json& layers) {
    for (const Json& json : layers) layers_.push_back(layer(json));
  }

  [[nodiscard]] Model network(const Json& json, const ModelOptions& options) const {
    Named<Symbol> named_inputs;
    std::vector<Symbol> inputs;
    for (const Json& entry : json.at("inputs")) {
      inputs.push_back(input(entry.at("name"), entry.at("shape").get<std::vector<std::int64_t>>(),
                             parse_dtype(entry.at("dtype").get<std::string>())));
      named_inputs.set(entry.at("name"), inputs.back());
    }
    if (json.at("wraps_one_layer")) return {inputs, layer_of(json.at("calls").at(0)), options};
    std::vector<Named<Symbol>> results;
    const auto symbols = [&](const Json& sources) {
      Named<Symbol> found;
      for (const auto& [name, source] : sources.items()) {
        const int call = source.at(0);
        if (call >= std::ssize(results))
          fail("a layer is fed by call {}, which comes later.", call);
        found.set(name, (call < 0 ? named_inputs : results[call])[source.at(1).get<std::string>()]);
      }
      return found;
    };
    for (const Json& call : json.at("calls")) {
      results.push_back(
          layer_of(call)(symbols(call.at("inputs")), modes[call.at("mode").get<std::string>()]));
    }
    return {inputs, symbols(json.at("outputs")), options};
  }

 private:
  [[nodiscard]] const Layer& layer_of(const Json& call) const {
    const std::size_t number = call.at("layer");
    if (number >= layers_.size()) fail("a call names layer {}, which is not there.", number);
    return layers_[number];
  }

  [[nodiscard]] Layer layer(const Json& json) const {
    const std::string kind = json.at("kind");
    if (kind == "model") return network(json.at("network"), {.name = json.at("name")});
    if (kind == "layer") {
      fail(
          "the model holds a layer of your own, which a file cannot describe.\n"
          "  Build the model in code, and call load_weights on it.");
    }
    const LayerReader read = find_layer_reader(kind);
    if (read == nullptr)
      fail("there is no layer of the kind \"{}\".\n  Try a newer Lockstep.", kind);
    SettingsReader settings(json.at("settings"));
    return read(settings, json.at("name"));
  }

  std::vector<Layer> layers_;
};

Model read_model(const Json& json) {
  if (!json.is_object() || json.value("format", "") != format_name) {
    fail("this is not a Lockstep model.\n  Give a folder from `lockstep train` or Model::save.");
  }
  if (json.at("version") != format_version) {
    fail("it has format version {}, and this Lockstep reads version {}.\n  Use a newer Lockstep.",
         json.at("version").dump(), format_version);
  }
  Model model =
      Reader(json.at("layers"))
          .network(json.at("network"), {.seed = json.at("seed"),
                                        .image_fit = fits[json.at("image_fit").get<std::string>()],
                                        .name = json.at("name")});
  for (const auto& [output, listed] : json.at("classes").items()) {
    std::vector<std::string> names;
    for (const Json& name : listed) names.push_back(to_text(name));
    model.set_classes(names, output);
  }
  for (const auto& [key, value] : json.at("metadata").items())
    model.metadata().set(key, to_text(value));
  const std::vector<std::string> frozen = json.at("frozen");
  for_each_layer(model, [&](const std::string& path, const Layer& layer) {
    state_of(layer).set_own_trainable(std::ranges::find(frozen, path) == frozen.end());
  });
  return model;
}

}  // namespace

std::string to_config(const Model& model) {
  const Model::State& state = model_state_of(model);
  Json json = {{"format", format_name},
               {"version", format_version},
               {"name", state_of(model).name},
               {"seed", state_of(model).seed},
               {"image_fit", name_in(fits, state.image_fit)},
               {"classes", Json::object()},
               {"metadata", Json::object()},
               {"frozen", Json::array()}};
  for (const auto& [output, names] : state.classes) {
    for (const std::string& name : names) json["classes"][output].push_back(from_text(name));
  }
  for (const auto& [key, value] : state.metadata) json["metadata"][key] = from_text(value);
  for_each_layer(model, [&](const std::string& path, const Layer& layer) {
    if (!layer.trainable()) json["frozen"].push_back(path);
  });
  Writer writer;
  json["network"] = writer.network(model);
  json["layers"] = std::move(writer.layers);
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

Model from_config(const std::string& text) {
  try {
    return read_model(Json::parse(text));
  } catch (const Json::exception& error) {
    fail("it is damaged ({}).\n  Copy the file again.", error.what());
  }
}

}  // namespace lockstep
