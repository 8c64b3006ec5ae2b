// The geometry that convolutions and pooling share.
#include <algorithm>

#include "graph/ops/rules.hpp"

namespace lockstep::graph {

Extent resolve_window(std::string_view op, const Tensor& x, Window& window) {
  require_dtype(op, x, {f32});
  if (x.rank() != 4) {
    fail("{} needs images as [batch, height, width, channels], but got {}.", op, describe(x));
  }
  for (const Extent extent : {window.size, window.stride, window.dilation}) {
    if (extent.height < 1 || extent.width < 1) {
      fail("the window, stride and dilation of {} must be positive, but one is {}x{}.", op,
           extent.height, extent.width);
    }
  }
  const Extent input{x.shape()[1], x.shape()[2]};
  const Extent span{(window.size.height - 1) * window.dilation.height + 1,
                    (window.size.width - 1) * window.dilation.width + 1};
  Padding& padding = window.padding;
  if (padding == same) {
    const auto border = [](std::int64_t size, std::int64_t reach, std::int64_t stride) {
      return std::max<std::int64_t>(0, (size - 1) / stride * stride + reach - size);
    };
    const std::int64_t rows = border(input.height, span.height, window.stride.height);
    const std::int64_t columns = border(input.width, span.width, window.stride.width);
    padding = {rows / 2, rows - rows / 2, columns / 2, columns - columns / 2};
  }
  if (std::min({padding.top, padding.bottom, padding.left, padding.right}) < 0 ||
      std::max(padding.top, padding.bottom) >= span.height ||
      std::max(padding.left, padding.right) >= span.width) {
    fail("the padding of {} must be 0 or more, and less than its {}x{} window.", op, span.height,
         span.width, Hint("For a wider border, use {} first.", in_language("ls::pad", "ops.pad")));
  }
  const Extent padded{input.height + padding.top + padding.bottom,
                      input.width + padding.left + padding.right};
  if (padded.height < span.height || padded.width < span.width) {
    fail("the {}x{} window of {} is larger than its input, {}.", span.height, span.width, op,
         describe(x),
         Hint("Use larger images, fewer strides before it, or {} padding.",
              in_language("ls::same", "\"same\"")));
  }
  return {(padded.height - span.height) / window.stride.height + 1,
          (padded.width - span.width) / window.stride.width + 1};
}

Extent transposed_size(const Tensor& x, const Window& window, Extent extra) {
  const auto& [size, stride, dilation, padding, groups] = window;
  const auto along = [&](std::int64_t Extent::* side, std::int64_t count, std::int64_t before,
                         std::int64_t after) {
    if (stride.*side < 1 || dilation.*side < 1) {
      fail("the stride and dilation of conv2d_transpose must be positive.");
    }
    if (extra.*side < 0 || extra.*side >= (padding == same ? 1 : stride.*side)) {
      fail("conv2d_transpose cannot have an output_padding of {}x{}.", extra.height, extra.width,
           Hint("It must be less than the stride, and 0 with {}.",
                in_language("ls::same", "\"same\"")));
    }
    if (padding == same) return count * stride.*side;
    const std::int64_t span = (size.*side - 1) * dilation.*side + 1;
    // As in Keras, a window that is narrower than its stride still gets a whole stride.
    const std::int64_t last = padding == valid && extra == 0 ? std::max(span, stride.*side) : span;
    return (count - 1) * stride.*side + last + extra.*side - before - after;
  };
  const Extent result{along(&Extent::height, x.shape()[1], padding.top, padding.bottom),
                      along(&Extent::width, x.shape()[2], padding.left, padding.right)};
  if (result.height < 1 || result.width < 1) {
    fail("the padding of conv2d_transpose leaves nothing of {}.", describe(x), Hint("Use less."));
  }
  return result;
}

}  // namespace lockstep::graph
