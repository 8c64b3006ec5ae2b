#pragma once

#include <map>

#include "onnx/writer.hpp"

namespace lockstep::onnx {

/// ONNX's convolutions want a batch of images as [batch, channels, height, width]. A value stays so
/// until an op needs it back, and a network then has one transpose, at its input.
enum class Layout : std::uint8_t { ours, channels_first };

/// Where one of our axes lies in a layout.
std::int64_t axis_in(Layout layout, int axis);
Integers axes_in(Layout layout, const std::vector<int>& axes);

struct Value {
  std::string name;
  Layout layout = Layout::ours;
};

/// Gives a graph's values their names in an ONNX graph. What depends on the weights alone is worked
/// out here, and a broadcast is written only in the form that a user asks for.
class Values {
 public:
  Values(const Graph& graph, Writer& out);

  /// Whether it needs no call of `define`.
  [[nodiscard]] bool is_implicit(Id id) const {
    return is_constant(id) || graph[id].op == Op::broadcast;
  }
  [[nodiscard]] bool is_constant(Id id) const { return is_constant_[id]; }
  /// Of one that is constant.
  [[nodiscard]] Array array(Id id) const;

  void define(Id id, const Value& value);
  /// The layout in which these need the fewest transposes.
  [[nodiscard]] Layout layout_of(const std::vector<Id>& ids) const;
  /// With all its elements.
  std::string whole(Id id, Layout layout = Layout::ours);
  /// For an op that broadcasts by itself.
  std::string compact(Id id, Layout layout);
  /// With its axes in another order.
  std::string transposed(Id id, const std::vector<int>& order);

  const Graph& graph;
  Writer& out;

 private:
  std::string make_whole(Id id, Layout layout);

  std::vector<bool> is_constant_;
  std::vector<Layout> layouts_;
  std::map<std::pair<Id, Layout>, std::string> names_;
};

Array transposed(const Array& value, const std::vector<int>& order);

// The translations of nodes whose operands are defined.

Value write_elementwise(Values& values, Id id);
Value write_layout(Values& values, Id id);
Value write_reduce(Values& values, Id id);
Value write_index(Values& values, Id id);
Value write_window(Values& values, Id id);

/// Several nodes that become one op, which gives the value of the last of them.
struct Fusion {
  /// What must be defined first.
  std::vector<Id> inputs;
  std::function<Value()> write;
};

/// A convolution, and the scales and shifts for each channel that follow it, such as a BatchNorm's.
std::optional<Fusion> find_folded_conv(Values& values, const std::vector<int>& uses, Id id);

/// For an op that only a gradient has.
[[noreturn]] void fail_as_gradient(Op op);

}  // namespace lockstep::onnx
