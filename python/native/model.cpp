// Models: compiling, fitting with callbacks, and saving.
#include <sstream>

#include "data/image/convert.hpp"
#include "module.hpp"
#include "nn/layer_state.hpp"
#include "train/checkpoint_folder.hpp"
#include "train/model_state.hpp"
#include "train/monitor.hpp"
#include "train/scoreboard.hpp"

namespace lockstep::python {
namespace {

using data::Dataset;
using Text = const std::string&;
/// A loss, its weight, metrics, class weights, and the feature of the sample weights.
using Output =
    std::tuple<std::optional<Loss>, double, std::vector<Metric>, std::vector<double>, std::string>;

/// A step of the user's own, with what reads and clears the metrics that it updates.
using OwnStep = std::tuple<StepBody, std::function<Scores()>, std::function<void()>>;

void watch(Scoreboard& board, const OwnStep& step) {
  board.derive = [read = std::get<1>(step)](Scores& scores) {
    for (const auto& [name, value] : read()) scores.set(name, value);
  };
  board.clear_derived = std::get<2>(step);
}

void compile(const Model& model, const Optimizer& optimizer, const Named<Output>& outputs,
             const std::optional<Opaque<Mixer>>& mixer, const std::optional<OwnStep>& train,
             const std::optional<OwnStep>& test, bool avoids_padding) {
  CompileOptions options{.optimizer = optimizer};
  for (const auto& [name, output] : outputs) {
    const auto& [loss, weight, metrics, class_weights, sample_weights] = output;
    options.outputs.set(name,
                        {loss.value_or(Loss()), weight, metrics, class_weights, sample_weights});
  }
  if (mixer) options.mix = mixer->function;
  if (train) options.train_step = std::get<0>(*train);
  if (test) options.test_step = std::get<0>(*test);
  model.compile(options);
  Compiled& compiled = compiled_state(model, "compile");
  compiled.avoids_padding = avoids_padding;
  if (train) watch(*compiled.train_scores, *train);
  if (test) watch(*compiled.test_scores, *test);
}

/// What a Python callback is given. It is of no use once that has returned.
struct Progress {
  FitProgress& now;
};

using Event = std::function<void(Progress)>;

std::function<void(FitProgress&)> on(const Event& event) {
  if (!event) return {};
  return [event](FitProgress& progress) { event({progress}); };
}

Monitor monitor(Text name, Text mode, double min_delta) {
  const Named<Monitor::Better> modes = {{"auto", Monitor::Better::automatic},
                                        {"min", Monitor::Better::lower},
                                        {"max", Monitor::Better::higher}};
  return {name, modes[mode], min_delta};
}

void bind_callbacks(nb::module_& module) {
  nb::class_<Progress>(module, "Progress")
      .def_prop_ro("epoch", [](const Progress& self) { return self.now.epoch; })
      .def_prop_ro("step", [](const Progress& self) { return self.now.step; })
      .def_prop_ro("steps", [](const Progress& self) { return self.now.steps; })
      .def_prop_rw(
          "scores", [](const Progress& self) { return self.now.scores; },
          [](Progress& self, Scores scores) { self.now.scores = std::move(scores); })
      .def_prop_rw(
          "stop", [](const Progress& self) { return self.now.stop; },
          [](Progress& self, bool stop) { self.now.stop = stop; })
      .def("recall", [](const Progress& self, Text name) {
        return self.now.memory.contains(name) ? std::optional(self.now.memory[name].item())
                                              : std::nullopt;
      });

  nb::class_<Callback>(module, "Callback")
      .def(
          "__init__",
          [](Callback* self, const Event& before_epoch, const Event& after_step,
             const Event& after_epoch, const Event& after_training, bool adds_scores,
             const std::optional<std::string>& watched) {
            new (self)
                Callback{on(before_epoch), on(after_step), on(after_epoch), on(after_training)};
            if (!adds_scores) self->after_epoch = Watcher{watched, self->after_epoch};
          },
          "before_epoch"_a, "after_step"_a.none(), "after_epoch"_a, "after_training"_a,
          "adds_scores"_a, "watched"_a.none())
      .def(
          "after_epoch",
          [](const Callback& self, const Progress& progress) { self.after_epoch(progress.now); },
          Long())
      .def(
          "after_training",
          [](const Callback& self, const Progress& progress) { self.after_training(progress.now); },
          Long());
  module.def(
      "early_stopping",
      [](Text name, Text mode, double min_delta, int patience, bool restores) {
        return EarlyStopping({monitor(name, mode, min_delta), patience, restores});
      },
      Quick());
  module.def(
      "reduce_on_plateau",
      [](Text name, Text mode, double min_delta, int patience, double factor, double least) {
        return ReduceLROnPlateau({monitor(name, mode, min_delta), patience, factor, least});
      },
      Quick());
  module.def("csv_logger", [](Text file) { return CSVLogger(file); }, Quick());
  module.def("terminate_on_nan", TerminateOnNaN);
  module.def(
      "remove_checkpoints",
      [](Text folder) {
        for (const auto& file : CheckpointFolder::own_files(folder)) std::filesystem::remove(file);
      },
      Long());
  module.def(
      "time_limit",
      [](double seconds) { return TimeLimit(std::chrono::duration<double>(seconds)); }, Quick());
}

/// A folder, and the steps from one checkpoint or log to the next.
using Every = std::pair<std::string, std::int64_t>;

void fit(const Model& model, const Dataset& batches, const std::optional<Dataset>& validation,
         int initial_epoch, int epochs, std::int64_t steps, const std::vector<Callback>& callbacks,
         bool verbose, const Every& checkpoints, const Every& logs) {
  model.fit(batches, {.epochs = epochs,
                      .steps_per_epoch = steps,
                      .validation = validation ? Examples(*validation) : Examples(),
                      .callbacks = callbacks,
                      .initial_epoch = initial_epoch,
                      .verbose = verbose,
                      .checkpoints = {checkpoints.first, checkpoints.second},
                      .logs = {logs.first, logs.second}});
}

void bind_delf(nb::module_& module) {
  using models::Delf;
  module.def(
      "delf",
      [](const Symbol& image, std::int64_t classes, Text backbone, Text weights, Text pool,
         std::int64_t whitening, std::int64_t autoencoder, Text head, std::uint64_t seed) -> Model {
        return Delf(image, classes, {backbone, weights, pool, whitening, autoencoder, head},
                    {seed});
      },
      Long());
  module.def("is_delf", Delf::is);
  nb::class_<models::DelfOutputs>(module, "DelfOutputs")
      .def(
          "__init__",
          [](models::DelfOutputs* self, const Model& model, const Tensor& images, bool trains) {
            new (self) models::DelfOutputs(
                Delf(model).outputs(images, trains ? Mode::training : Mode::inference));
          },
          Quick())
      .def("tensors",
           [](const models::DelfOutputs& self) {
             Tensors all = {{"conv4", self.conv4},
                            {"conv5", self.conv5},
                            {"global_descriptor", self.global_descriptor},
                            {"logits", self.logits},
                            {"attention", self.attention},
                            {"local_descriptors", self.local_descriptors},
                            {"attention_logits", self.attention_logits}};
             if (self.reconstruction.defined()) all.set("reconstruction", self.reconstruction);
             return all;
           })
      .def(
          "losses",
          [](const models::DelfOutputs& self, const Model& model, const Tensor& labels,
             double attention_weight, double reconstruction_weight) {
            const auto [global, attention, reconstruction, total] =
                Delf(model).losses(self, labels, {{}, attention_weight, reconstruction_weight});
            return Tensors{{"global", global},
                           {"attention", attention},
                           {"reconstruction", reconstruction},
                           {"total", total}};
          },
          Quick());
}

using Self = const Model&;

void bind_facts(nb::class_<Model, Layer>& model) {
  model.def_prop_ro("input_names", &Model::input_names)
      .def_prop_ro("output_names", &Model::output_names)
      .def_prop_ro("seed", [](Self self) { return state_of(self).seed; })
      .def_prop_ro("is_compiled",
                   [](Self self) { return model_state_of(self).compiled.has_value(); })
      .def_prop_rw(
          "metadata", [](Self self) { return self.metadata(); },
          [](Self self, Named<std::string> all) { self.metadata() = std::move(all); })
      .def("output_shapes",
           [](Self self) {
             Named<Shape> shapes;
             for (const auto& [name, type] : state_of(self).outputs) shapes.set(name, type.shape);
             return shapes;
           })
      .def("strategy", &Model::strategy, Long())
      .def(
          "move_to", [](Self self, const Strategy& strategy) { self.move_to(strategy); }, Long())
      .def("summary",
           [](Self self) {
             std::ostringstream text;
             self.summary(text);
             return text.str();
           })
      .def(
          "classes", [](Self self, Text output) { return self.classes(output); }, Quick())
      .def(
          "set_classes",
          [](Self self, const Texts& names, Text output) { self.set_classes(names, output); },
          Quick())
      .def("set_image_fit",
           [](Self self, Text fit) { model_state_of(self).image_fit = image::fits()[fit]; })
      .def(
          "save", [](Self self, Text folder, bool overwrite) { self.save(folder, {overwrite}); },
          Long())
      .def(
          "save_weights", [](Self self, Text file) { self.save_weights(file); }, Long())
      .def(
          "load_weights", [](Self self, Text path) { self.load_weights(path); }, Long())
      .def(
          "export_onnx", [](Self self, Text file) { self.export_onnx(file); }, Long())
      .def(
          "export_stablehlo",
          [](Self self, Text file, std::int64_t batch) { self.export_stablehlo(file, {batch}); },
          Long())
      .def("export_timm", [](Self self, Text file) { models::export_timm(self, file); }, Long());
}

}  // namespace

void bind_model(nb::module_& module) {
  bind_callbacks(module);
  using Symbols = const std::vector<Symbol>&;
  using OnBatch = std::function<void(std::int64_t, std::int64_t, bool)>;
  nb::class_<Model, Layer> model(module, "Model");
  model.def("compile", compile, Quick())
      .def("fit", fit, Long())
      .def(
          "evaluate", [](Self self, const Dataset& batches) { return self.evaluate(batches); },
          Long())
      .def(
          "predict",
          [](Self self, const Dataset& batches, const Texts& keep, bool probabilities, int flips) {
            return self.predict(batches, {0, keep, probabilities, static_cast<Flips>(flips)});
          },
          Long())
      .def(
          "scores_so_far",
          [](Self self, bool trains) {
            const Compiled& compiled = compiled_state(self, "fit");
            return (trains ? compiled.train_scores : compiled.test_scores)->results();
          },
          Long())
      .def(
          "set_on_batch",
          [](Self self, OnBatch hear) { model_state_of(self).on_batch = std::move(hear); },
          "hear"_a.none());
  bind_facts(model);
  module.def(
      "wire",
      [](Symbols inputs, const Named<Symbol>& outputs, Text name, std::uint64_t seed) {
        return Model(inputs, outputs, {.seed = seed, .name = name});
      },
      Quick());
  module.def(
      "wrap",
      [](Symbols inputs, const Layer& body, std::uint64_t seed) {
        return Model(inputs, body, {.seed = seed});
      },
      Quick());
  module.def("load", [](Text folder) { return load(folder); }, Long());
  bind_delf(module);

  nb::class_<Checkpoints>(module, "Checkpoints")
      .def(
          "__init__",
          [](Checkpoints* self, const Strategy& strategy, Text folder,
             const Named<nb::object>& objects, int keep) {
            Named<Tracked> tracked;
            for (const auto& [name, object] : objects) {
              if (nb::isinstance<Layer>(object)) tracked.set(name, nb::cast<Layer>(object));
              if (nb::isinstance<Optimizer>(object)) tracked.set(name, nb::cast<Optimizer>(object));
              if (nb::isinstance<Metric>(object)) tracked.set(name, nb::cast<Metric>(object));
              if (nb::isinstance<Variable>(object)) tracked.set(name, nb::cast<Variable>(object));
            }
            new (self) Checkpoints(strategy, folder, tracked, {keep});
          },
          Quick())
      .def(
          "save", [](const Checkpoints& self, const Arrays& notes) { self.save(notes); }, Long())
      .def("restore", [](const Checkpoints& self) { return self.restore(); }, Long());
}

}  // namespace lockstep::python
