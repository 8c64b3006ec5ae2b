#include "graph/trace.hpp"
#include "module.hpp"
#include "nn/targets.hpp"

namespace lockstep::python {
namespace {

/// A tensor, or a number that takes the other side's dtype.
Operand operand(nb::handle x) {
  if (nb::isinstance<Tensor>(x)) return nb::cast<Tensor>(x);
  return nb::cast<double>(x);
}

Padding padding(bool is_same) { return is_same ? same : valid; }

void bind_elementwise(nb::module_& module) {
  using Unary = Tensor (*)(const Operand&);
  using Binary = Tensor (*)(const Operand&, const Operand&);
  static const Named<Unary> unary = {{"negative", operator- }, {"abs", abs}, {"square", square},
                                      {"sqrt", sqrt}, {"exp", exp}, {"expm1", expm1}, {"log", log},
                                      {"log1p", log1p}, {"sin", sin}, {"cos", cos}, {"tanh", tanh},
                                      {"erf", erf}, {"sigmoid", sigmoid}, {"floor", floor},
                                      {"relu", relu}, {"silu", swish}, {"isfinite", is_finite},
                                      {"not", operator!},
                                       {"elu", elu},
                                       {"selu", selu},
                                       {"gelu", gelu},
                                       {"softplus", softplus},
                                       {"stop_gradient", stop_gradient}};
  static const Named<Binary> binary = {
      {"add", operator+ },
       {"subtract", operator- },
        {"multiply", operator* },
         {"divide", operator/ }, {"maximum", maximum}, {"minimum", minimum}, {"power", pow},
          {"equal", operator== },
           {"not_equal", operator!= },
            {"less", operator<},
             {"less_equal", operator<= },
              {"greater", operator> },
               {"greater_equal", operator>= },
                {"and", operator& }, {"or", operator| }, {"xor", operator^ }, {"matmul", matmul}};
  module.def("unary", [](const std::string& op, const Tensor& x) { return unary[op](x); }, Quick());
  module.def(
      "binary",
      [](const std::string& op, nb::handle a, nb::handle b) {
        return binary[op](operand(a), operand(b));
      },
      Quick());
  module.def(
      "select",
      [](const Tensor& condition, nb::handle a, nb::handle b) {
        return select(condition, operand(a), operand(b));
      },
      Quick());
  module.def("cast", [](const Tensor& x, DType dtype) { return cast(x, dtype); }, Quick());
}

void bind_layout(nb::module_& module) {
  module.def("constant", [](Array value) { return constant(own_copy(std::move(value))); }, Quick());
  module.def(
      "full",
      [](const Shape& shape, double value, DType dtype) { return full(shape, value, dtype); },
      Quick());
  module.def("iota", [](const Shape& shape, int axis) { return iota(shape, axis); }, Quick());
  module.def(
      "reshape", [](const Tensor& x, const Shape& shape) { return reshape(x, shape); }, Quick());
  module.def(
      "broadcast_to", [](const Tensor& x, const Shape& shape) { return broadcast_to(x, shape); },
      Quick());
  module.def(
      "transpose",
      [](const Tensor& x, const std::vector<int>& order) { return transpose(x, order); }, Quick());
  module.def(
      "slice",
      [](const Tensor& x, int axis, std::int64_t begin, std::int64_t end, std::int64_t step) {
        return step == 1 ? slice(x, axis, begin, end) : strided_slice(x, axis, begin, end, step);
      },
      Quick());
  module.def("reverse", [](const Tensor& x, int axis) { return reverse(x, axis); }, Quick());
  module.def(
      "concatenate",
      [](const std::vector<Tensor>& parts, int axis) { return concatenate(parts, axis); }, Quick());
  module.def(
      "pad",
      [](const Tensor& x, int axis, std::int64_t before, std::int64_t after) {
        return pad(x, axis, before, after);
      },
      Quick());
  module.def(
      "gather",
      [](const Tensor& x, const Tensor& indices, int axis, int batch_dims) {
        return gather(x, indices, {axis, batch_dims});
      },
      Quick());
}

void bind_reductions(nb::module_& module) {
  using Reduce = Tensor (*)(const Operand&, const Axes&, Dims);
  using Along = Tensor (*)(const Operand&, int);
  static const Named<Reduce> reductions = {
      {"sum", sum}, {"max", max}, {"min", min}, {"mean", mean}, {"var", variance}};
  static const Named<Along> along = {{"cumsum", cumsum},
                                     {"argmax", argmax},
                                     {"softmax", softmax},
                                     {"log_softmax", log_softmax},
                                     {"normalize", l2_normalize}};
  module.def(
      "reduce",
      [](const std::string& op, const Tensor& x, const std::vector<int>& axes, bool keeps) {
        return reductions[op](x, axes, static_cast<Dims>(keeps));
      },
      Quick());
  module.def(
      "along", [](const std::string& op, const Tensor& x, int axis) { return along[op](x, axis); },
      Quick());
  module.def(
      "top_k",
      [](const Tensor& x, std::int64_t k) {
        const auto [values, indices] = top_k(x, k);
        return std::pair(values, indices);
      },
      Quick());
  module.def(
      "one_hot",
      [](const Tensor& labels, std::int64_t classes) { return one_hot(labels, classes); }, Quick());
}

void bind_windows(nb::module_& module) {
  module.def(
      "conv2d",
      [](const Tensor& x, const Tensor& kernel, Extent stride, bool is_same, Extent dilation,
         std::int64_t groups) {
        return conv2d(x, kernel, {stride, padding(is_same), dilation, groups});
      },
      Quick());
  module.def(
      "conv2d_transpose",
      [](const Tensor& x, const Tensor& kernel, Extent stride, bool is_same, Extent dilation) {
        return conv2d_transpose(x, kernel, {stride, padding(is_same), dilation});
      },
      Quick());
  module.def(
      "pool2d",
      [](bool is_max, const Tensor& x, Extent window, Extent stride, bool is_same) {
        return (is_max ? max_pool2d : average_pool2d)(x, window, {stride, padding(is_same)});
      },
      Quick());
  module.def(
      "resize",
      [](const Tensor& x, Extent size, const std::string& interpolation, bool antialias) {
        const Named<Interpolation> known = {{"nearest", Interpolation::nearest},
                                            {"bilinear", Interpolation::bilinear},
                                            {"bicubic", Interpolation::bicubic}};
        return resize(x, size, {known[interpolation], antialias});
      },
      Quick());
  module.def(
      "attention",
      [](const Tensor& query, const Tensor& key, const Tensor& value,
         const std::optional<Tensor>& mask, bool causal, std::optional<double> scale) {
        return scaled_dot_product_attention(query, key, value,
                                            {mask.value_or(Tensor()), causal, scale});
      },
      Quick());
}

/// Whether a tensor is a matrix product, perhaps with a bias, as a Dense layer without an
/// activation gives.
bool is_affine(const Tensor& x) {
  const graph::Trace& trace = graph::Trace::current();
  graph::Id id = trace.id_of(x);
  if (trace.graph[id].op == graph::Op::add) id = trace.graph[id].operands[0];
  while (trace.graph[id].op == graph::Op::reshape) id = trace.graph[id].operands[0];
  return trace.graph[id].op == graph::Op::matmul;
}

using Backward = std::function<std::vector<std::optional<Tensor>>(std::vector<Tensor>)>;

std::vector<Tensor> with_gradient(const std::vector<Tensor>& inputs,
                                  const std::vector<Tensor>& outputs, const Backward& backward) {
  return custom_gradient(inputs, outputs, [backward](const std::vector<Tensor>& upstream) {
    std::vector<Tensor> parts;
    for (const std::optional<Tensor>& part : backward(upstream))
      parts.push_back(part.value_or(Tensor()));
    return parts;
  });
}

}  // namespace

void bind_ops(nb::module_& module) {
  nb::class_<Tensor>(module, "Tensor")
      .def_prop_ro("dtype", &Tensor::dtype)
      .def_prop_ro("shape", &Tensor::shape);
  module.def("is_tracing", [] { return graph::Trace::active() != nullptr; });
  bind_elementwise(module);
  bind_layout(module);
  bind_reductions(module);
  bind_windows(module);
  module.def(
      "random_uniform",
      [](const Tensor& key, const Shape& shape) { return random_uniform(key, shape); }, Quick());
  module.def(
      "random_normal",
      [](const Tensor& key, const Shape& shape) { return random_normal(key, shape); }, Quick());
  module.def(
      "check",
      [](const Tensor& condition, const std::string& message, const std::optional<Tensor>& value) {
        check(condition, message, value.value_or(Tensor()));
      },
      Quick());
  module.def(
      "print", [](const std::string& label, const Tensor& value) { print(label, value); }, Quick());
  module.def("custom_gradient", with_gradient, Quick());
  module.def("holds_probabilities", holds_probabilities, Quick());
  module.def("is_affine", is_affine, Quick());
}

}  // namespace lockstep::python
