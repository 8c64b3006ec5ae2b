#include <algorithm>
#include <unordered_map>

#include "backend/cpu/loop/loop.hpp"

namespace lockstep::backend::cpu {
namespace {

/// Turns the layout of a view's operand into that of the view.
Layout through_view(const Node& view, Layout layout) {
  using graph::LayoutOp;
  std::vector<std::int64_t> strides(view.type.shape.rank(), 0);
  switch (static_cast<LayoutOp>(view.op)) {
    case LayoutOp::slice: {
      const auto [axis, begin] = view.get<attr::Slice>();
      layout.offset += begin * layout.strides[axis];
      return layout;
    }
    case LayoutOp::reverse: {
      const int axis = view.get<attr::Axis>().axis;
      layout.offset += (view.type.shape[axis] - 1) * layout.strides[axis];
      layout.strides[axis] *= -1;
      return layout;
    }
    case LayoutOp::broadcast: {
      const std::vector<int>& axes = view.get<attr::Broadcast>().axes;
      for (std::size_t i = 0; i < axes.size(); ++i) strides[axes[i]] = layout.strides[i];
      return {layout.offset, std::move(strides)};
    }
    case LayoutOp::transpose: {
      const std::vector<int>& order = view.get<attr::Transpose>().order;
      for (std::size_t i = 0; i < order.size(); ++i) strides[i] = layout.strides[order[i]];
      return {layout.offset, std::move(strides)};
    }
    // These are no views.
    case LayoutOp::reshape:
    case LayoutOp::concatenate: break;
  }
  unreachable();
}

/// The first total that a reduction keeps. A deviation keeps that of the squares too.
simd::Total total_for(graph::ReduceOp op) {
  switch (op) {
    case graph::ReduceOp::reduce_sum:
    case graph::ReduceOp::reduce_deviation: return simd::Total::sum;
    case graph::ReduceOp::reduce_max: return simd::Total::max;
    case graph::ReduceOp::reduce_min: return simd::Total::min;
  }
  unreachable();
}

/// A loop computes on bf16 as floats, and rounds each result that has that dtype.
DType lane_dtype(const Node& node) { return node.type.dtype == bf16 ? f32 : node.type.dtype; }

class LoopBuilder {
 public:
  LoopBuilder(const Graph& graph, const Schedule& schedule, int stage)
      : graph_(graph), schedule_(schedule), stage_(stage) {}

  Loop build() && {
    for (const Id id : schedule_.stages[stage_].nodes) {
      const Node& node = graph_[id];
      if (graph::family_of(node.op) == graph::Family::reduce) {
        reduce(id);
        continue;
      }
      Slot slot = compute(id);
      if (schedule_.stored[id]) {
        // A store's slot may be the destination itself, so something must write to it.
        if (graph::family_of(node.op) != graph::Family::elementwise) {
          slot = instruct(simd::find_map(Op::convert, u32, u32), {slot, slot, slot}, 0);
        }
        loop_.stores.push_back({slot, id, node.type.dtype});
      }
      computed_[id] = slot;
    }
    pair_instructions();
    loop_.dims = schedule_.stages[stage_].shape.dims();
    loop_.is_exact = graph_.is_exact();
    return std::move(loop_);
  }

 private:
  [[nodiscard]] bool is_in_memory(Id id) const {
    const Op op = graph_[id].op;
    return op == Op::parameter || op == Op::constant || op == Op::reshape ||
           schedule_.stage_of[id] >= 0;
  }

  Slot slot_of(Id id) {
    if (const auto known = slots_.find(id); known != slots_.end()) return known->second;
    const auto listed = computed_.find(id);
    if (listed == computed_.end() && is_in_memory(id)) return slots_[id] = load(in_memory(id));
    Slot slot = listed != computed_.end() ? listed->second : compute(id);
    if (graph_[id].type.dtype == bf16 && !is_view(graph_[id].op)) {
      slot = instruct(simd::find_round_to_bf16(), {slot, slot, slot}, 0);
    }
    return slots_[id] = slot;
  }

  Slot compute(Id id) {
    const Node& node = graph_[id];
    if (node.op == Op::iota || is_view(node.op)) return load(by_strides(id));
    std::array<Slot, 3> operands{};
    operands.fill(slot_of(node.operands[0]));
    for (std::size_t i = 1; i < node.operands.size(); ++i) operands[i] = slot_of(node.operands[i]);
    const DType from = lane_dtype(graph_[node.operands.back()]);
    if (node.op == Op::convert && node.type.dtype == bf16 && from == f32) return operands[0];
    const auto* shift = std::get_if<attr::Shift>(&node.attributes);
    const Slot result = instruct(simd::find_map(node.op, from, lane_dtype(node)), operands,
                                 shift != nullptr ? shift->bits : 0);
    if (lane_dtype(node) == f32 && node.operands.size() == 2)
      loop_.instructions.back().op = node.op;
    return result;
  }

  Slot instruct(simd::Map map, const std::array<Slot, 3>& operands, int immediate) {
    loop_.instructions.push_back({map, loop_.slots, operands, immediate});
    return loop_.slots++;
  }

  [[nodiscard]] Loop::Load in_memory(Id id) const {
    const Type& type = graph_[id].type;
    return {-1, owner_of(graph_, id), type.dtype, {0, row_major_strides(type.shape)}};
  }

  [[nodiscard]] Loop::Load by_strides(Id id) const {
    const Node& node = graph_[id];
    if (node.op == Op::iota) {
      Layout layout{0, std::vector<std::int64_t>(node.type.shape.rank(), 0)};
      layout.strides[node.get<attr::Axis>().axis] = 1;
      return {-1, -1, i32, layout};
    }
    const Id operand = node.operands[0];
    Loop::Load source = is_in_memory(operand) ? in_memory(operand) : by_strides(operand);
    source.layout = through_view(node, std::move(source.layout));
    return source;
  }

  Slot load(Loop::Load wanted) {
    for (const Loop::Load& known : loop_.loads) {
      if (known.value == wanted.value && known.layout == wanted.layout) return known.slot;
    }
    wanted.slot = loop_.slots++;
    return loop_.loads.emplace_back(std::move(wanted)).slot;
  }

  void reduce(Id id) {
    const Node& node = graph_[id];
    const Slot slot = slot_of(node.operands[0]);
    Layout layout{0, row_major_strides(node.type.shape)};
    for (const int axis : node.get<attr::Reduce>().axes) {
      layout.strides.insert(layout.strides.begin() + axis, 0);
    }
    const auto accumulator = [&](simd::Total total) {
      auto& all = loop_.accumulators;
      for (int i = 0; i < std::ssize(all); ++i) {
        if (all[i].slot == slot && all[i].total == total && all[i].layout == layout) return i;
      }
      all.push_back({slot, total, node.type.dtype, layout, node.type.shape.elements()});
      return static_cast<int>(all.size()) - 1;
    };
    const simd::Total total = total_for(static_cast<graph::ReduceOp>(node.op));
    loop_.reductions.push_back(
        {id, accumulator(total),
         node.op == Op::reduce_deviation ? accumulator(simd::Total::squares) : -1});
  }

  /// Joins an op with the one before it where nothing else needs what lies between them.
  void pair_instructions() {
    std::vector<int> uses(loop_.slots, 0);
    std::vector<Loop::Instruction*> makers(loop_.slots, nullptr);
    for (const auto& store : loop_.stores) ++uses[store.slot];
    for (const auto& accumulator : loop_.accumulators) ++uses[accumulator.slot];
    for (auto& each : loop_.instructions) {
      makers[each.result] = &each;
      for (int i = 0; i < (each.op ? 2 : 3); ++i) ++uses[each.operands[i]];
    }
    for (auto& outer : loop_.instructions) {
      for (int side = 0; side < 2 && outer.op; ++side) {
        Loop::Instruction* inner = makers[outer.operands[side]];
        if (inner == nullptr || !inner->op || uses[inner->result] > 1) continue;
        const simd::Map pair = simd::find_pair(*inner->op, *outer.op, side == 0);
        if (pair == nullptr) continue;
        outer = {pair,
                 outer.result,
                 {inner->operands[0], inner->operands[1], outer.operands[1 - side]},
                 0};
        inner->map = nullptr;
      }
    }
    std::erase_if(loop_.instructions, [](const auto& each) { return each.map == nullptr; });
  }

  const Graph& graph_;
  const Schedule& schedule_;
  int stage_;
  /// The stage's own nodes, before any rounding to bf16, which a store does by itself.
  std::unordered_map<Id, Slot> computed_;
  /// Values as their users read them.
  std::unordered_map<Id, Slot> slots_;
  Loop loop_;
};

}  // namespace

Loop build_loop(const Graph& graph, const Schedule& schedule, int stage) {
  return LoopBuilder(graph, schedule, stage).build();
}

Loop with_axes_merged(Loop loop) {
  std::vector<std::vector<std::int64_t>*> strides;
  strides.reserve(loop.loads.size() + loop.accumulators.size());
  for (auto& load : loop.loads) strides.push_back(&load.layout.strides);
  for (auto& accumulator : loop.accumulators) strides.push_back(&accumulator.layout.strides);
  std::vector<std::int64_t>& dims = loop.dims;
  const auto erase = [&](int axis) {
    dims.erase(dims.begin() + axis);
    for (auto* each : strides) each->erase(each->begin() + axis);
  };
  // A sum along the last axis is taken in lanes, and one along any other term by term. So its bits
  // depend on which axis is the last, and on that one's length.
  const auto pins_last_axis = [&](const Loop::Accumulator& each) {
    return loop.is_exact && !dims.empty() && (dims.back() == 1 || each.layout.strides.back() == 0);
  };
  const int pinned = std::ranges::any_of(loop.accumulators, pins_last_axis) ? 1 : 0;
  for (int axis = static_cast<int>(dims.size()) - 1 - pinned; axis >= 0; --axis) {
    if (dims[axis] == 1) {
      erase(axis);
    } else if (axis + 1 < std::ssize(dims) - pinned &&
               std::ranges::all_of(strides, [&](const auto* each) {
                 return (*each)[axis] == (*each)[axis + 1] * dims[axis + 1];
               })) {
      dims[axis + 1] *= dims[axis];
      erase(axis);
    }
  }
  while (dims.size() < 2) {
    dims.insert(dims.begin(), 1);
    for (auto* each : strides) each->insert(each->begin(), 0);
  }
  return loop;
}

Loop for_band(Loop loop, std::int64_t images) {
  for (Loop::Reduction& reduction : loop.reductions) {
    reduction.is_partial = loop.accumulators[reduction.accumulator].layout.strides[0] == 0;
  }
  for (Loop::Accumulator& accumulator : loop.accumulators) {
    if (accumulator.layout.strides[0] != 0)
      accumulator.count = accumulator.count / loop.dims[0] * images;
  }
  loop.dims[0] = images;
  return loop;
}

}  // namespace lockstep::backend::cpu
