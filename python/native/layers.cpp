// Layers, their weights and their configs, and the symbols that wire them up.
#include "module.hpp"
#include "nn/layer_state.hpp"
#include "nn/network.hpp"
#include "nn/symbol.hpp"
#include "strategy/state.hpp"

namespace lockstep::python {
namespace {

using Settings = nb::typed<nb::dict, nb::str, nb::any>;

LayerSetting setting_from(nb::handle value) {
  if (value.is_none()) return {};
  if (nb::isinstance<nb::bool_>(value)) return nb::cast<bool>(value);
  if (nb::isinstance<nb::int_>(value)) return nb::cast<std::int64_t>(value);
  if (nb::isinstance<nb::float_>(value)) return nb::cast<double>(value);
  if (nb::isinstance<nb::str>(value)) return nb::cast<std::string>(value);
  if (nb::isinstance<Layer>(value)) return nb::cast<Layer>(value);
  LayerSetting::List list;
  for (const nb::handle each : value) list.push_back(setting_from(each));
  return list;
}

LayerConfig config_from(nb::handle settings) {
  LayerConfig config;
  for (const auto [name, value] : nb::borrow<nb::dict>(settings))
    config.set(nb::cast<std::string>(name), setting_from(value));
  return config;
}

nb::object to_object(const LayerSetting& setting) {
  return std::visit(
      []<class T>(const T& value) -> nb::object {
        if constexpr (std::same_as<T, std::monostate>) {
          return nb::none();
        } else if constexpr (std::same_as<T, LayerSetting::List>) {
          nb::list list;
          for (const LayerSetting& each : value) list.append(to_object(each));
          return list;
        } else {
          return nb::cast(value, nb::rv_policy::copy);
        }
      },
      setting.value());
}

Settings to_dict(const LayerConfig& config) {
  Settings settings;
  for (const auto& [name, value] : config) settings[nb::cast(name)] = to_object(value);
  return settings;
}

/// A layer that is written in Python. Its functions must refer to that layer weakly, since the
/// garbage collector cannot see through this.
class PythonModule : public SavableModule {
 public:
  PythonModule(std::string kind, StepBody call, nb::handle config)
      : kind_(std::move(kind)), call_(std::move(call)), config_(hold(config)) {}

  [[nodiscard]] std::string kind() const override { return kind_; }
  [[nodiscard]] LayerConfig config() const override {
    const Locked locked;
    return config_from(python::call(config_.get(), nb::tuple()));
  }
  Tensors call_many(const Tensors& inputs) override { return call_(inputs); }

  using Module::add_loss;
  using Module::random_key;
  using Module::training;

 private:
  std::string kind_;
  StepBody call_;
  Held config_;
};

using Maker = Opaque<Initializer>;

/// Python makes a layer's weights outside its calls too.
Variable add_weight(const Layer& layer, const std::string& name, const Shape& shape,
                    const Maker& first, bool trainable, double l1, double l2) {
  Layer::State& state = state_of(layer);
  Variable variable =
      make_variable(name, {f32, shape},
                    [shape, make = first.function](Random& random) { return make(shape, random); },
                    {trainable && state.trainable.get()});
  state_of(variable).random = Random(state.seed).fork(name);
  state.weights.set(name, {variable, {trainable, {l1, l2}}});
  return variable;
}

using Source = std::pair<int, std::string>;

Named<Source> as_pairs(const Named<Network::Source>& sources) {
  Named<Source> pairs;
  for (const auto& [name, source] : sources) pairs.set(name, {source.call, source.name});
  return pairs;
}

std::optional<bool> is_training(Mode mode) {
  return mode == Mode::inherit ? std::nullopt : std::optional(mode == Mode::training);
}
Mode mode_for(std::optional<bool> trains) {
  return !trains ? Mode::inherit : *trains ? Mode::training : Mode::inference;
}

void bind_network(nb::class_<Layer>& layer) {
  layer
      .def("network_inputs",
           [](const Layer& self) {
             Named<std::pair<Shape, DType>> inputs;
             for (const auto& [name, type] : network_of(self)->inputs)
               inputs.set(name, {type.shape, type.dtype});
             return inputs;
           })
      .def("network_calls",
           [](const Layer& self) {
             std::vector<std::tuple<Layer, Named<Source>, std::optional<bool>>> calls;
             for (const Network::Call& call : network_of(self)->calls)
               calls.emplace_back(call.layer, as_pairs(call.inputs), is_training(call.mode));
             return calls;
           })
      .def("network_outputs", [](const Layer& self) { return as_pairs(network_of(self)->outputs); })
      .def_prop_rw(
          "takes_any_size", [](const Layer& self) { return network_of(self)->takes_any_size; },
          [](const Layer& self, bool any) { network_of(self)->takes_any_size = any; });
}

void bind_weights(nb::class_<Layer>& layer) {
  layer.def("add_weight", add_weight, Quick())
      .def("attach_weight",
           [](const Layer& self, const std::string& name, const Variable& variable) {
             state_of(self).weights.set(name, {variable, {variable.trainable()}});
           })
      .def("own_weights",
           [](const Layer& self) {
             Named<std::tuple<Variable, bool, double, double>> all;
             for (const auto& [name, weight] : state_of(self).weights) {
               all.set(name, {weight.variable, weight.options.trainable, weight.options.penalty.l1,
                              weight.options.penalty.l2});
             }
             return all;
           })
      .def("set_initializer",
           [](const Layer& self, const std::string& weight, const Maker& first) {
             state_of(self).initializers.set(weight, first.function);
           })
      .def_prop_ro("trainable", &Layer::trainable)
      .def("set_trainable", [](const Layer& self, bool trainable, bool inside_too) {
        inside_too ? self.set_trainable(trainable) : state_of(self).set_own_trainable(trainable);
      });
}

void bind_initializers(nb::module_& module) {
  nb::class_<Maker>(module, "Initializer")
      .def("__init__",
           [](Maker* self, const std::function<Array(Shape, std::uint64_t)>& make) {
             new (self) Maker{[make](const Shape& shape, Random& random) {
               return own_copy(make(shape, random.bits()));
             }};
           })
      .def(
          "draw",
          [](const Maker& self, const Shape& shape, std::uint64_t seed) {
            Random random(seed);
            return self.function(shape, random);
          },
          Long());
  module.def(
      "initializer_named", [](const std::string& name) { return Maker{initializer_named(name)}; },
      Quick());
  module.def(
      "scaled_initializer",
      [](const std::string& name, double scale) {
        const Named<std::function<Initializer()>> all = {
            {"normal", [&] { return normal(scale); }},
            {"truncated_normal", [&] { return truncated_normal(scale); }},
            {"uniform", [&] { return uniform_within(scale); }},
            {"orthogonal", [&] { return orthogonal(scale); }}};
        return Maker{all[name]()};
      },
      Quick());
}

void register_kind(const std::string& kind, nb::handle factory) {
  register_layer(kind, [make = hold(factory)](LayerConfig& config, const std::string& name) {
    const Locked locked;
    return nb::cast<Layer>(
        call(make.get(), nb::make_tuple(to_dict(std::exchange(config, {})), name)));
  });
}

}  // namespace

void bind_layers(nb::module_& module) {
  bind_initializers(module);
  nb::class_<Symbol>(module, "Symbol")
      .def(
          "__init__",
          [](Symbol* self, const std::string& name, const Shape& shape, DType dtype) {
            new (self) Symbol(input(name, shape, dtype));
          },
          Quick())
      .def_prop_ro("dtype", &Symbol::dtype)
      .def_prop_ro("shape", [](const Symbol& self) { return state_of(self).type.shape; });

  nb::class_<Layer> layer(module, "Layer");
  layer
      .def_prop_ro("key",
                   [](const Layer& self) { return std::bit_cast<std::uintptr_t>(&state_of(self)); })
      .def_prop_ro("kind", layer_kind)
      .def_prop_ro("was_called", [](const Layer& self) { return state_of(self).called; })
      .def_prop_ro("name", [](const Layer& self) { return state_of(self).name; })
      .def("label",
           [](const Layer& self, const std::string& stem, std::uint64_t seed) {
             state_of(self).stem = stem;
             state_of(self).seed = seed;
           })
      .def(
          "config", [](const Layer& self) { return to_dict(layer_config(self)); }, Quick())
      .def("children", [](const Layer& self) { return state_of(self).children; })
      .def("attach", [](const Layer& self, const std::string& name,
                        const Layer& child) { state_of(self).children.set(name, child); })
      .def(
          "on_tensors",
          [](const Layer& self, const Tensors& inputs, std::optional<bool> trains) {
            return self(inputs, mode_for(trains));
          },
          Quick())
      .def(
          "on_symbols",
          [](const Layer& self, const Named<Symbol>& inputs, std::optional<bool> trains) {
            return self(inputs, mode_for(trains));
          },
          Quick())
      .def("added_losses", added_losses, Quick());
  bind_weights(layer);
  bind_network(layer);

  module.def(
      "built_in_layer",
      [](const std::string& kind, const Settings& config, const std::string& name) {
        return layer_from_config(kind, config_from(config), name);
      },
      Quick());
  module.def(
      "python_layer",
      [](const std::string& kind, const std::string& name, StepBody call, nb::handle config) {
        return Layer(PythonModule(kind, std::move(call), config), name);
      },
      Quick());
  module.def("register_kind", register_kind, Quick());
  module.def("is_in_a_layer", is_in_a_layer);
  module.def("is_training", [] { return PythonModule::training(); }, Quick());
  module.def("random_key", [] { return PythonModule::random_key(); }, Quick());
  module.def("add_loss", [](const Tensor& loss) { PythonModule::add_loss(loss); }, Quick());

  module.def(
      "backbone",
      [](const std::string& architecture, const std::string& weights, bool include_top,
         bool normalized, const std::string& pooling, bool feature_maps) {
        return models::backbone(
            architecture, {weights, include_top, normalized, "backbone", pooling, feature_maps});
      },
      Long());
  module.def("backbone_names", models::backbone_names);
  module.def(
      "backbone_name_for",
      [](const std::string& weights) { return models::backbone_name_for(weights); }, Long());
}

}  // namespace lockstep::python
