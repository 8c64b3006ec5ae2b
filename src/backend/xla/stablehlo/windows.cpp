// Convolutions and pooling. StableHLO has no gradient ops for them: each gradient is the forward op
// again, with other strides, dilations and padding.
#include <functional>
#include <limits>

#include "backend/xla/stablehlo/writer.hpp"
#include "core/fail.hpp"

namespace lockstep::backend::xla {
namespace {

/// The forward op along the height or the width.
struct Axis {
  /// What a window covers, and what all its positions' corners do.
  [[nodiscard]] std::int64_t span() const { return (size - 1) * dilation + 1; }
  [[nodiscard]] std::int64_t reach() const { return (output - 1) * stride + 1; }
  /// The padding around the output's gradient, once that has been dilated by the stride.
  [[nodiscard]] std::int64_t transposed_before() const { return span() - 1 - before; }
  [[nodiscard]] std::int64_t transposed_after() const { return input + before - reach(); }
  /// The padding after the input that the last window reaches. It is negative if that stops short.
  [[nodiscard]] std::int64_t used_after() const { return span() + reach() - 1 - input - before; }
  /// As a ViT's first layer does. XLA takes the gradient of such a kernel for a forward
  /// convolution.
  [[nodiscard]] bool cuts_few_patches() const {
    return size > 1 && stride == size && dilation == 1 && before == 0 && used_after() <= 0 &&
           output <= 2 * size;
  }

  std::int64_t input;
  std::int64_t output;
  std::int64_t size;
  std::int64_t stride;
  std::int64_t dilation;
  std::int64_t before;
  std::int64_t after;
};

class WindowWriter {
 public:
  WindowWriter(Writer& out, const graph::Window& window, const Shape& input, const Shape& output)
      : out_(out),
        groups_(window.groups),
        y_{input[1],
           output[1],
           window.size.height,
           window.stride.height,
           window.dilation.height,
           window.padding.top,
           window.padding.bottom},
        x_{input[2],
           output[2],
           window.size.width,
           window.stride.width,
           window.dilation.width,
           window.padding.left,
           window.padding.right} {}

  Value conv(const Value& images, const Value& kernel, const Shape& shape) {
    return convolve(images, kernel, shape, "[b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f]",
                    {both(&Axis::stride),
                     both(&Axis::before),
                     both(&Axis::after),
                     {1, 1},
                     both(&Axis::dilation),
                     groups_,
                     1});
  }

  Value conv_input_grad(const Value& upstream, const Value& kernel, const Shape& shape) {
    const Value reversed = out_.narrowed({kernel}, [&](const std::vector<Value>& x) {
      return out_.like("reverse", {regrouped(x[0])}, "dimensions = " + array_of({0, 1}));
    });
    return convolve(upstream, reversed, shape, "[b, 0, 1, f]x[0, 1, o, i]->[b, 0, 1, f]",
                    {{1, 1},
                     both(&Axis::transposed_before),
                     both(&Axis::transposed_after),
                     both(&Axis::stride),
                     both(&Axis::dilation),
                     groups_,
                     1});
  }

  Value conv_kernel_grad(const Value& images, const Value& upstream, const Shape& shape) {
    if (groups_ == 1 && y_.cuts_few_patches() && x_.cuts_few_patches())
      return patches_grad(images, upstream, shape);
    return convolve(images, upstream, shape, "[f, 0, 1, b]x[i, 0, 1, o]->[0, 1, b, f]",
                    {both(&Axis::dilation),
                     both(&Axis::before),
                     both(&Axis::used_after),
                     {1, 1},
                     both(&Axis::stride),
                     1,
                     groups_});
  }

  Value pool(const Value& images, bool largest, const Shape& shape) {
    const Value start = largest ? out_.convert(lowest(), images.element) : zero();
    const Value padded = pad(images, start, both(&Axis::before), both(&Axis::after));
    return out_.op("reduce_window", {padded, start}, shape, images.element,
                   window(both(&Axis::stride)),
                   {Writer::region(largest ? "maximum" : "add", images.element)});
  }

  Value max_pool_grad(const Value& images, const Value& upstream) {
    const Value padded = pad(images, lowest(), both(&Axis::before), both(&Axis::after));
    const Value scattered = out_.op("select_and_scatter", {padded, upstream, zero()}, padded.shape,
                                    "f32", window(both(&Axis::stride)),
                                    {Writer::region("GE", "f32"), Writer::region("add", "f32")});
    return out_.slice(scattered, {0, y_.before, x_.before, 0}, images.shape);
  }

  Value sum_pool_grad(const Value& upstream, const Shape& shape) {
    const Value dilated = pad(upstream, zero(), both(&Axis::transposed_before),
                              both(&Axis::transposed_after), {y_.stride - 1, x_.stride - 1});
    return out_.op("reduce_window", {dilated, zero()}, shape, "f32", window({1, 1}),
                   {Writer::region("add", "f32")});
  }

 private:
  struct Geometry {
    Sizes strides;
    Sizes before;
    Sizes after;
    Sizes input_dilation;
    Sizes kernel_dilation;
    std::int64_t feature_groups;
    std::int64_t batch_groups;
  };

  template <class Member>
  [[nodiscard]] Sizes both(Member member) const {
    return {std::invoke(member, y_), std::invoke(member, x_)};
  }

  Value zero() { return out_.constant(Array::scalar(0.F)); }
  Value lowest() { return out_.constant(Array::scalar(-std::numeric_limits<float>::infinity())); }

  /// Moves the groups from the kernel's outputs to its inputs, which the gradient makes.
  Value regrouped(const Value& kernel) {
    if (groups_ == 1) return kernel;
    const Shape& was = kernel.shape;
    const Value apart = out_.reshape(kernel, {was[0], was[1], was[2], groups_, was[3] / groups_});
    return out_.reshape(out_.transpose(apart, {0, 1, 3, 2, 4}),
                        {was[0], was[1], groups_ * was[2], was[3] / groups_});
  }

  /// The kernel's gradient as one matrix product, where no windows overlap.
  Value patches_grad(const Value& images, const Value& upstream, const Shape& shape) {
    const Value patches = out_.narrowed({images}, [&](const std::vector<Value>& x) {
      const Shape& whole = images.shape;
      const Value covered = out_.slice(
          x[0], {0, 0, 0, 0}, {whole[0], y_.output * y_.size, x_.output * x_.size, whole[3]});
      return out_.reshape(covered, {whole[0], y_.output, y_.size, x_.output, x_.size, whole[3]});
    });
    return out_.contraction("dot_general", patches, upstream, shape,
                            "dot_dimension_numbers = #stablehlo.dot<lhs_contracting_dimensions = "
                            "[0, 1, 3], rhs_contracting_dimensions = [0, 1, 2]>",
                            false);
  }

  /// cuDNN convolves bf16 only into bf16.
  Value convolve(const Value& a, const Value& b, const Shape& shape, std::string_view layout,
                 const Geometry& g) {
    return out_.contraction(
        "convolution", a, b, shape,
        fmt::format(
            "window_strides = {}, padding = dense<[[{}, {}], [{}, {}]]> : tensor<2x2xi64>, "
            "lhs_dilation = {}, rhs_dilation = {}, dimension_numbers = #stablehlo.conv<{}>, "
            "feature_group_count = {} : i64, batch_group_count = {} : i64",
            array_of(g.strides), g.before[0], g.after[0], g.before[1], g.after[1],
            array_of(g.input_dilation), array_of(g.kernel_dilation), layout, g.feature_groups,
            g.batch_groups),
        true);
  }

  Value pad(const Value& images, const Value& filler, const Sizes& before, const Sizes& after,
            const Sizes& between = {0, 0}) {
    Shape shape = images.shape;
    for (const int i : {0, 1}) {
      const std::int64_t size = shape[i + 1];
      shape = shape.with(i + 1, before[i] + size + (size - 1) * between[i] + after[i]);
    }
    const auto spatial = [](const Sizes& two) { return array_of({0, two[0], two[1], 0}); };
    return out_.op(
        "pad", {images, filler}, shape, images.element,
        fmt::format("edge_padding_low = {}, edge_padding_high = {}, interior_padding = {}",
                    spatial(before), spatial(after), spatial(between)));
  }

  [[nodiscard]] std::string window(const Sizes& strides) const {
    return fmt::format("window_dimensions = {}, window_strides = {}",
                       array_of({1, y_.size, x_.size, 1}),
                       array_of({1, strides[0], strides[1], 1}));
  }

  Writer& out_;
  std::int64_t groups_;
  Axis y_;
  Axis x_;
};

}  // namespace

Value write_conv(Writer& out, const graph::Node& node, const std::vector<Value>& x) {
  using graph::ConvOp;
  const auto& window = node.get<graph::Window>();
  const Shape& shape = node.type.shape;
  switch (static_cast<ConvOp>(node.op)) {
    case ConvOp::conv: return WindowWriter(out, window, x[0].shape, shape).conv(x[0], x[1], shape);
    case ConvOp::conv_input_grad:
      return WindowWriter(out, window, shape, x[0].shape).conv_input_grad(x[0], x[1], shape);
    case ConvOp::conv_kernel_grad:
      return WindowWriter(out, window, x[0].shape, x[1].shape).conv_kernel_grad(x[0], x[1], shape);
  }
  unreachable();
}

Value write_pool(Writer& out, const graph::Node& node, const std::vector<Value>& x) {
  using graph::PoolOp;
  const auto& window = node.get<graph::Window>();
  const Shape& shape = node.type.shape;
  switch (static_cast<PoolOp>(node.op)) {
    case PoolOp::max_pool:
      return out.narrowed(x, [&](const std::vector<Value>& images) {
        return WindowWriter(out, window, x[0].shape, shape).pool(images[0], true, shape);
      });
    case PoolOp::sum_pool:
      return WindowWriter(out, window, x[0].shape, shape).pool(x[0], false, shape);
    case PoolOp::max_pool_grad:
      return WindowWriter(out, window, x[0].shape, x[1].shape).max_pool_grad(x[0], x[1]);
    case PoolOp::sum_pool_grad:
      return WindowWriter(out, window, shape, x[0].shape).sum_pool_grad(x[0], shape);
  }
  unreachable();
}

}  // namespace lockstep::backend::xla
