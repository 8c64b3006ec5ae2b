#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/unreachable.hpp"
#include "graph/graph.hpp"
#include "lockstep/strategy.hpp"

namespace lockstep::backend::xla {

using Sizes = std::vector<std::int64_t>;

/// A value in the text: its name, and its type, in which `element` is MLIR's word for the dtype.
struct Value {
  [[nodiscard]] std::string type() const;

  std::string name;
  Shape shape;
  std::string_view element;
  /// If it was widened from bf16, the name of that. Ops that can take it are given it, since XLA
  /// recognises a convolution's gradient, for one, only with no conversion in between.
  std::string narrow{};
};

std::string_view element_of(DType dtype);

/// "1, 2, 3".
std::string listed(const Sizes& numbers);
/// "array<i64: 1, 2, 3>".
std::string array_of(const Sizes& numbers);

/// Writes the ops of one function.
class Writer {
 public:
  explicit Writer(MatrixPrecision precision) : precision_(precision) {}

  /// Later ops carry this op's name, its layer and the user's line into the compiler's messages.
  void locate(const graph::Node& node);

  /// A name without a dot is that of an op in the StableHLO dialect.
  Value op(std::string_view name, const std::vector<Value>& operands, const Shape& shape,
           std::string_view element, const std::string& attributes = {},
           const std::vector<std::string>& regions = {});
  /// An op whose result has the type of its last operand.
  Value like(std::string_view name, const std::vector<Value>& operands,
             const std::string& attributes = {});
  /// A region that applies an op to two scalars. "GE" is that comparison.
  [[nodiscard]] static std::string region(std::string_view name, std::string_view element);

  Value constant(const Array& value);
  Value filled(const Shape& shape, const Array& scalar);
  Value broadcast(const Value& x, const Shape& shape, const Sizes& axes);
  Value reshape(const Value& x, const Shape& shape);
  Value transpose(const Value& x, const Sizes& order);
  Value slice(const Value& x, const Sizes& starts, const Shape& shape);
  Value convert(const Value& x, std::string_view element);
  /// Writes an op that only moves or picks elements, in bf16 if that holds all its operands.
  Value narrowed(std::vector<Value> operands,
                 const std::function<Value(const std::vector<Value>&)>& write);
  Value compare(std::string_view direction, const Value& a, const Value& b);
  Value reduce(graph::Reduction reduction, const Value& x, const Sizes& axes);
  /// The positions that sort the last axis from the largest down, as the op `top_k` orders them.
  Value descending_order(const Value& x);

  /// A matrix product or a convolution, at the program's precision. Its result is `f32`.
  /// `is_rounded` says that it is wanted in bf16 alone.
  Value contraction(std::string_view name, Value a, Value b, const Shape& shape,
                    const std::string& attributes, bool is_rounded);

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  MatrixPrecision precision_;
  std::string text_;
  std::string location_ = "unknown";
  int values_ = 0;
};

/// A node of the family that each is named after.
Value write_elementwise(Writer& out, const graph::Node& node, const std::vector<Value>& x);
Value write_conv(Writer& out, const graph::Node& node, const std::vector<Value>& x);
Value write_index(Writer& out, const graph::Node& node, const std::vector<Value>& x);
Value write_pool(Writer& out, const graph::Node& node, const std::vector<Value>& x);

}  // namespace lockstep::backend::xla
