// A model as a file that needs nothing else: StableHLO or ONNX.
#include "backend/xla/stablehlo/stablehlo.hpp"
#include "core/names.hpp"
#include "data/image/convert.hpp"
#include "graph/passes/simplify.hpp"
#include "io/file.hpp"
#include "io/json.hpp"
#include "nn/targets.hpp"
#include "onnx/onnx.hpp"
#include "strategy/compile.hpp"
#include "train/model_state.hpp"
#include "train/saved_facts.hpp"

namespace lockstep {
namespace {

using Json = nlohmann::ordered_json;

struct Inference {
  Inference(const Model& model, std::int64_t batch_size) {
    const StepTrace::Activation activation(*trace);
    Tensors inputs;
    for (const auto& [name, type] : network_of(model)->inputs) {
      inputs.set(name, trace->add_parameter({type.dtype, type.shape.batched(batch_size)}));
    }
    trace->graph.inputs = static_cast<int>(inputs.size());
    for (const auto& [name, output] : model(inputs, Mode::inference)) {
      trace->graph.outputs.push_back(trace->id_of(output));
      gives_probabilities.set(name, holds_probabilities(output));
    }
  }

  /// For the graph after its passes, which would otherwise copy and compare the weights.
  [[nodiscard]] graph::Graph with_weights(graph::Graph graph) const {
    for (graph::Node& node : graph.nodes) {
      if (node.op != graph::Op::parameter || graph.is_input(node)) continue;
      const int variable = node.get<graph::attr::Parameter>().index - graph.inputs;
      node.op = graph::Op::constant;
      node.attributes = graph::attr::Constant{trace->variables[variable].value()};
    }
    return graph;
  }

  std::shared_ptr<StepTrace> trace = std::make_shared<StepTrace>();
  Named<bool> gives_probabilities;
};

Json describe(const image::Format& format) {
  Json json = {{"height", format.size.height},
               {"width", format.size.width},
               {"channels", format.channels},
               {"fit", name_in(image::fits(), format.fit)},
               {"alpha", name_in(image::alphas(), format.decoding.alpha)}};
  if (format.decoding.black != format.decoding.white) {
    json["pixel_range"] = {format.decoding.black, format.decoding.white};
  }
  return json;
}

/// What a program needs in order to feed the model and to read its outputs, as docs/export.md says.
Named<std::string> metadata_for(const Model& model, const Inference& inference,
                                const std::vector<std::string>& output_names) {
  const Model::State& state = model_state_of(model);
  Json outputs = Json::object();
  Json classes = Json::object();
  auto name = output_names.begin();
  for (const auto& [output, are_probabilities] : inference.gives_probabilities) {
    const auto* named = state.classes.find(output);
    if (named != nullptr) classes[*name] = *named;
    const bool are_logits = state.task ? state.task != Task::regress : named != nullptr;
    outputs[*name++] = are_probabilities ? "probabilities" : are_logits ? "logits" : "values";
  }
  Named<std::string> metadata;
  const auto set = [&](const char* key, const Json& json) {
    if (!json.empty()) metadata.set(key, json.dump(-1, ' ', false, Json::error_handler_t::replace));
  };
  set("outputs", outputs);
  set("classes", classes);
  if (const Scoring scoring = Scoring::of(model); !scoring.thresholds.empty()) {
    set("thresholds", {{output_names[0], scoring.thresholds}});
  }
  const std::optional<image::Format> format = first_image_format(model);
  if (format) set("image_format", describe(*format));
  // A table of pixels is fed as images.
  if (!format || model.input_names().size() > 1) set("columns", model.columns());
  return metadata;
}

}  // namespace

void Model::export_stablehlo(const std::filesystem::path& file, const ExportOptions& options,
                             Location where) const {
  const CallSite site(where);
  if (options.batch_size < 1) fail("cannot export for a batch of {}.", options.batch_size);
  const Inference inference(*this, options.batch_size);
  graph::Graph graph = inference.with_weights(prepare(inference.trace->graph));
  // The file would otherwise hold the paths of this program's sources.
  for (graph::Node& node : graph.nodes) node.origin.where = {};
  io::write_file(file, backend::xla::to_stablehlo(graph, MatrixPrecision::f32).text);
}

void Model::export_onnx(const std::filesystem::path& file, Location where) const {
  const CallSite site(where);
  onnx::Export model{state_of(*this).name, {}, input_names(), output_names(), {}};
  for (std::string& name : model.outputs) {
    // ONNX has one set of names for both.
    while (std::ranges::count(model.inputs, name) > 0) name += "_output";
  }
  for (std::size_t i = 0; i < model.graphs.size(); ++i) {
    const Inference inference(*this, onnx::traced_batches[i]);
    model.graphs[i] = inference.with_weights(graph::simplify(inference.trace->graph));
    if (i == 0) model.metadata = metadata_for(*this, inference, model.outputs);
  }
  io::write_file(file, onnx::encode(model));
}

}  // namespace lockstep
