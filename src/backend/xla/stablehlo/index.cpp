// The index family. Tables are reshaped to the four axes of `GatherSizes`, so one set of dimension
// numbers serves for all.
#include "backend/xla/stablehlo/writer.hpp"

namespace lockstep::backend::xla {
namespace {

using graph::GatherSizes;

/// `[batch, picks, 2]`: the entry of the batch, and the row of its table.
Value coordinates(Writer& out, const Value& indices, const GatherSizes& sizes) {
  const Shape column = {sizes.batch, sizes.picks, 1};
  const auto bound = [&](std::int64_t row) {
    return out.filled(column, Array::scalar(static_cast<std::int32_t>(row)));
  };
  const Value rows =
      out.like("clamp", {bound(0), out.reshape(indices, column), bound(sizes.length - 1)});
  const Value entries = out.op("iota", {}, column, "i32", "iota_dimension = 0 : i64");
  return out.op("concatenate", {entries, rows}, column.with(2, 2), "i32", "dimension = 2 : i64");
}

Shape with_rows(const GatherSizes& sizes, std::int64_t rows) {
  return {sizes.batch, sizes.outer, rows, sizes.inner};
}

Value write_gather(Writer& out, const graph::Node& node, const Value& table, const Value& indices) {
  const GatherSizes sizes(node.get<graph::attr::Gather>(), table.shape, indices.shape);
  const Value slices = out.op(
      "gather",
      {out.reshape(table, with_rows(sizes, sizes.length)), coordinates(out, indices, sizes)},
      with_rows(sizes, sizes.picks), table.element,
      "dimension_numbers = #stablehlo.gather<offset_dims = [1, 3], collapsed_slice_dims = [0, 2], "
      "start_index_map = [0, 2], index_vector_dim = 2>, slice_sizes = " +
          array_of({1, sizes.outer, 1, sizes.inner}));
  return out.reshape(slices, node.type.shape);
}

Value write_scatter(Writer& out, const graph::Node& node, const Value& slices,
                    const Value& indices) {
  const GatherSizes sizes(node.get<graph::attr::Gather>(), node.type.shape, indices.shape);
  const Value zeros = out.filled(with_rows(sizes, sizes.length), Array(f32, {}));
  const Value table = out.op(
      "scatter",
      {zeros, coordinates(out, indices, sizes), out.reshape(slices, with_rows(sizes, sizes.picks))},
      zeros.shape, "f32",
      "scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1, 3], "
      "inserted_window_dims = [0, 2], scatter_dims_to_operand_dims = [0, 2], index_vector_dim = 2>",
      {Writer::region("add", "f32")});
  return out.reshape(table, node.type.shape);
}

}  // namespace

Value write_index(Writer& out, const graph::Node& node, const std::vector<Value>& x) {
  switch (static_cast<graph::IndexOp>(node.op)) {
    case graph::IndexOp::gather: return write_gather(out, node, x[0], x[1]);
    case graph::IndexOp::scatter_add: return write_scatter(out, node, x[0], x[1]);
    case graph::IndexOp::top_k:
      return out.slice(out.descending_order(x[0]), Sizes(x[0].shape.rank(), 0), node.type.shape);
  }
  unreachable();
}

}  // namespace lockstep::backend::xla
