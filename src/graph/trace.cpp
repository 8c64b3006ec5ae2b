#include "graph/trace.hpp"

#include <algorithm>
#include <utility>

#include "lockstep/ops.hpp"

namespace lockstep {

DType Tensor::dtype() const { return graph::type_of(*this).dtype; }

const Shape& Tensor::shape() const { return graph::type_of(*this).shape; }

namespace graph {
namespace {

thread_local Trace* active_trace = nullptr;

}  // namespace

Trace::Activation::Activation(Trace& trace) : outer_(std::exchange(active_trace, &trace)) {}

Trace::Activation::~Activation() { std::exchange(active_trace, outer_)->custom_gradients.clear(); }

Trace::InLayer::InLayer(std::shared_ptr<const std::string> path)
    : trace_(current()), outer_(std::exchange(trace_.layer_, std::move(path))) {}

Trace::InLayer::~InLayer() { trace_.layer_ = std::move(outer_); }

Trace::From::From(const Origin& origin)
    : site_(origin.where),
      in_layer_(origin.layer),
      outer_(std::exchange(active_trace->backward_, origin.backward)) {}

Trace::From::~From() { active_trace->backward_ = outer_; }

Trace* Trace::active() { return active_trace; }

Trace& Trace::current() {
  if (active_trace == nullptr) {
    fail(ErrorKind::invalid_state, "this works on tensors, which exist only inside a step.",
         Hint("Put it in one: {}",
              in_language("auto step = strategy.function([&](const ls::Tensors& batch) { ... });\n "
                          " or, for a look, in ls::eval.",
                          "write @lockstep.function above the function.")));
  }
  return *active_trace;
}

Tensor Trace::emit(Op op, Type type, const std::vector<Tensor>& operands, Attributes attributes) {
  if (traits_of(type.dtype).is_host_only) {
    fail(ErrorKind::wrong_type, "{} cannot exist inside a step.", to_string(type),
         Hint("Use f32, i32, u32, u8 or boolean."));
  }
  if (type.shape.elements() == 0) {
    fail("{} has no elements, and a step cannot hold an empty tensor.", to_string(type));
  }
  return tensor(graph.add({op,
                           std::move(type),
                           ids_of(operands),
                           std::move(attributes),
                           {CallSite::current(), layer_, backward_}}));
}

Tensor Trace::add_parameter(const Type& type) {
  const auto index = static_cast<int>(graph.parameters.size());
  Tensor parameter = emit(Op::parameter, type, {}, attr::Parameter{index});
  graph.parameters.push_back(type);
  return parameter;
}

Id Trace::id_of(const Tensor& tensor) const {
  const Node& node = node_of(tensor);
  if (tensor.trace_.get() != this) {
    const std::string made = to_string(node.origin.where);
    fail(ErrorKind::invalid_state, "the tensor {}{} belongs to another trace.",
         to_string(node.type), made.empty() ? "" : " from " + made,
         Hint("To carry a value from one step to the next, return it or assign it to {}.",
              in_language("an ls::Variable", "a Variable")));
  }
  return tensor.id_;
}

std::vector<Id> Trace::ids_of(const std::vector<Tensor>& tensors) const {
  std::vector<Id> ids;
  ids.reserve(tensors.size());
  for (const Tensor& tensor : tensors) ids.push_back(id_of(tensor));
  return ids;
}

const Node& Trace::node_of(const Tensor& tensor) {
  if (!tensor.defined())
    fail(ErrorKind::invalid_state, "this tensor has no value.",
         Hint("Assign to it before using it."));
  return tensor.trace_->graph[tensor.id_];
}

Tensor tensor_of(const Operand& operand, DType dtype) {
  return operand.number ? full({}, *operand.number, dtype) : operand.tensor;
}

void require_dtype(std::string_view op, const Tensor& tensor, std::initializer_list<DType> dtypes) {
  if (std::ranges::find(dtypes, tensor.dtype()) != dtypes.end()) return;
  std::string wanted;
  for (const DType dtype : dtypes) {
    wanted += fmt::format("{}{}", wanted.empty() ? "" : " or ", to_string(dtype));
  }
  fail(ErrorKind::wrong_type, "{} needs {}, but got {}.", op, wanted, describe(tensor),
       Hint("Convert it with {}.", in_language("ls::cast", "ops.cast")));
}

Tensor floats_of(std::string_view op, const Operand& operand) {
  Tensor tensor = tensor_of(operand);
  require_dtype(op, tensor, {f32});
  return tensor;
}

}  // namespace graph
}  // namespace lockstep
