#include "train/model_config.hpp"

#include <cmath>

#include "core/names.hpp"
#include "data/image/convert.hpp"
#include "io/json.hpp"
#include "io/own_files.hpp"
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

/// JSON has no numbers for infinity and NaN, so those are written as {"number": "inf"}.
const Named<double> non_finite = {{"inf", INFINITY}, {"-inf", -INFINITY}, {"nan", NAN}};

Json from_number(double number) {
  if (std::isfinite(number)) return number;
  return {{"number", std::isnan(number) ? "nan" : number > 0 ? "inf" : "-inf"}};
}

/// Lists are read by recursion, which a damaged file must not take to the end of the stack.
void require_shallow(int depth) {
  constexpr int deepest = 32;
  if (depth >= deepest) fail("a layer's setting nests lists more than {} deep.", deepest);
}

const Named<Mode> modes = {
    {"inherit", Mode::inherit}, {"inference", Mode::inference}, {"training", Mode::training}};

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
    if (network.takes_any_size) json["takes_any_size"] = true;
    return json;
  }

  Json layers = Json::array();

 private:
  static Json sources(const Named<Network::Source>& named) {
    Json json = Json::object();
    for (const auto& [name, source] : named) json[name] = Json::array({source.call, source.name});
    return json;
  }

  Json setting(const LayerSetting& given, int depth = 0) {
    const LayerSetting::Value& value = given.value();
    if (const auto* flag = std::get_if<bool>(&value)) return *flag;
    if (const auto* whole = std::get_if<std::int64_t>(&value)) return *whole;
    if (const auto* number = std::get_if<double>(&value)) return from_number(*number);
    if (const auto* text = std::get_if<std::string>(&value)) return from_text(*text);
    if (const auto* layer = std::get_if<Layer>(&value)) return {{"layer", number_of(*layer)}};
    if (std::holds_alternative<std::monostate>(value)) return nullptr;
    require_shallow(depth);
    Json list = Json::array();
    for (const LayerSetting& each : std::get<LayerSetting::List>(value)) {
      list.push_back(setting(each, depth + 1));
    }
    return list;
  }

  int number_of(const Layer& layer) {
    const Layer::State& state = state_of(layer);
    if (const auto known = numbers_.find(&state); known != numbers_.end()) return known->second;
    Json json = {{"kind", state.kind}, {"name", state.name}};
    if (network_of(layer) != nullptr) {
      json["network"] = network(layer);
    } else if (const SavableModule* module = savable_module(layer)) {
      Json settings = Json::object();
      for (const auto& [name, value] : module->config()) settings[name] = setting(value);
      json["settings"] = std::move(settings);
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
    Model model = wired(json, options);
    network_of(model)->takes_any_size = json.value("takes_any_size", false);
    return model;
  }

 private:
  [[nodiscard]] Model wired(const Json& json, const ModelOptions& options) const {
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

  /// The layer that a call or a setting names.
  [[nodiscard]] const Layer& layer_of(const Json& reference) const {
    const std::size_t number = reference.at("layer");
    if (number >= layers_.size()) fail("it names layer {}, which is not there.", number);
    return layers_[number];
  }

  [[nodiscard]] LayerSetting setting(const Json& json, int depth = 0) const {
    if (json.is_null()) return {};
    if (json.is_boolean()) return json.get<bool>();
    if (json.is_number_integer()) return json.get<std::int64_t>();
    if (json.is_number()) return json.get<double>();
    if (json.contains("layer")) return layer_of(json);
    if (json.contains("number")) return non_finite[json.at("number").get<std::string>()];
    if (!json.is_array()) return to_text(json);
    require_shallow(depth);
    LayerSetting::List list;
    for (const Json& each : json) list.push_back(setting(each, depth + 1));
    return list;
  }

  [[nodiscard]] Layer layer(const Json& json) const {
    const std::string kind = json.at("kind");
    if (kind == "model") return network(json.at("network"), {.name = json.at("name")});
    LayerConfig config;
    if (kind != plain_module_kind) {
      for (const auto& [name, value] : json.at("settings").get_ref<const Json::object_t&>()) {
        config.set(name, setting(value));
      }
    }
    return layer_from_config(kind, std::move(config), json.at("name"));
  }

  std::vector<Layer> layers_;
};

image::Decoding read_decoding(const Json& model) {
  if (!model.contains("image_decoding")) return {};
  const Json& json = model["image_decoding"];
  return {image::alphas()[json.at("alpha").get<std::string>()], json.at("black"), json.at("white")};
}

Model read_model(const Json& json) {
  if (!json.is_object() || json.value("format", "") != format_name) {
    fail("this is not a Lockstep model.",
         Hint("Give a folder from `lockstep train` or Model::save."));
  }
  if (json.at("version") != format_version) {
    fail("it has format version {}, and this Lockstep reads version {}.", json.at("version").dump(),
         format_version, Hint("Use a newer Lockstep."));
  }
  Model model = Reader(json.at("layers"))
                    .network(json.at("network"),
                             {.seed = json.at("seed"),
                              .image_fit = image::fits()[json.at("image_fit").get<std::string>()],
                              .name = json.at("name"),
                              .image_decoding = read_decoding(json)});
  for (const auto& [output, listed] : json.at("classes").items()) {
    std::vector<std::string> names;
    for (const Json& name : listed) names.push_back(to_text(name));
    model.set_classes(names, output);
  }
  for (const auto& [key, value] : json.at("metadata").items())
    model.metadata().set(key, to_text(value));
  if (json.contains("task")) model_state_of(model).task = tasks()[json["task"].get<std::string>()];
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
               {"image_fit", name_in(image::fits(), state.image_fit)},
               {"classes", Json::object()},
               {"metadata", Json::object()},
               {"frozen", Json::array()}};
  if (const image::Decoding& decoding = state.image_decoding; decoding != image::Decoding()) {
    json["image_decoding"] = {{"alpha", name_in(image::alphas(), decoding.alpha)},
                              {"black", decoding.black},
                              {"white", decoding.white}};
  }
  if (state.task && state.task != Task::classify) json["task"] = name_of(*state.task);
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

bool is_model_config(const std::filesystem::path& file) {
  return io::has_format(file, format_name);
}

Named<std::string> metadata_in_config(const std::string& text) {
  Named<std::string> metadata;
  try {
    const Json json = io::parse_json(text);
    for (const auto& [key, value] : json.at("metadata").items()) metadata.set(key, to_text(value));
  } catch (const Json::exception& error) {
    fail(ErrorKind::bad_data, "it is damaged ({}).", error.what(), Hint("Copy the file again."));
  }
  return metadata;
}

Model from_config(const std::string& text) {
  // The caller names the file.
  const ErrorSubject contents("", ErrorKind::bad_data);
  try {
    return read_model(io::parse_json(text));
  } catch (const Json::exception& error) {
    fail("it is damaged ({}).", error.what(), Hint("Copy the file again."));
  }
}

}  // namespace lockstep
