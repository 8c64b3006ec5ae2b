// Strategies, variables, steps and their summaries.
#include "core/names.hpp"
#include "module.hpp"
#include "strategy/state.hpp"
#include "strategy/step_trace.hpp"

namespace lockstep::python {
namespace {

/// An object that is in force from when Python makes it until Python ends it.
template <class T>
struct InForce {
  std::optional<T> object;

  T& get() {
    if (!object) fail(ErrorKind::invalid_state, "its `with` block has ended.");
    return *object;
  }
};

const Named<MatrixPrecision> precisions = {{"f32", MatrixPrecision::f32},
                                           {"bf16", MatrixPrecision::bf16},
                                           {"auto", MatrixPrecision::automatic},
                                           {"tf32", MatrixPrecision::tf32}};

Arrays run(const Function& step, const Arrays& inputs) {
  Arrays results = step(inputs);
  for (const auto& [name, result] : results) (void)result.memory();
  return results;
}

/// In the order of `variables`.
std::vector<std::optional<Tensor>> gradients_of(const Tensor& loss,
                                                const std::vector<Variable>& variables) {
  std::map<const Variable::State*, Tensor> found;
  for (const auto& [variable, value] : gradients(loss, variables))
    found[&state_of(variable)] = value;
  std::vector<std::optional<Tensor>> ordered;
  for (const Variable& variable : variables) {
    const auto known = found.find(&state_of(variable));
    ordered.push_back(known != found.end() ? std::optional(known->second) : std::nullopt);
  }
  return ordered;
}

void bind_variables(nb::module_& module) {
  nb::class_<Variable>(module, "Variable")
      .def(
          "__init__",
          [](Variable* self, const std::string& name, Array initial, bool trainable) {
            new (self) Variable(name, own_copy(std::move(initial)), {trainable});
          },
          Quick())
      .def_prop_ro(
          "key",
          [](const Variable& self) { return std::bit_cast<std::uintptr_t>(&state_of(self)); })
      .def_prop_ro("name", &Variable::name)
      .def_prop_ro("dtype", &Variable::dtype)
      .def_prop_ro("shape", &Variable::shape)
      .def_prop_ro("home", [](const Variable& self) { return state_of(self).home; })
      .def_prop_rw("trainable", &Variable::trainable, &Variable::set_trainable)
      .def("follow", [](const Variable& self) { state_of(self).follows = true; })
      .def(
          "read", [](const Variable& self) { return self.read(); }, Quick())
      .def(
          "assign", [](const Variable& self, const Tensor& value) { self.assign(value); }, Quick())
      .def(
          "value", [](const Variable& self) { return self.value(); }, Long())
      .def(
          "set_value",
          [](const Variable& self, Array value) { self.set_value(own_copy(std::move(value))); },
          Long());
  nb::class_<RandomStream>(module, "RandomStream")
      .def(nb::init<std::uint64_t>())
      .def("next_key", [](const RandomStream& self) { return self.next_key(); }, Quick());
  module.def("gradients", gradients_of, Quick());
  module.def(
      "gradient", [](const Tensor& loss, const Tensor& x) { return gradient(loss, x); }, Quick());
}

void bind_summaries(nb::module_& module) {
  using Writer = InForce<summary::Writer>;
  module.def(
      "log_scalar", [](const std::string& tag, const Tensor& x) { summary::scalar(tag, x); },
      Quick());
  module.def(
      "log_histogram", [](const std::string& tag, const Tensor& x) { summary::histogram(tag, x); },
      Quick());
  module.def(
      "log_image",
      [](const std::string& tag, const Tensor& x, int most) { summary::image(tag, x, most); },
      Quick());
  nb::class_<Writer>(module, "Writer")
      .def(nb::init<>())
      .def(
          "open",
          [](Writer& self, const std::string& folder, std::int64_t every) {
            self.object.emplace(folder, summary::WriterOptions{every});
          },
          Long())
      .def(
          "close", [](Writer& self) { self.object.reset(); }, Long())
      .def_prop_rw(
          "step", [](Writer& self) { return self.get().step(); },
          [](Writer& self, std::int64_t step) { self.get().set_step(step); })
      .def(
          "scalar",
          [](Writer& self, const std::string& tag, double x) { self.get().scalar(tag, x); }, Long())
      .def(
          "histogram",
          [](Writer& self, const std::string& tag, const Array& x) {
            self.get().histogram(tag, x);
          },
          Long())
      .def(
          "image",
          [](Writer& self, const std::string& tag, const Array& x) { self.get().image(tag, x); },
          Long());
}

}  // namespace

void bind_strategy(nb::module_& module) {
  nb::class_<Strategy>(module, "Strategy")
      .def(nb::init<>())
      .def(
          "__init__",
          [](Strategy* self, const std::string& name, int threads, const std::string& precision,
             bool debug_nans, bool exact, bool deterministic,
             std::vector<std::int64_t> visible_devices, double memory_fraction, bool preallocate) {
            new (self)
                Strategy(name, {threads, precisions[precision], debug_nans, false, deterministic,
                                std::move(visible_devices), memory_fraction, preallocate, exact});
          },
          Long())
      .def_prop_ro("name", &Strategy::name)
      .def_prop_ro("replicas", &Strategy::replicas)
      .def_prop_ro("is_chief", &Strategy::is_chief)
      .def_prop_ro("is_exact", &Strategy::is_exact)
      .def_prop_ro("precision",
                   [](const Strategy& self) { return name_in(precisions, self.precision()); });
  nb::class_<InForce<Scope>>(module, "Scope")
      .def(nb::init<>())
      .def("open",
           [](InForce<Scope>& self, const Strategy& strategy) { self.object.emplace(strategy); })
      .def("close", [](InForce<Scope>& self) { self.object.reset(); });
  nb::class_<Function>(module, "Function")
      .def("__init__",
           [](Function* self, const Strategy& strategy, StepBody body) {
             new (self) Function(strategy.function(std::move(body)));
           })
      .def("run", run, Long())
      .def_prop_ro("traces", &Function::traces);
  module.def("strategy_in_scope", strategy_in_scope);
  module.def(
      "find_strategies",
      [] {
        Named<std::pair<bool, std::string>> all;
        for (const auto& [name, available, description] : find_strategies())
          all.set(name, {available, description});
        return all;
      },
      Long());
  bind_variables(module);
  bind_summaries(module);
}

}  // namespace lockstep::python
