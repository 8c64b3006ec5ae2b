#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lockstep/tensor.hpp"
#include "lockstep/window.hpp"

#pragma GCC visibility push(default)

// The ops of a step. Shapes are checked as each is called, and broadcast as in NumPy. Dtypes never
// change by themselves: use `cast`. A negative axis counts from the end.
namespace lockstep {

// Sources

/// A value that is fixed when the step is traced.
Tensor constant(const Array& value, Location where = Location::current());
/// One number, everywhere.
Tensor full(const Shape& shape, double value, DType dtype = f32,
            Location where = Location::current());
/// Each element's position along `axis`, as `i32`.
Tensor iota(const Shape& shape, int axis = 0, Location where = Location::current());

// Element by element. Arithmetic takes `f32`, `i32` and `u32`; integers wrap around.

/// Either side may be a number.
Tensor operator+(const Operand& a, const Operand& b);
Tensor operator-(const Operand& a, const Operand& b);
Tensor operator*(const Operand& a, const Operand& b);
/// `f32` alone.
Tensor operator/(const Operand& a, const Operand& b);
/// The negative.
Tensor operator-(const Operand& x);
/// NaN wins. On a tie the gradient goes to `b`.
Tensor maximum(const Operand& a, const Operand& b);
Tensor minimum(const Operand& a, const Operand& b);
/// `x`, held between two limits.
Tensor clip(const Operand& x, const Operand& low, const Operand& high);
/// The magnitude, and x * x.
Tensor abs(const Operand& x);
Tensor square(const Operand& x);

/// These take `f32`.
Tensor pow(const Operand& base, const Operand& exponent);
Tensor sqrt(const Operand& x);
Tensor exp(const Operand& x);
Tensor expm1(const Operand& x);
Tensor log(const Operand& x);
Tensor log1p(const Operand& x);
Tensor sin(const Operand& x);
Tensor cos(const Operand& x);
Tensor tanh(const Operand& x);
Tensor erf(const Operand& x);
Tensor sigmoid(const Operand& x);
Tensor floor(const Operand& x);
Tensor relu(const Operand& x);
Tensor swish(const Operand& x);

/// Comparisons give `boolean`.
Tensor operator==(const Operand& a, const Operand& b);
Tensor operator!=(const Operand& a, const Operand& b);
Tensor operator<(const Operand& a, const Operand& b);
Tensor operator<=(const Operand& a, const Operand& b);
Tensor operator>(const Operand& a, const Operand& b);
Tensor operator>=(const Operand& a, const Operand& b);
/// Neither infinite nor NaN.
Tensor is_finite(const Operand& x);

/// Bit by bit, on `boolean`, `i32` and `u32`.
Tensor operator&(const Operand& a, const Operand& b);
Tensor operator|(const Operand& a, const Operand& b);
Tensor operator^(const Operand& a, const Operand& b);
/// On `boolean`.
Tensor operator!(const Operand& x);
/// On `u32`, by 0 to 31 bits.
Tensor shift_left(const Operand& x, int bits);
Tensor shift_right(const Operand& x, int bits);

/// `a` where the condition holds, else `b`. The side not taken may be NaN.
Tensor select(const Operand& condition, const Operand& a, const Operand& b);
/// From `f32` to an integer drops the fraction, saturates, and makes NaN 0. Between integers the
/// low bits are kept. Anything but 0 is `true`.
Tensor cast(const Operand& x, DType dtype);
/// `x`, with no gradient flowing back through it.
Tensor stop_gradient(const Operand& x);

// Layout

/// One size may be -1, for whatever is left.
Tensor reshape(const Operand& x, const Shape& shape);
/// Repeats `x` along new leading axes, and along those of size 1.
Tensor broadcast_to(const Operand& x, const Shape& shape);
/// Axis `i` of the result is axis `order[i]` of `x`. With no order, the last two are swapped.
Tensor transpose(const Operand& x, const std::vector<int>& order = {});
/// Positions `begin` up to `end` of one axis.
Tensor slice(const Operand& x, int axis, std::int64_t begin, std::int64_t end);
/// Positions `begin`, `begin + step` and so on of one axis, short of `end`. With a negative step
/// they run down, and an `end` of -1 takes in position 0.
Tensor strided_slice(const Operand& x, int axis, std::int64_t begin, std::int64_t end,
                     std::int64_t step);
/// Turns the order of one axis round.
Tensor reverse(const Operand& x, int axis);
/// Joins tensors along one axis. Their dtypes and other axes must match.
Tensor concatenate(const std::vector<Tensor>& parts, int axis,
                   Location where = Location::current());
/// Adds zeros at both ends of one axis.
Tensor pad(const Operand& x, int axis, std::int64_t before, std::int64_t after);

// Indexing

/// For `gather`.
struct GatherOptions {
  int axis = 0;
  /// So many leading axes are common to `x` and the indices: each entry has indices of its own.
  int batch_dims = 0;
};

/// The slices of `x` at `indices` along one axis, which gives way to the indices' own axes, as in
/// `tf.gather`. Indices are `i32`, `u32` or `u8`, and one that is out of range makes the step fail.
Tensor gather(const Operand& x, const Operand& indices, const GatherOptions& options = {});

/// What `top_k` gives.
struct TopK {
  Tensor values;
  /// As `i32`.
  Tensor indices;
};

/// The `k` largest values along one axis of `f32` or `i32`, the largest first. NaN is larger than
/// any number, and of equal values the earlier comes first.
TopK top_k(const Operand& x, std::int64_t k, int axis = -1);

// Reductions

/// The axes to reduce: one, a list, or by default all.
struct Axes {
  Axes() = default;
  Axes(int axis) : list(std::vector<int>{axis}) {}
  Axes(std::initializer_list<int> axes) : list(std::vector<int>(axes)) {}
  Axes(std::vector<int> axes) : list(std::move(axes)) {}
  std::optional<std::vector<int>> list;
};

/// With `keep_dims`, reduced axes stay, with size 1.
enum class Dims : bool { drop, keep };
inline constexpr Dims keep_dims = Dims::keep;

/// These take `f32` and `i32`. Ties in `max` and `min` share the gradient evenly.
Tensor sum(const Operand& x, const Axes& axes = {}, Dims dims = Dims::drop);
Tensor max(const Operand& x, const Axes& axes = {}, Dims dims = Dims::drop);
Tensor min(const Operand& x, const Axes& axes = {}, Dims dims = Dims::drop);
/// These take `f32`. The variance divides by the count, and stays accurate when the mean is large.
Tensor mean(const Operand& x, const Axes& axes = {}, Dims dims = Dims::drop);
Tensor variance(const Operand& x, const Axes& axes = {}, Dims dims = Dims::drop);
/// Each element plus all those before it along one axis, of `f32` or `i32`.
Tensor cumsum(const Operand& x, int axis = -1);
/// The first position of the largest value, as `i32`.
Tensor argmax(const Operand& x, int axis = -1);
/// exp(x) over its sum along one axis, and the logarithm of that. Neither overflows.
Tensor softmax(const Operand& x, int axis = -1);
Tensor log_softmax(const Operand& x, int axis = -1);
/// `f32`, with a new last axis. A label out of range gives a row of zeros.
Tensor one_hot(const Operand& labels, std::int64_t classes);

// Products and windows, on `f32`

/// `[..., m, k]` times `[k, n]`, or times `[..., k, n]` with the same leading axes.
Tensor matmul(const Operand& a, const Operand& b);
/// `x` is `[batch, height, width, in]` and `kernel` is `[height, width, in / groups, out]`.
Tensor conv2d(const Operand& x, const Operand& kernel, const ConvOptions& options = {});
/// The adjoint of `conv2d`, which enlarges images by its stride. As in Keras, `kernel` is
/// `[height, width, out, in]`.
Tensor conv2d_transpose(const Operand& x, const Operand& kernel,
                        const ConvTransposeOptions& options = {});
/// Padding is never chosen. On a tie the gradient goes to the window's first element.
Tensor max_pool2d(const Operand& x, Extent window, const PoolOptions& options = {});
/// Padding is not counted.
Tensor average_pool2d(const Operand& x, Extent window, const PoolOptions& options = {});
/// Brings `[batch, height, width, channels]` to another size, as `jax.image.resize` does: pixels
/// are sampled at their centres, and the filter is cut off at the edges.
Tensor resize(const Operand& x, Extent size, const ResizeOptions& options = {});

// Random numbers. A key is a `u32[2]`; a draw depends on it and the element's position alone.

/// The first word of Threefry-2x32 of the key and the counter (position, 0), as `u32`.
Tensor random_bits(const Operand& key, const Shape& shape);
/// From 0 up to, but not including, 1.
Tensor random_uniform(const Operand& key, const Shape& shape);
/// With mean 0 and standard deviation 1.
Tensor random_normal(const Operand& key, const Shape& shape);
/// An independent key for each value of `branch`, a `u32` scalar.
Tensor fork_key(const Operand& key, const Operand& branch);

// Looking inside a step

/// Makes the step throw `message` at this line when `condition` is false anywhere. In the message,
/// "{}" stands for the element of `value` at the first such place. The step's writes still happen.
void check(const Operand& condition, const std::string& message, const Tensor& value = {});

/// Prints a value to standard error each time that the step has run: the whole value, and once,
/// whatever the replicas.
void print(const std::string& label, const Operand& value);

}  // namespace lockstep

#pragma GCC visibility pop
