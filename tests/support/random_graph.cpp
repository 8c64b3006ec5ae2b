#include "support/random_graph.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "lockstep/ops.hpp"
#include "lockstep/random.hpp"

namespace lockstep::test {
namespace {

constexpr double largest_value = 4;

struct Value {
  Tensor tensor;
  /// No element is larger than this.
  double bound = 1;
  /// Whether it holds the same bits however the step is run.
  bool exact = false;
};

Array noise(const Shape& shape, Random& random) {
  Array result(f32, shape);
  for (float& value : result.mutable_values()) value = static_cast<float>(random.uniform(-1, 1));
  return result;
}

/// Whether `from` broadcasts to `to`.
bool fits(const Shape& from, const Shape& to) {
  if (from.rank() > to.rank()) return false;
  for (int back = 1; back <= from.rank(); ++back) {
    if (from[-back] != 1 && from[-back] != to[-back]) return false;
  }
  return true;
}

/// Draws ops on a growing pool of values. No two draws are arguments of one call, whose order the
/// compiler would choose.
class Builder {
 public:
  Builder(Random random, const Tensors& inputs, std::vector<Variable> variables)
      : random_(random), variables_(std::move(variables)) {
    for (const Variable& variable : variables_) pool_.push_back({variable.read(), largest_value});
    for (const auto& [name, input] : inputs) {
      if (input.dtype() == u8) {
        pool_.push_back({cast(input, f32) * 0x1p-8, 1, true});
        continue;
      }
      pool_.push_back({input, 1, true});
      sources_.push_back(input);
      most_elements_ = std::max(most_elements_, 3 * input.shape().elements());
    }
  }

  Tensors build(int ops) && {
    for (int i = 0; i < ops; ++i) {
      Value value = draw(pick());
      if (value.bound > largest_value) value = {value.tensor / value.bound};
      pool_.push_back(value);
    }
    Tensors results = {{"last", pool_.back().tensor}};
    Tensor loss = mean(sin(pool_.back().tensor));
    for (int i = 0; i < 4; ++i) {
      const Tensor value = any().tensor;
      if (chance(0.6)) results.set("value" + std::to_string(i), value);
      loss = loss + mean(sin(value));
    }
    results.set("loss", loss);
    if (chance(0.75)) differentiate(loss, results);
    return results;
  }

 private:
  int below(std::int64_t bound) { return static_cast<int>(random_.below(bound)); }
  bool chance(double probability) { return random_.uniform() < probability; }

  Value any() { return pool_[below(std::ssize(pool_))]; }

  /// Mostly a recent value, which makes chains; the others make values with several users.
  Value pick() { return chance(0.6) ? pool_[pool_.size() - 1 - below(2)] : any(); }

  /// A value that broadcasts to `shape`. Where none suits, `fallback`.
  Value partner(const Shape& shape, const Value& fallback, bool exact = false) {
    std::vector<const Value*> suitable;
    for (const Value& value : pool_) {
      if (fits(value.tensor.shape(), shape) && (value.exact || !exact)) suitable.push_back(&value);
    }
    return suitable.empty() ? fallback : *suitable[below(std::ssize(suitable))];
  }

  /// An operand for an op with a kink, on whose side of which two runs must not disagree.
  static Tensor before_kink(const Value& x, bool exact) {
    return exact ? x.tensor : stop_gradient(x.tensor);
  }

  Value draw(const Value& x) {
    const int kind = below(20);
    if (kind < 3) return unary(x);
    if (kind < 9) return binary(x);
    if (kind < 11) return masked(x);
    if (kind < 12) return update(x);
    if (x.tensor.rank() == 0) return binary(any());
    if (kind < 16) return moved(x);
    if (kind < 19) return reduced(x);
    return product(x);
  }

  Value unary(const Value& x) {
    const Tensor& t = x.tensor;
    switch (below(10)) {
      case 0: return {-t, x.bound, x.exact};
      case 1: return {tanh(t)};
      case 2: return {swish(t), x.bound};
      case 3: return {cos(t)};
      case 4: return {exp(t * 0.25), std::exp(x.bound / 4)};
      case 5: return {sqrt(square(t) + 1), x.bound + 1};
      case 6: return {log1p(square(t)), x.bound};
      case 7: return {(0 + t) * 1, x.bound, x.exact};
      case 8: return {abs(before_kink(x, x.exact)), x.bound, x.exact};
      default: return {relu(before_kink(x, x.exact)), x.bound, x.exact};
    }
  }

  Value binary(Value a) {
    Value b = partner(a.tensor.shape(), a);
    if (chance(0.5)) std::swap(a, b);
    const bool exact = a.exact && b.exact;
    switch (below(6)) {
      case 0: return {a.tensor + b.tensor, a.bound + b.bound};
      case 1: return {a.tensor - b.tensor, a.bound + b.bound};
      case 2: return {a.tensor / (square(b.tensor) + 1), a.bound};
      case 3: {
        const Tensor first = before_kink(a, exact);
        return {maximum(first, before_kink(b, exact)), std::max(a.bound, b.bound), exact};
      }
      default: return {a.tensor * b.tensor, a.bound * b.bound};
    }
  }

  Value masked(const Value& x) {
    const Shape shape = x.tensor.shape();
    Tensor mask = partner(shape, {full({}, 1)}, true).tensor > 0.25;
    if (shape.rank() > 0 && chance(0.4)) {
      const Tensor positions = iota(shape, below(shape.rank()));
      mask = mask ^ ((positions & 2) == 0);
    }
    // A mask that is in the pool, and used here too, has several users.
    if (chance(0.5)) pool_.push_back({cast(mask, f32), 1, true});
    const Value other = partner(shape, x);
    return {select(mask, x.tensor, other.tensor), std::max(x.bound, other.bound),
            x.exact && other.exact};
  }

  Value update(const Value& x) {
    const Variable& variable = variables_[below(std::ssize(variables_))];
    const Tensor value = partner(variable.shape(), {mean(x.tensor)}).tensor;
    variable.assign(chance(0.3) ? broadcast_to(value, variable.shape())
                                : variable * 0.5 + value * 0.5);
    return {variable.read(), largest_value};
  }

  Value moved(Value x) {
    const Tensor t = x.tensor;
    const int axis = below(t.rank());
    const std::int64_t size = t.shape()[axis];
    const bool may_grow = 2 * t.shape().elements() <= most_elements_;
    std::vector<std::int64_t> dims = t.shape().dims();
    switch (below(may_grow ? 7 : 4)) {
      case 0: x.tensor = reverse(t, axis); break;
      case 1: x.tensor = transpose(t, permutation(t.rank())); break;
      case 2: x.tensor = reshape(t, regrouped(dims, axis)); break;
      case 3: {
        const std::int64_t length = size - below(size) / 2;
        const std::int64_t begin = below(size - length + 1);
        x.tensor = slice(t, axis, begin, begin + length);
        break;
      }
      case 4: x.tensor = pad(t, axis, below(2), 1); break;
      case 5:
        dims.insert(dims.begin() + axis, 1);
        x.tensor = broadcast_to(reshape(t, dims), Shape(dims).with(axis, 2));
        break;
      default: {
        const Value other = partner(t.shape(), x);
        return {concatenate({t, broadcast_to(other.tensor, t.shape())}, axis),
                std::max(x.bound, other.bound), x.exact && other.exact};
      }
    }
    return x;
  }

  std::vector<int> permutation(int rank) {
    std::vector<int> order(rank);
    std::iota(order.begin(), order.end(), 0);
    for (int i = 1; i < rank; ++i) std::swap(order[i], order[below(i + 1)]);
    return order;
  }

  /// Splits an even axis in two, and joins any other with the one after it.
  static Shape regrouped(std::vector<std::int64_t> dims, int axis) {
    if (dims[axis] % 2 == 0) {
      dims[axis] /= 2;
      dims.insert(dims.begin() + axis, 2);
    } else if (axis + 1 < std::ssize(dims)) {
      dims[axis + 1] *= dims[axis];
      dims.erase(dims.begin() + axis);
    }
    return dims;
  }

  Value reduced(const Value& x) {
    const Tensor& t = x.tensor;
    std::vector<int> axes = permutation(t.rank());
    axes.resize(1 + below(t.rank()));
    const Dims dims = chance(0.6) ? keep_dims : Dims::drop;
    switch (below(7)) {
      case 0: return {max(before_kink(x, x.exact), axes, dims), x.bound, x.exact};
      case 1: return {min(before_kink(x, x.exact), axes, dims), x.bound, x.exact};
      case 2: return {variance(t, axes, dims), x.bound * x.bound};
      case 3: return {softmax(t, axes[0])};
      case 4: {
        const Tensor centred = t - mean(t, axes, keep_dims);
        return {centred / sqrt(variance(t, axes, keep_dims) + 1), 2 * x.bound};
      }
      default: return {mean(t, axes, dims), x.bound};
    }
  }

  Value product(const Value& x) {
    if (x.tensor.rank() < 2) return reduced(x);
    const Shape shape = x.tensor.shape();
    const Value other = partner(shape, x);
    const Tensor y = broadcast_to(other.tensor, shape);
    // Comparing each row with every other is affordable only while there are few.
    const bool by_rows = shape.elements() / shape[-1] * shape[-2] <= most_elements_ &&
                         (shape[-2] < shape[-1] || chance(0.5));
    if (by_rows) return {matmul(x.tensor, transpose(y)) / shape[-1], x.bound * other.bound};
    return {matmul(transpose(x.tensor), y) / shape[-2], x.bound * other.bound};
  }

  void differentiate(Tensor loss, Tensors& results) {
    for (const Variable& variable : variables_) loss = loss + mean(square(variable));
    for (const Tensor& source : sources_) {
      // The gradient of a mean would otherwise be too small for an error in it to show.
      const double scale = std::sqrt(static_cast<double>(source.shape().elements()));
      results.set("gradient" + std::to_string(results.size()), gradient(loss, source) * scale);
    }
    for (const auto& [variable, value] : gradients(loss, variables_)) {
      variable.assign(variable * 0.5 - tanh(value));
    }
  }

  Random random_;
  std::vector<Variable> variables_;
  std::vector<Value> pool_;
  std::vector<Tensor> sources_;
  std::int64_t most_elements_ = 0;
};

}  // namespace

RandomGraph::RandomGraph(std::uint64_t seed, RandomGraphOptions options) {
  Random random(seed);
  const std::int64_t rows = options.rows;
  const std::int64_t middles[] = {1, 2, 4, 7, rows <= 32 ? rows : 3};
  const std::int64_t widths[] = {3, 16, 19, 32, 40, rows <= 32 ? rows : 24};
  const std::int64_t middle = middles[random.below(std::ssize(middles))];
  const std::int64_t width = widths[random.below(std::ssize(widths))];

  Array pixels(u8, {rows, middle, width});
  for (std::uint8_t& value : pixels.mutable_values<std::uint8_t>()) value = random.below(256);
  inputs = {{"pixels", pixels},
            {"weights", noise({rows, 1, 1}, random)},
            {"flat", noise({rows, width}, random)},
            {"a", noise(pixels.shape(), random)},
            {"b", noise(pixels.shape(), random)}};
  variables = {Variable("scale", noise({width}, random)), Variable("bias", noise({width}, random)),
               Variable("table", noise({middle, width}, random))};
  body = [random, ops = options.ops, state = variables](const Tensors& tensors) {
    return Builder(random, tensors, state).build(ops);
  };
}

}  // namespace lockstep::test
