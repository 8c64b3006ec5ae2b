#include "recipes/flat_kernels.hpp"

#include "nn/layer_state.hpp"

namespace lockstep::recipes {
namespace {

/// The last of a model's maps with so many elements, as `[height, width, channels]`.
std::optional<Shape> map_of(const Model& model, std::int64_t elements) {
  std::optional<Shape> found;
  for_each_layer(model, [&](const std::string& /*path*/, const Layer& layer) {
    for (const auto& [name, type] : state_of(layer).outputs) {
      if (type.shape.rank() != 4) continue;
      // The small CNN pools by an op, which is no layer.
      const Shape pooled = {(type.shape[1] + 1) / 2, (type.shape[2] + 1) / 2, type.shape[3]};
      for (const Shape& map : {pooled, type.shape.row()}) {
        if (map.elements() == elements) found = map;
      }
    }
  });
  return found;
}

/// The share of an old cell that lies in a new one, along one axis.
struct Overlap {
  std::int64_t from;
  std::int64_t to;
  float share;
};

std::vector<Overlap> overlaps(std::int64_t before, std::int64_t after) {
  std::vector<Overlap> all;
  for (std::int64_t from = 0; from < before; ++from) {
    for (std::int64_t to = from * after / before; to * before < (from + 1) * after; ++to) {
      const std::int64_t length =
          std::min((from + 1) * after, (to + 1) * before) - std::max(from * after, to * before);
      all.push_back({from, to, static_cast<float>(length) / static_cast<float>(after)});
    }
  }
  return all;
}

}  // namespace

std::optional<Array> respread_kernel(const Array& kernel, const Model& from, const Shape& wanted,
                                     const Model& to) {
  if (wanted.rank() != 2 || kernel.shape().with(0, wanted[0]) != wanted) return std::nullopt;
  const std::optional<Shape> before = map_of(from, kernel.shape()[0]);
  const std::optional<Shape> after = map_of(to, wanted[0]);
  if (!before || !after || (*before)[2] != (*after)[2]) return std::nullopt;
  const std::int64_t cell = (*after)[2] * wanted[1];
  Array result(f32, wanted);
  const std::vector<Overlap> across = overlaps((*before)[1], (*after)[1]);
  for (const Overlap& y : overlaps((*before)[0], (*after)[0])) {
    for (const Overlap& x : across) {
      const std::span old = kernel.values().subspan((y.from * (*before)[1] + x.from) * cell, cell);
      const std::span own =
          result.mutable_values().subspan((y.to * (*after)[1] + x.to) * cell, cell);
      for (std::int64_t i = 0; i < cell; ++i) own[i] += y.share * x.share * old[i];
    }
  }
  return result;
}

}  // namespace lockstep::recipes
