#include "onnx/writer.hpp"

#include <climits>

#include "core/fail.hpp"
#include "core/unreachable.hpp"

namespace lockstep::onnx {
namespace {

using ::onnx::AttributeProto;
using ::onnx::TensorProto;

/// The first with Gelu, and the version of the format that came with it.
constexpr int opset = 20;
constexpr int ir_version = 9;

TensorProto::DataType type_for(DType dtype) {
  switch (dtype) {
    case DType::f32: return TensorProto::FLOAT;
    case DType::i32: return TensorProto::INT32;
    case DType::u32: return TensorProto::UINT32;
    case DType::u8: return TensorProto::UINT8;
    case DType::boolean: return TensorProto::BOOL;
    case DType::i64: return TensorProto::INT64;
    case DType::bf16:
    case DType::bytes: break;
  }
  unreachable();
}

void set(AttributeProto& attribute, std::int64_t value) {
  attribute.set_type(AttributeProto::INT);
  attribute.set_i(value);
}

void set(AttributeProto& attribute, float value) {
  attribute.set_type(AttributeProto::FLOAT);
  attribute.set_f(value);
}

void set(AttributeProto& attribute, const std::string& text) {
  attribute.set_type(AttributeProto::STRING);
  attribute.set_s(text);
}

void set(AttributeProto& attribute, const Integers& values) {
  attribute.set_type(AttributeProto::INTS);
  attribute.mutable_ints()->Add(values.begin(), values.end());
}

}  // namespace

void fail_to_follow_batch() {
  fail("this depends on the batch size in a way that an ONNX model for any batch size cannot.",
       Hint("Use the batch size in shapes alone, or export as stablehlo, for one batch size."));
}

Writer::Writer(const Export& model) : model_(model) {
  file_.set_ir_version(ir_version);
  file_.add_opset_import()->set_version(opset);
  file_.set_producer_name("Lockstep");
  file_.mutable_graph()->set_name(model.name.empty() ? "model" : model.name);
  for (const auto& [key, value] : model.metadata) {
    ::onnx::StringStringEntryProto& entry = *file_.add_metadata_props();
    entry.set_key(key);
    entry.set_value(value);
  }
  for (std::size_t i = 0; i < model.inputs.size(); ++i) {
    declare(*file_.mutable_graph()->add_input(), model.inputs[i],
            model.graphs[0].parameters[i].dtype,
            [i](const Graph& graph) { return graph.parameters[i].shape.dims(); });
  }
}

std::string Writer::new_name() { return fmt::format("/{}", names_++); }

std::string Writer::op(const std::string& type, const std::vector<std::string>& operands,
                       const Attributes& attributes, int results) {
  ::onnx::NodeProto& node = *file_.mutable_graph()->add_node();
  node.set_op_type(type);
  node.set_name(type + new_name());
  for (const std::string& operand : operands) node.add_input(operand);
  for (const auto& [name, value] : attributes) {
    AttributeProto& attribute = *node.add_attribute();
    attribute.set_name(name);
    std::visit([&](const auto& each) { set(attribute, each); }, value);
  }
  for (int i = 0; i < results; ++i) node.add_output(new_name());
  return node.output(results - 1);
}

std::string Writer::constant(const Array& value) {
  TensorProto& tensor = *file_.mutable_graph()->add_initializer();
  tensor.set_name(new_name());
  tensor.set_data_type(type_for(value.dtype()));
  for (const std::int64_t size : value.shape()) tensor.add_dims(size);
  tensor.set_raw_data(value.memory().data(), value.memory().size());
  return tensor.name();
}

std::string Writer::constant(const Integers& values) {
  return constant(Array({std::ssize(values)}, values));
}

std::string Writer::cast(const std::string& value, DType dtype) {
  return op("Cast", {value}, {{"to", std::int64_t{type_for(dtype)}}});
}

Writer::Linear Writer::fit(const Reader& read) const {
  const auto [small, middle, large] = traced_batches;
  const Integers first = read(model_.graphs[0]);
  const Integers second = read(model_.graphs[1]);
  const Integers third = read(model_.graphs[2]);
  Linear line;
  for (std::size_t i = 0; i < first.size(); ++i) {
    const std::int64_t slope = (second[i] - first[i]) / (middle - small);
    const std::int64_t fixed = first[i] - slope * small;
    if (second[i] != fixed + slope * middle || third[i] != fixed + slope * large)
      fail_to_follow_batch();
    line.fixed.push_back(fixed);
    line.per_example.push_back(slope);
  }
  return line;
}

bool Writer::depends_on_batch(const Reader& read) const {
  const Integers first = read(model_.graphs[0]);
  return read(model_.graphs[1]) != first || read(model_.graphs[2]) != first;
}

std::string Writer::integers(const Reader& read) {
  const auto [fixed, per_example] = fit(read);
  if (!depends_on_batch(read)) return constant(fixed);
  if (batch_size_.empty())
    batch_size_ = op("Shape", {model_.inputs[0]}, {{"end", std::int64_t{1}}});
  return op("Add", {op("Mul", {batch_size_, constant(per_example)}), constant(fixed)});
}

std::string Writer::reshaped(const std::string& value, const Reader& read) {
  Integers dims = read(model_.graphs[0]);
  const Integers others = read(model_.graphs[1]);
  for (std::size_t i = 0; i < dims.size(); ++i) dims[i] = dims[i] == others[i] ? dims[i] : -1;
  return op("Reshape",
            {value, std::ranges::count(dims, -1) <= 1 ? constant(dims) : integers(read)});
}

void Writer::declare(::onnx::ValueInfoProto& value, const std::string& name, DType dtype,
                     const Reader& dims) const {
  value.set_name(name);
  auto& type = *value.mutable_type()->mutable_tensor_type();
  type.set_elem_type(type_for(dtype));
  ::onnx::TensorShapeProto& shape = *type.mutable_shape();
  const Integers first = dims(model_.graphs[0]);
  const Integers second = dims(model_.graphs[1]);
  for (std::size_t i = 0; i < first.size(); ++i) {
    auto& dim = *shape.add_dim();
    if (first[i] == second[i]) {
      dim.set_dim_value(first[i]);
    } else if (first[i] == traced_batches[0] && second[i] == traced_batches[1]) {
      dim.set_dim_param("batch");
    }
  }
}

std::string Writer::finish(const std::vector<std::string>& outputs) && {
  ::onnx::GraphProto& body = *file_.mutable_graph();
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    op("Identity", {outputs[i]});
    body.mutable_node(body.node_size() - 1)->set_output(0, model_.outputs[i]);
    const Id id = model_.graphs[0].outputs[i];
    declare(*body.add_output(), model_.outputs[i], model_.graphs[0][id].type.dtype, dims_of(id));
  }
  if (file_.ByteSizeLong() > INT_MAX)
    fail("the model is larger than the 2 GB that an ONNX file holds.");
  return file_.SerializeAsString();
}

}  // namespace lockstep::onnx
