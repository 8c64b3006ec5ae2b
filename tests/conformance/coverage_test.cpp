// The one test here that looks behind the public interface: it keeps the table complete.
#include <set>

#include "conformance/cases.hpp"
#include "graph/passes/simplify.hpp"
#include "lockstep/variable.hpp"
#include "support/testing.hpp"
#include "support/tracing.hpp"

namespace lockstep::conformance {
namespace {

graph::Graph graph_of(const Trial& trial) {
  Arrays inputs;
  for (const Input& input : trial.inputs) {
    inputs.set(std::to_string(inputs.size()), Array(input.dtype, input.shape));
  }
  const auto body = [&](const Tensors& tensors) {
    Operands operands;
    for (const auto& [name, tensor] : tensors) operands.push_back(tensor);
    Tensors results = {{"y", trial.op(operands)}};
    for (const auto& [name, x] : tensors) {
      if (has_gradient(trial) && x.dtype() == f32)
        results.set(name, gradient(sum(results["y"]), x));
    }
    return results;
  };
  return graph::remove_dead_nodes(test::trace(body, inputs).graph);
}

TEST(Coverage, EveryPrimitiveIsReachedBySomeCase) {
  std::set<graph::Op> reached;
  for (const Case& op : all_cases()) {
    for (const Trial& trial : op.trials) {
      const graph::Graph graph = graph_of(trial);
      for (const graph::Node& node : graph.nodes) reached.insert(node.op);
    }
  }
  for (const graph::Op op : graph::all_ops()) {
    // No program names these: the suite reaches them by running on several replicas.
    if (graph::family_of(op) == graph::Family::collective) continue;
    EXPECT_TRUE(reached.contains(op)) << "no case reaches " << graph::name_of(op);
  }
}

}  // namespace
}  // namespace lockstep::conformance
