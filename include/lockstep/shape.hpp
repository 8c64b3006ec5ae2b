#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <vector>

#pragma GCC visibility push(default)

namespace lockstep {

/// The size of each axis, outermost first. `Shape{}` is a scalar's. Images are NHWC.
class Shape {
 public:
  Shape() = default;
  Shape(std::initializer_list<std::int64_t> dims) : dims_(dims) {}
  Shape(std::vector<std::int64_t> dims) : dims_(std::move(dims)) {}

  /// The number of axes.
  [[nodiscard]] int rank() const { return static_cast<int>(dims_.size()); }
  /// The number of elements. Throws if an axis is negative or the product overflows.
  [[nodiscard]] std::int64_t elements() const;
  /// The size of one axis; -1 is the last.
  std::int64_t operator[](int axis) const;
  /// A copy in which `axis` has another size.
  [[nodiscard]] Shape with(int axis, std::int64_t size) const;
  /// A copy with a new first axis of `size` rows.
  [[nodiscard]] Shape batched(std::int64_t size) const;
  /// A copy without its first axis: the shape of one row.
  [[nodiscard]] Shape row() const;

  /// The sizes.
  [[nodiscard]] const std::vector<std::int64_t>& dims() const { return dims_; }
  [[nodiscard]] auto begin() const { return dims_.begin(); }
  [[nodiscard]] auto end() const { return dims_.end(); }
  bool operator==(const Shape&) const = default;

 private:
  std::vector<std::int64_t> dims_;
};

/// "[32, 224, 224, 3]".
std::string to_string(const Shape& shape);

/// A size on an image's two axes. One number stands for both.
struct Extent {
  constexpr Extent() = default;
  constexpr Extent(std::int64_t both) : height(both), width(both) {}
  constexpr Extent(std::int64_t height, std::int64_t width) : height(height), width(width) {}
  std::int64_t height = 0;
  std::int64_t width = 0;
  bool operator==(const Extent&) const = default;
};

}  // namespace lockstep

#pragma GCC visibility pop
