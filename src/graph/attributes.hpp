#pragma once

#include <array>
#include <string>
#include <variant>
#include <vector>

#include "graph/op.hpp"
#include "lockstep/array.hpp"
#include "lockstep/window.hpp"

namespace lockstep::graph {

/// The attributes of a convolution, a pooling or a gradient of one, with `same` padding worked out.
struct Window {
  Extent size = 0;
  Extent stride = 1;
  Extent dilation = 1;
  Padding padding = 0;
  std::int64_t groups = 1;
};

/// The attributes of the op that each is named after, unless its comment names others.
namespace attr {

struct None {};

struct Parameter {
  /// The position among the graph's parameters.
  int index;
};

struct Constant {
  Array value;
};

/// Of `iota`, `reverse` and `concatenate`.
struct Axis {
  int axis;
};

/// Of `shift_left`, `shift_right` and `rotate_left`.
struct Shift {
  int bits;
};

struct Broadcast {
  /// Axis `i` of the operand becomes axis `axes[i]`, with the same size. They ascend.
  std::vector<int> axes;
};

struct Transpose {
  /// Axis `i` of the result is axis `order[i]` of the operand.
  std::vector<int> order;
};

struct Slice {
  int axis;
  /// The first position that is kept. The result's shape gives the count.
  std::int64_t begin;
};

/// Of every op in the reduce family.
struct Reduce {
  /// The axes that disappear. They ascend, and there is at least one.
  std::vector<int> axes;
};

struct Matmul {
  /// For each operand, whether it is read with its last two axes swapped. Only simplification sets
  /// these, and that runs after all gradients have been taken.
  std::array<bool, 2> transposed{};
};

/// Of `gather` and `scatter_add`.
struct Gather {
  /// The table's axis that the indices count along.
  int axis;
  /// The leading axes that the table and the indices share. They come before `axis`.
  int batch_axes;
};

struct AllReduce {
  Reduction reduction;
};

}  // namespace attr

/// A gather's table as `[batch, outer, length, inner]`. Its indices are then `[batch, picks]`, and
/// its result is `[batch, outer, picks, inner]`.
struct GatherSizes {
  GatherSizes(const attr::Gather& gather, const Shape& table, const Shape& indices);

  std::int64_t batch = 1;
  std::int64_t outer = 1;
  std::int64_t length;
  std::int64_t inner = 1;
  std::int64_t picks;
};

/// What an op needs besides its operands and its result's type.
using Attributes = std::variant<attr::None, attr::Parameter, attr::Constant, attr::Axis,
                                attr::Shift, attr::Broadcast, attr::Transpose, attr::Slice,
                                attr::Reduce, attr::Matmul, attr::Gather, attr::AllReduce, Window>;

}  // namespace lockstep::graph
