#include "conformance/reference.hpp"

#include <algorithm>
#include <cmath>

namespace lockstep::conformance {
namespace {

template <class T>
Array stored_as(const Values& values) {
  Array result(dtype_of<T>(), values.shape);
  T* out = result.mutable_values<T>().data();
  for (const double value : values.data) *out++ = static_cast<T>(value);
  return result;
}

}  // namespace

Values::Values(DType dtype, Shape shape)
    : dtype(dtype), shape(std::move(shape)), data(this->shape.elements()) {}

Values::Values(const Array& array) : Values(array.dtype(), array.shape()) {
  for (std::int64_t i = 0; i < array.elements(); ++i) data[i] = array.at(i);
}

Array Values::to_array() const {
  switch (dtype) {
    case f32: return stored_as<float>(*this);
    case i32: return stored_as<std::int32_t>(*this);
    case u32: return stored_as<std::uint32_t>(*this);
    case u8: return stored_as<std::uint8_t>(*this);
    default: return stored_as<bool>(*this);
  }
}

void for_each_index(const Shape& shape, const std::function<void(const Index&)>& visit) {
  Index index(shape.rank(), 0);
  const std::int64_t* sizes = shape.dims().data();
  const int last = shape.rank() - 1;
  for (std::int64_t left = shape.elements(); left > 0; --left) {
    visit(index);
    for (int axis = last; axis >= 0 && ++index[axis] == sizes[axis]; --axis) index[axis] = 0;
  }
}

std::int64_t position_in(const Shape& shape, const Index& index) {
  const int rank = shape.rank();
  const std::int64_t* sizes = shape.dims().data();
  const std::int64_t* at = index.data() + index.size() - rank;
  std::int64_t position = 0;
  for (int axis = 0; axis < rank; ++axis) {
    if (sizes[axis] > 1) position = position * sizes[axis] + at[axis];
  }
  return position;
}

Values tabulate(DType dtype, const Shape& shape, const std::function<double(const Index&)>& value) {
  Values result(dtype, shape);
  double* out = result.data.data();
  for_each_index(shape, [&](const Index& index) { *out++ = value(index); });
  return result;
}

Values zip(DType dtype, const std::vector<Values>& operands,
           const std::function<double(const double*)>& value) {
  Index dims;
  for (const Values& operand : operands) {
    while (std::ssize(dims) < operand.shape.rank()) dims.insert(dims.begin(), 1);
    for (int back = 1; back <= operand.shape.rank(); ++back) {
      dims[dims.size() - back] = std::max(dims[dims.size() - back], operand.shape[-back]);
    }
  }
  std::vector<double> elements(operands.size());
  return tabulate(dtype, dims, [&](const Index& index) {
    for (std::size_t i = 0; i < operands.size(); ++i) {
      elements[i] = operands[i].data[position_in(operands[i].shape, index)];
    }
    return value(elements.data());
  });
}

Values fold(const Values& x, const std::vector<int>& axes,
            const std::function<double(const std::vector<double>&)>& value) {
  Shape shape = x.shape;
  for (const int axis : axes) shape = shape.with(axis, 1);
  std::vector<std::vector<double>> runs(shape.elements());
  const double* next = x.data.data();
  for_each_index(x.shape,
                 [&](const Index& index) { runs[position_in(shape, index)].push_back(*next++); });
  Values result(x.dtype, shape);
  std::ranges::transform(runs, result.data.begin(), value);
  return result;
}

double wrap(std::uint64_t bits, DType dtype) {
  switch (dtype) {
    case i32: return static_cast<std::int32_t>(bits);
    case u32: return static_cast<std::uint32_t>(bits);
    case u8: return static_cast<std::uint8_t>(bits);
    default: return static_cast<double>(bits & 1);
  }
}

double larger(double a, double b) { return std::isnan(a) || a > b ? a : b; }

double smaller(double a, double b) { return std::isnan(a) || a < b ? a : b; }

}  // namespace lockstep::conformance
