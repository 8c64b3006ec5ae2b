// Losses, metrics and optimizers. Here the output comes before the target, as in C++.
#include "module.hpp"
#include "nn/metric_state.hpp"
#include "nn/optimizer_state.hpp"

namespace lockstep::python {
namespace {

using Measure = std::function<Tensor(Tensor output, Tensor target)>;
using Numbers = Named<double>;

Loss loss_named(const std::string& name, const Numbers& set) {
  if (name == "cross_entropy") return CrossEntropy({set["label_smoothing"]});
  if (name == "binary") return BinaryCrossEntropy({set["label_smoothing"]});
  if (name == "focal")
    return FocalCrossEntropy({set["alpha"], set["gamma"], set["label_smoothing"]});
  if (name == "binary_focal") {
    const auto alpha = set.contains("alpha") ? std::optional(set["alpha"]) : std::nullopt;
    return BinaryFocalCrossEntropy({alpha, set["gamma"], set["label_smoothing"]});
  }
  if (name == "huber") return Huber(set["delta"]);
  if (name == "arcface") return ArcFace({set["margin"]});
  return name;
}

Metric metric_of_kind(const std::string& kind, const Numbers& set) {
  const auto class_id =
      set.contains("class_id") ? std::optional(std::llround(set["class_id"])) : std::nullopt;
  if (kind == "top_k") return TopKAccuracy(static_cast<int>(set["k"]));
  if (kind == "precision") return Precision({.class_id = class_id});
  if (kind == "recall") return Recall({.class_id = class_id});
  if (kind == "auc") return AUC({static_cast<int>(set["thresholds"])});
  if (kind != "pooled_rmse") return kind;
  // Keras takes one root of all units' errors.
  const Metric squares("mse");
  return {kind, state_of(squares).tally, [squares](const Metric::Sums& sums) {
            return std::sqrt(state_of(squares).finish(sums));
          }};
}

/// `prepare` changes each output before it is counted.
Metric prepared(const Metric& metric, const std::function<Tensor(Tensor)>& prepare) {
  const auto tally = [prepare, inner = state_of(metric).tally](
                         const Tensor& output, const Tensor& target, const Tensor& weights) {
    return inner(prepare(output), target, weights);
  };
  return {metric.name(), tally, state_of(metric).finish};
}

/// A metric whose totals are the variables of a Python object.
Metric own_metric(const std::string& name,
                  const std::function<void(Tensor, Tensor, Tensor)>& update,
                  const std::function<double()>& result, const std::function<void()>& reset) {
  const auto tally = [update](const Tensor& output, const Tensor& target, const Tensor& weights) {
    update(output, target, weights);
    return std::vector{sum(weights)};
  };
  Metric metric(name, tally, [result](const Metric::Sums&) { return result(); });
  state_of(metric).clear_own = reset;
  return metric;
}

template <class Options>
Options common_options(const Numbers& set, const Schedule& schedule) {
  Options options;
  options.learning_rate = set["learning_rate"];
  options.schedule = schedule;
  options.clip = {set["clipvalue"], set["clipnorm"], set["global_clipnorm"]};
  options.accumulate = static_cast<int>(set["accumulate"]);
  options.ema_momentum = set["ema_momentum"];
  if constexpr (requires { options.epsilon; }) options.epsilon = set["epsilon"];
  if constexpr (requires { options.momentum; }) options.momentum = set["momentum"];
  if constexpr (requires { options.nesterov; }) options.nesterov = set["nesterov"] != 0;
  if constexpr (requires { options.rho; }) {
    options.rho = set["rho"];
    options.centered = set["centered"] != 0;
  }
  if constexpr (requires { options.beta_1; }) {
    options.beta_1 = set["beta_1"];
    options.beta_2 = set["beta_2"];
  }
  return options;
}

Optimizer optimizer_named(const std::string& name, const Numbers& set, const Texts& no_decay,
                          const Schedule& schedule) {
  if (name == "SGD") return SGD(common_options<SGDOptions>(set, schedule));
  if (name == "RMSprop") return RMSprop(common_options<RMSpropOptions>(set, schedule));
  if (name == "Nadam") return Nadam(common_options<AdamOptions>(set, schedule));
  if (!set.contains("weight_decay")) return Adam(common_options<AdamOptions>(set, schedule));
  auto options = common_options<AdamWOptions>(set, schedule);
  options.weight_decay = set["weight_decay"];
  options.no_decay = no_decay;
  return AdamW(options);
}

void apply(const Optimizer& optimizer, const std::vector<std::pair<Tensor, Variable>>& pairs) {
  Gradients all;
  for (const auto& [value, variable] : pairs) all.push_back({variable, value});
  optimizer.apply_gradients(all);
}

}  // namespace

void bind_learning(nb::module_& module) {
  nb::class_<Loss>(module, "Loss")
      .def("__init__", [](Loss* self, const Measure& measure) { new (self) Loss(measure); })
      .def(
          "apply",
          [](const Loss& self, const Tensor& output, const Tensor& target) {
            return self(output, target);
          },
          Quick());
  module.def("loss_named", loss_named, Quick());

  using Maybe = const std::optional<Tensor>&;
  nb::class_<Metric>(module, "Metric")
      .def("copy",
           [](const Metric& self, const std::string& name, bool is_weighted) {
             Metric copy = fresh_copy(self, name);
             state_of(copy).is_unweighted = !is_weighted;
             return copy;
           })
      .def("prepared", prepared)
      .def(
          "update",
          [](const Metric& self, const Tensor& output, Maybe target, Maybe weights) {
            self.update(output, target.value_or(Tensor()), weights.value_or(Tensor()));
          },
          Quick())
      .def(
          "result", [](const Metric& self) { return self.result(); }, Long())
      .def("reset", [](const Metric& self) { self.reset(); }, Long());
  module.def("metric_of_kind", metric_of_kind, Quick());
  module.def("mean_metric", [](const Loss& of) -> Metric { return Mean("mean", of); });
  module.def("own_metric", own_metric);

  nb::class_<Optimizer>(module, "Optimizer")
      .def("apply", apply, Quick())
      .def(
          "swap_averages", [](const Optimizer& self) { self.swap_averages(); }, Long())
      .def_prop_ro("learning_rate",
                   [](const Optimizer& self) { return state_of(self).learning_rate; })
      .def_prop_ro("steps", [](const Optimizer& self) { return state_of(self).steps; });
  module.def("optimizer_named", optimizer_named, "name"_a, "settings"_a, "no_decay"_a,
             "schedule"_a.none(), Quick());

  nb::class_<Opaque<Mixer>>(module, "Mixer")
      .def(
          "__init__",
          [](Opaque<Mixer>* self, bool cuts, double alpha) {
            new (self) Opaque<Mixer>{cuts ? CutMix(alpha) : MixUp(alpha)};
          },
          Quick())
      .def(
          "apply",
          [](const Opaque<Mixer>& self, const Tensor& images, const Tensor& key) {
            const auto [mixed, weight] = self.function(images, key);
            return std::pair(mixed, weight);
          },
          Quick());
}

}  // namespace lockstep::python
