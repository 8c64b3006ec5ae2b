#include "lockstep/shape.hpp"

#include "core/fail.hpp"
#include "core/types.hpp"

namespace lockstep {

std::int64_t Shape::elements() const {
  // Leaves room to multiply by an element's size.
  constexpr std::int64_t most = std::int64_t{1} << 56;
  std::int64_t count = 1;
  for (const std::int64_t size : dims_) {
    if (size < 0) fail("the shape {} has a negative size.", to_string(*this));
    if (__builtin_mul_overflow(count, size, &count) || count > most) {
      fail("the shape {} has too many elements.", to_string(*this));
    }
  }
  return count;
}

std::int64_t Shape::operator[](int axis) const { return dims_[resolve_axis(axis, *this)]; }

Shape Shape::with(int axis, std::int64_t size) const {
  Shape result = *this;
  result.dims_[resolve_axis(axis, *this)] = size;
  return result;
}

Shape Shape::batched(std::int64_t size) const {
  Shape result{size};
  result.dims_.insert(result.dims_.end(), dims_.begin(), dims_.end());
  return result;
}

Shape Shape::row() const {
  if (dims_.empty()) fail("a scalar has no rows.");
  return std::vector<std::int64_t>(dims_.begin() + 1, dims_.end());
}

std::string to_string(const Shape& shape) {
  std::string text;
  for (const std::int64_t size : shape) text += (text.empty() ? "" : ", ") + std::to_string(size);
  return "[" + text + "]";
}

int resolve_axis(int axis, const Shape& shape) {
  if (axis < -shape.rank() || axis >= shape.rank()) {
    fail(ErrorKind::out_of_range, "there is no axis {} in the shape {}.", axis, to_string(shape));
  }
  return axis < 0 ? axis + shape.rank() : axis;
}

std::vector<std::int64_t> row_major_strides(const Shape& shape) {
  std::vector<std::int64_t> strides(shape.rank(), 1);
  for (int axis = shape.rank() - 1; axis > 0; --axis) {
    strides[axis - 1] = strides[axis] * shape[axis];
  }
  return strides;
}

}  // namespace lockstep
