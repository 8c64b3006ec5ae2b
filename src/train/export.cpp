// A model as a StableHLO module that needs nothing else.
#include "backend/xla/stablehlo/stablehlo.hpp"
#include "io/file.hpp"
#include "strategy/compile.hpp"
#include "train/model_state.hpp"

namespace lockstep {

void Model::export_stablehlo(const std::filesystem::path& file, const ExportOptions& options,
                             Location where) const {
  const CallSite site(where);
  if (options.batch_size < 1) fail("cannot export for a batch of {}.", options.batch_size);
  const auto trace = std::make_shared<StepTrace>();
  {
    const StepTrace::Activation activation(*trace);
    Tensors inputs;
    for (const auto& [name, type] : network_of(*this)->inputs) {
      inputs.set(name, trace->add_parameter({type.dtype, type.shape.batched(options.batch_size)}));
    }
    trace->graph.inputs = static_cast<int>(inputs.size());
    for (const auto& [name, output] : (*this)(inputs, Mode::inference)) {
      trace->graph.outputs.push_back(trace->id_of(output));
    }
  }
  // Weights become constants after the passes, which would otherwise copy and compare them.
  graph::Graph graph = prepare(trace->graph);
  for (graph::Node& node : graph.nodes) {
    if (node.op != graph::Op::parameter || graph.is_input(node)) continue;
    const int variable = node.get<graph::attr::Parameter>().index - graph.inputs;
    node.op = graph::Op::constant;
    node.attributes = graph::attr::Constant{trace->variables[variable].value()};
  }
  // The file would otherwise hold the paths of this program's sources.
  for (graph::Node& node : graph.nodes) node.origin.where = {};
  io::write_file(file, backend::xla::to_stablehlo(graph, MatrixPrecision::f32).text);
}

}  // namespace lockstep
