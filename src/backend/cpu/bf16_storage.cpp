#include "backend/cpu/bf16_storage.hpp"

#include <map>

#include "backend/cpu/conv/conv.hpp"
#include "graph/passes/simplify.hpp"

namespace lockstep::backend::cpu {
namespace {

using graph::Family;

class Retyper {
 public:
  explicit Retyper(const Graph& graph)
      : graph_(graph), result_(graph::without_nodes(graph)), only_rounded_(graph.size(), false) {
    const std::vector<int> uses = graph::count_uses(graph);
    for (const Node& node : graph.nodes) {
      if (is_rounding(node) && uses[node.operands[0]] == 1) only_rounded_[node.operands[0]] = true;
    }
  }

  Graph run() && {
    std::vector<Id> new_ids(graph_.size());
    for (Id id = 0; id < graph_.size(); ++id) {
      Node node = graph_[id];
      for (Id& operand : node.operands) operand = new_ids[operand];
      new_ids[id] = add(id, std::move(node));
    }
    for (const Id id : graph::results_of(graph_)) new_ids[id] = as(f32, new_ids[id]);
    graph::renumber_results(result_, new_ids);
    return graph::remove_dead_nodes(result_);
  }

 private:
  static bool is_rounding(const Node& node) {
    return node.op == Op::convert && node.type.dtype == bf16;
  }

  [[nodiscard]] DType dtype_of(Id id) const { return result_[id].type.dtype; }

  /// A float value in one of the two dtypes. Any other value stays as it is.
  Id as(DType dtype, Id id) {
    if (!is_float(dtype_of(id)) || dtype_of(id) == dtype) return id;
    const auto [entry, is_new] = conversions_.try_emplace(id, result_.size());
    if (is_new)
      result_.add({Op::convert, {dtype, result_[id].type.shape}, {id}, {}, result_[id].origin});
    return entry->second;
  }

  void convert_operands(Node& node, DType dtype) {
    for (Id& operand : node.operands) operand = as(dtype, operand);
  }

  /// A GEMM rounds its right operand while it packs it, so a weight is read as it is stored.
  void convert_factors(Node& node) {
    convert_operands(node, bf16);
    const Node& right = result_[node.operands[1]];
    if (node.op != Op::conv_kernel_grad && is_rounding(right) &&
        dtype_of(right.operands[0]) == f32 &&
        result_[owner_of(result_, right.operands[0])].op == Op::parameter) {
      node.operands[1] = right.operands[0];
    }
  }

  Id add(Id id, Node node) {
    if (is_rounding(node)) return as(bf16, node.operands[0]);
    if (node.op == Op::convert && graph_[graph_[id].operands[0]].type.dtype == bf16) {
      return node.operands[0];
    }
    if (adapt(id, node) && only_rounded_[id]) node.type.dtype = bf16;
    return result_.add(std::move(node));
  }

  /// Gives a node the operands that its kernel takes, and says whether that can round its result.
  bool adapt(Id id, Node& node) {
    switch (graph::family_of(node.op)) {
      case Family::source:
      case Family::reduce: return false;
      case Family::elementwise:
      case Family::pool: return true;
      case Family::layout:
        if (!std::ranges::all_of(node.operands, [&](Id each) { return dtype_of(each) == bf16; })) {
          convert_operands(node, f32);
        }
        node.type.dtype = dtype_of(node.operands[0]);
        return false;
      case Family::matmul: convert_factors(node); return !node.get<attr::Matmul>().transposed[0];
      case Family::conv: return adapt_conv(id, node);
      case Family::index:
      case Family::collective: convert_operands(node, f32); return false;
    }
    unreachable();
  }

  bool adapt_conv(Id id, Node& node) {
    const Conv conv(graph_, id);
    const bool makes_images = node.op != Op::conv_kernel_grad;
    if (conv.window.groups == 1) {
      convert_factors(node);
      return makes_images;
    }
    // The depthwise kernels have one dtype for all their images, and take the taps as floats.
    const bool is_narrow =
        method_for(conv) == ConvMethod::depthwise && (only_rounded_[id] || !makes_images);
    node.operands[0] = as(is_narrow ? bf16 : f32, node.operands[0]);
    node.operands[1] = as(is_narrow && !makes_images ? bf16 : f32, node.operands[1]);
    return is_narrow && makes_images;
  }

  const Graph& graph_;
  Graph result_;
  /// By old node, whether nothing reads it but a rounding.
  std::vector<bool> only_rounded_;
  /// By new node, the same value in the other dtype.
  std::map<Id, Id> conversions_;
};

}  // namespace

Graph with_bf16_storage(const Graph& graph) { return Retyper(graph).run(); }

}  // namespace lockstep::backend::cpu
