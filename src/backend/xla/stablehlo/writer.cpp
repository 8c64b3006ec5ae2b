#include "backend/xla/stablehlo/writer.hpp"

#include <algorithm>
#include <functional>
#include <limits>

#include "core/call_site.hpp"
#include "core/fail.hpp"

namespace lockstep::backend::xla {
namespace {

using graph::Reduction;

template <class T, class Show>
std::string joined(const std::vector<T>& items, Show show) {
  std::string text;
  for (const T& item : items) text.append(text.empty() ? "" : ", ").append(std::invoke(show, item));
  return text;
}

std::string escaped(std::string_view text) {
  std::string result;
  for (const unsigned char c : text) {
    const bool is_plain = c >= ' ' && c < 127 && c != '"' && c != '\\';
    result += is_plain ? std::string(1, static_cast<char>(c)) : fmt::format("\\{:02X}", c);
  }
  return result;
}

/// The bytes themselves, so that no float is rounded on its way through decimal.
std::string literal(const Array& value) {
  std::string text = "\"0x";
  text.reserve(2 * value.memory().size() + 4);
  for (const std::byte byte : value.memory()) {
    text += "0123456789ABCDEF"[std::to_integer<int>(byte) / 16];
    text += "0123456789ABCDEF"[std::to_integer<int>(byte) % 16];
  }
  return text + '"';
}

/// The op that joins two values, and the value that it leaves as it is.
std::pair<const char*, Array> monoid_of(Reduction reduction, bool of_floats) {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  switch (reduction) {
    case Reduction::sum: return {"add", Array(of_floats ? f32 : i32, {})};
    case Reduction::max:
      return {"maximum", of_floats ? Array::scalar(-infinity) : Array::scalar(INT32_MIN)};
    case Reduction::min:
      return {"minimum", of_floats ? Array::scalar(infinity) : Array::scalar(INT32_MAX)};
  }
  unreachable();
}

}  // namespace

std::string Value::type() const {
  std::string text = "tensor<";
  for (const std::int64_t size : shape) text += fmt::format("{}x", size);
  return text.append(element) + '>';
}

std::string_view element_of(DType dtype) {
  switch (dtype) {
    case u32: return "ui32";
    case u8: return "ui8";
    case boolean: return "i1";
    case f32: return "f32";
    case bf16: return "bf16";
    case i32: return "i32";
    // These never leave the host.
    case i64:
    case bytes: break;
  }
  unreachable();
}

std::string listed(const Sizes& numbers) {
  return joined(numbers, [](std::int64_t number) { return std::to_string(number); });
}

std::string array_of(const Sizes& numbers) {
  return numbers.empty() ? "array<i64>" : "array<i64: " + listed(numbers) + ">";
}

void Writer::locate(const graph::Node& node) {
  const graph::Origin& origin = node.origin;
  const bool in_layer = origin.layer && !origin.layer->empty();
  location_ = fmt::format("\"{}{}{}\"", in_layer ? escaped(*origin.layer) + "/" : "",
                          origin.backward ? "gradient/" : "", graph::name_of(node.op));
  if (origin.where.line() == 0) return;
  location_ += fmt::format("(\"{}\":{}:{})", escaped(origin.where.file_name()), origin.where.line(),
                           origin.where.column());
}

Value Writer::op(std::string_view name, const std::vector<Value>& operands, const Shape& shape,
                 std::string_view element, const std::string& attributes,
                 const std::vector<std::string>& regions) {
  Value result{fmt::format("%{}", values_++), shape, element};
  const char* dialect = name.find('.') == std::string_view::npos ? "stablehlo." : "";
  text_ += fmt::format("    {} = \"{}{}\"({})", result.name, dialect, name,
                       joined(operands, &Value::name));
  if (!regions.empty()) text_ += " (" + joined(regions, std::identity()) + ")";
  if (!attributes.empty()) text_.append(" {").append(attributes).append("}");
  text_ += fmt::format(" : ({}) -> {} loc({})\n", joined(operands, &Value::type), result.type(),
                       location_);
  return result;
}

Value Writer::like(std::string_view name, const std::vector<Value>& operands,
                   const std::string& attributes) {
  return op(name, operands, operands.back().shape, operands.back().element, attributes);
}

std::string Writer::region(std::string_view name, std::string_view element) {
  const bool compares = name == "GE";
  return fmt::format(
      "{{ ^bb0(%a: tensor<{0}>, %b: tensor<{0}>): "
      "%c = \"stablehlo.{1}\"(%a, %b) {2}: (tensor<{0}>, tensor<{0}>) -> tensor<{3}> "
      "\"stablehlo.return\"(%c) : (tensor<{3}>) -> () }}",
      element, compares ? "compare" : name,
      compares ? "{comparison_direction = #stablehlo<comparison_direction GE>} " : "",
      compares ? "i1" : element);
}

Value Writer::constant(const Array& value) {
  // Versions of MLIR differ in how they pack single bits.
  if (value.dtype() == boolean) {
    return compare("NE", constant(value.cast(i32)), filled(value.shape(), Array::scalar(0)));
  }
  const Value typed{"", value.shape(), element_of(value.dtype())};
  return op("constant", {}, typed.shape, typed.element,
            "value = dense<" + literal(value) + "> : " + typed.type());
}

Value Writer::filled(const Shape& shape, const Array& scalar) {
  return broadcast(constant(scalar), shape, {});
}

Value Writer::broadcast(const Value& x, const Shape& shape, const Sizes& axes) {
  if (x.shape == shape) return x;
  return op("broadcast_in_dim", {x}, shape, x.element, "broadcast_dimensions = " + array_of(axes));
}

Value Writer::reshape(const Value& x, const Shape& shape) {
  return x.shape == shape ? x : op("reshape", {x}, shape, x.element);
}

Value Writer::transpose(const Value& x, const Sizes& order) {
  Sizes dims;
  for (const std::int64_t axis : order) dims.push_back(x.shape.dims()[axis]);
  return op("transpose", {x}, dims, x.element, "permutation = " + array_of(order));
}

Value Writer::slice(const Value& x, const Sizes& starts, const Shape& shape) {
  if (x.shape == shape) return x;
  Sizes ends = starts;
  for (int axis = 0; axis < shape.rank(); ++axis) ends[axis] += shape[axis];
  return op("slice", {x}, shape, x.element,
            fmt::format("start_indices = {}, limit_indices = {}, strides = {}", array_of(starts),
                        array_of(ends), array_of(Sizes(starts.size(), 1))));
}

Value Writer::convert(const Value& x, std::string_view element) {
  if (x.element == element) return x;
  if (element == "bf16" && !x.narrow.empty()) return {x.narrow, x.shape, "bf16"};
  Value result = op("convert", {x}, x.shape, element);
  if (x.element == "bf16" && element == "f32") result.narrow = x.name;
  return result;
}

Value Writer::narrowed(std::vector<Value> operands,
                       const std::function<Value(const std::vector<Value>&)>& write) {
  if (std::ranges::any_of(operands, [](const Value& x) { return x.narrow.empty(); }))
    return write(operands);
  for (Value& x : operands) x = convert(x, "bf16");
  return convert(write(operands), "f32");
}

Value Writer::compare(std::string_view direction, const Value& a, const Value& b) {
  return op("compare", {a, b}, a.shape, "i1",
            fmt::format("comparison_direction = #stablehlo<comparison_direction {}>", direction));
}

Value Writer::reduce(Reduction reduction, const Value& x, const Sizes& axes) {
  Sizes kept;
  for (int axis = 0; axis < x.shape.rank(); ++axis) {
    if (std::ranges::find(axes, axis) == axes.end()) kept.push_back(x.shape[axis]);
  }
  const auto [combine, identity] = monoid_of(reduction, x.element != "i32");
  return op("reduce", {x, convert(constant(identity), x.element)}, kept, x.element,
            "dimensions = " + array_of(axes), {region(combine, x.element)});
}

Value Writer::descending_order(const Value& x) {
  const std::string axis = fmt::format("dimension = {} : i64", x.shape.rank() - 1);
  const Value positions = op("iota", {}, x.shape, "i32", "iota_" + axis);
  const auto comparison = [&](std::string_view direction, std::string_view operands) {
    return fmt::format(
        "\"stablehlo.compare\"({0}) {{comparison_direction = #stablehlo<comparison_direction "
        "{1}>}} "
        ": (tensor<{2}>, tensor<{2}>) -> tensor<i1>",
        operands, direction, x.element);
  };
  // a comes first if b is a number, and a is not at most b.
  const std::string is_above = fmt::format(
      "{{ ^bb0(%a: tensor<{0}>, %b: tensor<{0}>, %i: tensor<i32>, %j: tensor<i32>): "
      "%c = {1} %d = {2} %e = \"stablehlo.not\"(%d) : (tensor<i1>) -> tensor<i1> "
      "%f = \"stablehlo.and\"(%c, %e) : (tensor<i1>, tensor<i1>) -> tensor<i1> "
      "\"stablehlo.return\"(%f) : (tensor<i1>) -> () }}",
      x.element, comparison("EQ", "%b, %b"), comparison("LE", "%a, %b"));
  const int number = values_++;
  text_ += fmt::format(
      "    %{0}:2 = \"stablehlo.sort\"({1}, {2}) ({3}) {{{4}, is_stable = true}} "
      ": ({5}, {6}) -> ({5}, {6}) loc({7})\n",
      number, x.name, positions.name, is_above, axis, x.type(), positions.type(), location_);
  return {fmt::format("%{}#1", number), x.shape, "i32"};
}

Value Writer::contraction(std::string_view name, Value a, Value b, const Shape& shape,
                          const std::string& attributes, bool is_rounded) {
  if (precision_ == MatrixPrecision::f32) {
    // Left to themselves, a TPU multiplies f32 as bf16, and a GPU as TF32.
    return op(name, {a, b}, shape, "f32",
              attributes +
                  ", precision_config = [#stablehlo<precision HIGHEST>, "
                  "#stablehlo<precision HIGHEST>]");
  }
  if (precision_ == MatrixPrecision::tf32) return op(name, {a, b}, shape, "f32", attributes);
  a = convert(a, "bf16");
  b = convert(b, "bf16");
  return convert(op(name, {a, b}, shape, is_rounded ? "bf16" : "f32", attributes), "f32");
}

}  // namespace lockstep::backend::xla
