#include "conformance/sliding.hpp"

#include <algorithm>

namespace lockstep::conformance {

Sliding::Axis::Axis(std::int64_t input, std::int64_t taps, std::int64_t stride,
                    std::int64_t dilation, std::int64_t before, std::int64_t after)
    : input(input), taps(taps), stride(stride), dilation(dilation), before(before) {
  const std::int64_t span = (taps - 1) * dilation + 1;
  if (before == same.top) {
    output = (input + stride - 1) / stride;
    this->before = std::max<std::int64_t>((output - 1) * stride + span - input, 0) / 2;
  } else {
    output = (before + input + after - span) / stride + 1;
  }
}

std::int64_t Sliding::Axis::source(std::int64_t window, std::int64_t tap) const {
  const std::int64_t at = window * stride + tap * dilation - before;
  return at >= 0 && at < input ? at : -1;
}

Sliding::Sliding(const Shape& images, Extent size, Extent stride, Padding padding, Extent dilation)
    : batch_(images[0]),
      rows_(images[1], size.height, stride.height, dilation.height, padding.top, padding.bottom),
      columns_(images[2], size.width, stride.width, dilation.width, padding.left, padding.right) {}

Shape Sliding::output(std::int64_t channels) const {
  return {batch_, rows_.output, columns_.output, channels};
}

void Sliding::for_each_tap(
    const std::function<void(std::int64_t, std::int64_t, std::int64_t)>& visit) const {
  const Shape all = {batch_, rows_.output, columns_.output, rows_.taps, columns_.taps};
  for_each_index(all, [&](const Index& i) {
    const std::int64_t row = rows_.source(i[1], i[3]);
    const std::int64_t column = columns_.source(i[2], i[4]);
    if (row < 0 || column < 0) return;
    visit((i[0] * rows_.output + i[1]) * columns_.output + i[2],
          (i[0] * rows_.input + row) * columns_.input + column, i[3] * columns_.taps + i[4]);
  });
}

}  // namespace lockstep::conformance
