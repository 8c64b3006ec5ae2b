// Finds out whether a stage treats each image on its own.
#include "backend/cpu/bands/bands.hpp"
#include "backend/cpu/conv/conv.hpp"

namespace lockstep::backend::cpu {
namespace {

/// A stage on one pixel of each image, such as a gate for each channel, is too cheap to matter up
/// to this many elements. It goes along with any band.
constexpr std::int64_t slight = 64 << 10;

std::int64_t least_band(std::int64_t pixels, std::int64_t elements, std::int64_t wanted) {
  return pixels == 1 && elements <= slight ? 1 : ceil_div(wanted, pixels);
}

/// Whether each step along the first axis stays inside its own share of a value.
bool walks_own_images(const Layout& layout, const std::vector<std::int64_t>& dims,
                      std::int64_t elements) {
  std::int64_t lowest = layout.offset;
  std::int64_t highest = layout.offset;
  for (std::size_t axis = 1; axis < dims.size(); ++axis) {
    (layout.strides[axis] < 0 ? lowest : highest) += (dims[axis] - 1) * layout.strides[axis];
  }
  return layout.strides[0] * dims[0] == elements && lowest >= 0 && highest < layout.strides[0];
}

std::optional<Cutting> loop_cutting(const Graph& graph, const Loop& loop, const BandSizes& sizes) {
  const Shape shape(loop.dims);
  if (shape.rank() < 2) return std::nullopt;
  const std::int64_t pixels = shape.elements() / shape[0] / shape[-1];
  Cutting cutting{shape[0], least_band(pixels, shape.elements(), sizes.pixels), {}};
  for (const Loop::Load& load : loop.loads) {
    if (load.layout.strides[0] == 0) continue;
    if (load.value < 0 ||
        !walks_own_images(load.layout, loop.dims, graph[load.value].type.shape.elements())) {
      return std::nullopt;
    }
    add_all(cutting.cut, {load.value});
  }
  for (const Loop::Load& load : loop.loads) {
    if (load.layout.strides[0] == 0 && cutting.is_cut(load.value)) return std::nullopt;
  }
  for (const Loop::Store& store : loop.stores) cutting.cut.push_back(store.value);
  for (const Loop::Reduction& reduction : loop.reductions) {
    const Loop::Accumulator& accumulator = loop.accumulators[reduction.accumulator];
    if (accumulator.layout.strides[0] != 0) {
      cutting.cut.push_back(reduction.value);
    } else if (accumulator.total != simd::Total::sum || accumulator.dtype != f32) {
      return std::nullopt;
    }
  }
  return cutting;
}

std::optional<Cutting> conv_cutting(const Conv& conv, const BandSizes& sizes) {
  const ConvMethod method = method_for(conv);
  const std::vector<Id>& operands = conv.graph[conv.id].operands;
  const Id first = owner_of(conv.graph, operands[0]);
  const Id second = owner_of(conv.graph, operands[1]);
  // A oneDNN primitive holds its addresses, so threads would have to take turns on it.
  if (method == ConvMethod::onednn || first == second) return std::nullopt;
  const std::int64_t images = conv.input[0];
  // Winograd's products have a row for each tile, not each pixel, and transform the kernel anew.
  const std::int64_t wanted = sizes.pixels * (method == ConvMethod::winograd ? 6 : 1);
  return Cutting{images,
                 least_band(conv.output_pixels() / images,
                            std::max(conv.kernel.elements(), conv.output.elements()), wanted),
                 {first, conv.op == Op::conv_kernel_grad ? second : conv.id}};
}

}  // namespace

std::optional<Cutting> cutting_of(const Stages& stages, int stage, const BandSizes& sizes) {
  const Graph& graph = stages.graph;
  if (stages[stage].is_loop) return loop_cutting(graph, stages.loop(stage), sizes);
  const Id id = stages[stage].nodes[0];
  const graph::Family family = graph::family_of(graph[id].op);
  if (family == graph::Family::conv) return conv_cutting(Conv(graph, id), sizes);
  if (family != graph::Family::pool) return std::nullopt;
  Cutting cutting{graph[id].type.shape[0], 1, {id}};
  for (const Id operand : graph[id].operands) add_all(cutting.cut, {owner_of(graph, operand)});
  return cutting;
}

}  // namespace lockstep::backend::cpu
