// Ops that make or move elements, and so must be exact.
#include "conformance/cases.hpp"

namespace lockstep::conformance {
namespace {

using Arguments = const std::vector<Values>&;
using Op = std::function<Tensor(const Tensor&)>;

/// Narrow dtypes take other paths through memory. Large operands are tried as floats alone.
std::vector<DType> dtypes_for(const Shape& shape) {
  if (shape.elements() > 10000) return {f32};
  return {f32, i32, u32, u8, boolean};
}

int from_start(int axis, const Shape& shape) { return axis < 0 ? axis + shape.rank() : axis; }

/// An op whose element at an index is the operand's at `source(index)`.
void add_view(Case& to, const Shape& shape, const Shape& result, const Op& op,
              const std::function<Index(Index)>& source) {
  for (const DType dtype : dtypes_for(result)) {
    to.trials.push_back({{any(dtype, shape)},
                         [=](const Operands& x) { return op(x[0]); },
                         [=](Arguments x) {
                           return tabulate(dtype, result, [&](const Index& index) {
                             return x[0].data[position_in(shape, source(index))];
                           });
                         }});
  }
}

Values joined(Arguments parts, int axis) {
  axis = from_start(axis, parts[0].shape);
  std::int64_t size = 0;
  for (const Values& part : parts) size += part.shape[axis];
  return tabulate(parts[0].dtype, parts[0].shape.with(axis, size), [&](Index index) {
    auto part = parts.begin();
    for (; index[axis] >= part->shape[axis]; ++part) index[axis] -= part->shape[axis];
    return part->data[position_in(part->shape, index)];
  });
}

Case constant_case() {
  Case made{"constant"};
  for (const DType dtype : dtypes_for({})) {
    const Input input = extremes(dtype);
    Values values(dtype, input.shape);
    values.data = input.literal;
    made.trials.push_back({{},
                           [=](const Operands&) { return constant(values.to_array()); },
                           [=](Arguments) { return values; }});
  }
  return made;
}

Case full_case() {
  Case made{"full"};
  for (const DType dtype : dtypes_for({})) {
    const double value = any(dtype, {}).high;
    for (const Shape& shape : {Shape{}, Shape{3, 1}, Shape{9, 601}}) {
      made.trials.push_back(
          {{},
           [=](const Operands&) { return full(shape, value, dtype); },
           [=](Arguments) { return tabulate(dtype, shape, [=](const Index&) { return value; }); }});
    }
  }
  return made;
}

Case iota_case() {
  Case made{"iota"};
  for (const Shape& shape : {Shape{1}, Shape{1300}, Shape{3, 5, 19}, Shape{67, 1031}}) {
    for (int axis = -1; axis < shape.rank(); ++axis) {
      made.trials.push_back({{},
                             [=](const Operands&) { return iota(shape, axis); },
                             [=](Arguments) {
                               return tabulate(i32, shape, [&](const Index& index) {
                                 return static_cast<double>(index[from_start(axis, shape)]);
                               });
                             }});
    }
  }
  return made;
}

Case reshape_case() {
  Case made{"reshape"};
  const auto add = [&](const Shape& shape, const Shape& asked, const Shape& result) {
    for (const DType dtype : dtypes_for(shape)) {
      made.trials.push_back({{any(dtype, shape)},
                             [=](const Operands& x) { return reshape(x[0], asked); },
                             [=](Arguments x) {
                               Values values = x[0];
                               values.shape = result;
                               return values;
                             }});
    }
  };
  add({4, 6}, {2, 3, 4}, {2, 3, 4});
  add({4, 6, 5}, {4, -1}, {4, 30});
  add({4, 6}, {-1, 8}, {3, 8});
  add({1, 1}, {}, {});
  add({}, {-1}, {1});
  return made;
}

Case broadcast_case() {
  Case made{"broadcast_to"};
  const auto add = [&](const Shape& shape, const Shape& result) {
    add_view(
        made, shape, result, [=](const Tensor& x) { return broadcast_to(x, result); },
        [](Index index) { return index; });
  };
  add({}, {3, 19});
  add({19}, {1, 19});
  add({24}, {3, 41, 24});
  add({5, 1}, {5, 600});
  add({3, 1, 7}, {2, 3, 5, 7});
  add({1031}, {67, 1031});
  return made;
}

Case transpose_case() {
  Case made{"transpose"};
  const auto add = [&](const Shape& shape, const std::vector<int>& asked,
                       const std::vector<int>& order) {
    Index dims;
    for (const int axis : order) dims.push_back(shape[axis]);
    add_view(
        made, shape, dims, [=](const Tensor& x) { return transpose(x, asked); },
        [=](const Index& index) {
          Index source(index.size());
          for (std::size_t i = 0; i < order.size(); ++i) source[order[i]] = index[i];
          return source;
        });
  };
  add({16, 32}, {}, {1, 0});
  add({3, 5, 19}, {}, {0, 2, 1});
  add({3, 5, 19}, {0, 1, 2}, {0, 1, 2});
  add({3, 5, 19}, {-1, 0, 1}, {2, 0, 1});
  add({4, 4, 1, 4}, {1, 3, 2, 0}, {1, 3, 2, 0});
  add({1031, 67}, {}, {1, 0});
  return made;
}

Case slice_case() {
  Case made{"slice"};
  const auto add = [&](const Shape& shape, int axis, std::int64_t begin, std::int64_t end) {
    add_view(
        made, shape, shape.with(axis, end - begin),
        [=](const Tensor& x) { return slice(x, axis, begin, end); },
        [=](Index index) {
          index[from_start(axis, shape)] += begin;
          return index;
        });
  };
  add({19}, 0, 0, 19);
  add({19}, 0, 18, 19);
  add({7, 5, 16}, 0, 2, 6);
  add({7, 5, 16}, 1, 0, 3);
  add({7, 5, 40}, -1, 3, 35);
  add({67, 1100}, 1, 30, 1061);
  return made;
}

Case reverse_case() {
  Case made{"reverse"};
  const auto add = [&](const Shape& shape, int axis) {
    add_view(
        made, shape, shape, [=](const Tensor& x) { return reverse(x, axis); },
        [=](Index index) {
          std::int64_t& at = index[from_start(axis, shape)];
          at = shape[axis] - 1 - at;
          return index;
        });
  };
  add({1}, 0);
  add({1300}, 0);
  for (const int axis : {0, 1, -1}) add({7, 5, 16}, axis);
  add({67, 1031}, 0);
  return made;
}

Case concatenate_case() {
  Case made{"concatenate"};
  const auto add = [&](const Shape& shape, int axis, const Index& sizes) {
    for (const DType dtype : dtypes_for(shape)) {
      std::vector<Input> parts;
      for (const std::int64_t size : sizes) parts.push_back(any(dtype, shape.with(axis, size)));
      made.trials.push_back({parts, [=](const Operands& x) { return concatenate(x, axis); },
                             [=](Arguments x) { return joined(x, axis); }});
    }
  };
  add({5}, 0, {5});
  for (const int axis : {0, 1, -1}) add({3, 5, 7}, axis, {2, 1, 19});
  add({67, 1031}, 1, {1000, 31});
  return made;
}

Case pad_case() {
  Case made{"pad"};
  const auto add = [&](const Shape& shape, int axis, std::int64_t before, std::int64_t after) {
    for (const DType dtype : dtypes_for(shape)) {
      made.trials.push_back({{any(dtype, shape)},
                             [=](const Operands& x) { return pad(x[0], axis, before, after); },
                             [=](Arguments x) {
                               return joined({Values(dtype, shape.with(axis, before)), x[0],
                                              Values(dtype, shape.with(axis, after))},
                                             axis);
                             }});
    }
  };
  add({5}, 0, 0, 0);
  add({3, 5, 7}, 0, 2, 0);
  add({3, 5, 7}, 1, 0, 3);
  add({3, 5, 7}, -1, 1, 600);
  return made;
}

Case one_hot_case() {
  Case made{"one_hot"};
  for (const Input& labels : {Input{{}, 2, 2, i32}, Input{{40, 3}, -2, 12, i32},
                              Input{{77}, 0, 12, u8}, extremes(u32), extremes(i32)}) {
    constexpr std::int64_t classes = 11;
    made.trials.push_back({{labels},
                           [](const Operands& x) { return one_hot(x[0], classes); },
                           [=](Arguments x) {
                             Index dims = x[0].shape.dims();
                             dims.push_back(classes);
                             Values result(f32, dims);
                             for (std::int64_t i = 0; i < std::ssize(result.data); ++i) {
                               const auto column = static_cast<double>(i % classes);
                               result.data[i] = x[0].data[i / classes] == column ? 1 : 0;
                             }
                             return result;
                           }});
  }
  return made;
}

}  // namespace

std::vector<Case> layout_cases() {
  return {constant_case(),    full_case(),      iota_case(),   reshape_case(),
          broadcast_case(),   transpose_case(), slice_case(),  reverse_case(),
          concatenate_case(), pad_case(),       one_hot_case()};
}

}  // namespace lockstep::conformance
