// Finds out whether a stage treats each image on its own.
#include "backend/cpu/bands/bands.hpp"
#include "backend/cpu/conv/conv.hpp"
#include "backend/cpu/gemm/matmul.hpp"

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

std::optional<BandAccess> loop_access(const Graph& graph, const Loop& loop,
                                      const BandSizes& sizes) {
  const Shape shape(loop.dims);
  if (shape.rank() < 2) return std::nullopt;
  const std::int64_t pixels = shape.elements() / shape[0] / shape[-1];
  // What a loop has of each token or head, such as a softmax's sums, is as cheap as a gate.
  BandAccess access{shape[0],
                    least_band(shape.rank() < 4 && shape.elements() <= slight ? 1 : pixels,
                               shape.elements(), sizes.pixels),
                    {}};
  for (const Loop::Load& load : loop.loads) {
    if (load.layout.strides[0] == 0) continue;
    if (load.value < 0 ||
        !walks_own_images(load.layout, loop.dims, graph[load.value].type.shape.elements())) {
      return std::nullopt;
    }
    add_all(access.banded, {load.value});
  }
  for (const Loop::Load& load : loop.loads) {
    if (load.layout.strides[0] == 0 && access.is_banded(load.value)) return std::nullopt;
  }
  for (const Loop::Store& store : loop.stores) access.banded.push_back(store.value);
  for (const Loop::Reduction& reduction : loop.reductions) {
    const Loop::Accumulator& accumulator = loop.accumulators[reduction.accumulator];
    if (accumulator.layout.strides[0] != 0) {
      access.banded.push_back(reduction.value);
    } else if (graph.is_exact() || accumulator.total != simd::Total::sum ||
               accumulator.dtype != f32) {
      return std::nullopt;
    }
  }
  return access;
}

/// For a product that sums shards. Its bands are the smallest that divide a shard and are worth it.
BandAccess in_fixed_bands(const Graph& graph, BandAccess access) {
  const std::int64_t shard = access.images / graph.shards.per_replica;
  access.fixed_band = std::min(access.least_band, shard);
  while (shard % access.fixed_band != 0) ++access.fixed_band;
  return access;
}

std::optional<BandAccess> conv_access(const Conv& conv, const BandSizes& sizes) {
  const Graph& graph = conv.graph;
  const Node& node = graph[conv.id];
  const std::int64_t images = conv.input[0];
  // A shard's shape is the same on any number of replicas.
  const Conv unit = node.sums_shards ? conv.for_images(images / graph.shards.per_replica) : conv;
  const ConvMethod method = method_for(unit);
  const Id first = owner_of(graph, node.operands[0]);
  const Id second = owner_of(graph, node.operands[1]);
  const bool sums = conv.op == Op::conv_kernel_grad;
  // Winograd's products have a row for each tile, not each pixel, and transform the kernel anew.
  const std::int64_t wanted = sizes.pixels * (method == ConvMethod::winograd ? 6 : 1);
  BandAccess access{images,
                    least_band(conv.output_pixels() / images,
                               std::max(conv.kernel.elements(), conv.output.elements()), wanted),
                    {first, sums ? second : conv.id}};
  if (node.sums_shards) return in_fixed_bands(graph, access);
  if (first == second || (sums && graph.is_exact())) return std::nullopt;
  if (method != ConvMethod::onednn) return access;
  // oneDNN's kernels copy their weights anew for each band, and choose their blocks by its size.
  access.fixed_band = 1;
  return graph.is_exact() ? std::optional(access) : std::nullopt;
}

/// For a node that has the same images as all its operands.
BandAccess image_by_image(const Graph& graph, Id id) {
  BandAccess access{graph[id].type.shape[0], 1, {id}};
  for (const Id operand : graph[id].operands) add_all(access.banded, {owner_of(graph, operand)});
  return access;
}

/// A dense layer on sequences multiplies all their tokens as the rows of one matrix. The value that
/// was reshaped into it says how many sequences there are.
std::optional<BandAccess> matmul_access(const Graph& graph, Id id, const BandSizes& sizes) {
  const Node& node = graph[id];
  if (node.type.shape.rank() > 2) return image_by_image(graph, id);
  const Id a = owner_of(graph, node.operands[0]);
  const Id b = owner_of(graph, node.operands[1]);
  const Matmul matmul = matmul_of(graph, id);
  const Shape& sequences = graph[a].type.shape;
  const std::int64_t rows = graph[node.operands[0]].type.shape[0];
  if (node.sums_shards) {
    const std::int64_t examples = graph.shards.per_replica * graph.shards.rows;
    const std::int64_t images = rows % examples == 0 ? examples : graph.shards.per_replica;
    return in_fixed_bands(graph, {images, ceil_div(sizes.pixels, rows / images), {a, b}});
  }
  if (sequences.rank() < 3 || rows % sequences[0] != 0 || a == b ||
      (matmul.a_transposed && (matmul.b_transposed || graph.is_exact()))) {
    return std::nullopt;
  }
  return BandAccess{
      sequences[0], ceil_div(sizes.pixels, rows / sequences[0]), {a, matmul.a_transposed ? b : id}};
}

}  // namespace

std::optional<BandAccess> access_of(const Stages& stages, int stage, const BandSizes& sizes) {
  const Graph& graph = stages.graph;
  if (stages[stage].is_loop) return loop_access(graph, stages.loop(stage), sizes);
  const Id id = stages[stage].nodes[0];
  switch (graph::family_of(graph[id].op)) {
    case graph::Family::conv: return conv_access(stages.conv(stage), sizes);
    case graph::Family::matmul:
      return stages.needs_onednn(id) ? std::nullopt : matmul_access(graph, id, sizes);
    case graph::Family::pool: return image_by_image(graph, id);
    case graph::Family::layout:
      if (graph[id].get<attr::Axis>().axis == 0) return std::nullopt;
      return image_by_image(graph, id);
    case graph::Family::index:
    case graph::Family::collective:
    case graph::Family::source:
    case graph::Family::elementwise:
    case graph::Family::reduce: return std::nullopt;
  }
  unreachable();
}

}  // namespace lockstep::backend::cpu
