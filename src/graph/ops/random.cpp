// Counter-based random numbers, in plain u32 ops so that every back end draws the same bits.
#include <numbers>

#include "core/threefry.hpp"
#include "graph/ops/rules.hpp"

namespace lockstep {
namespace {

using Words = std::array<Tensor, 2>;

Words encrypt(const Operand& operand, const Words& counter) {
  const Tensor key = graph::tensor_of(operand);
  if (graph::type_of(key) != Type{u32, {2}}) {
    fail(ErrorKind::wrong_type, "a random key is a u32[2], but this is {}.", graph::describe(key),
         Hint("Get one from RandomStream::next_key."));
  }
  const auto word = [&](int index) { return reshape(slice(key, 0, index, index + 1), {}); };
  return threefry(Words{word(0), word(1)}, counter, graph::rotate_left);
}

Words draw(const Operand& key, const Shape& shape) {
  return encrypt(key, {cast(graph::positions(shape), u32), full({}, 0, u32)});
}

/// The top 24 bits, which an f32 holds exactly, as a fraction.
Tensor to_fraction(const Tensor& bits) {
  return cast(cast(shift_right(bits, 8), i32), f32) * 0x1p-24;
}

}  // namespace

Tensor random_bits(const Operand& key, const Shape& shape) {
  const CallSite site(key.where);
  return draw(key, shape)[0];
}

Tensor random_uniform(const Operand& key, const Shape& shape) {
  const CallSite site(key.where);
  return to_fraction(random_bits(key, shape));
}

Tensor random_normal(const Operand& key, const Shape& shape) {
  const CallSite site(key.where);
  // Box and Muller's transform.
  const auto [radius, angle] = draw(key, shape);
  return sqrt(-2 * log(1 - to_fraction(radius))) * cos(2 * std::numbers::pi * to_fraction(angle));
}

Tensor fork_key(const Operand& key, const Operand& branch) {
  const CallSite site(key.where);
  const Tensor number = graph::tensor_of(branch, u32);
  if (graph::type_of(number) != Type{u32, {}}) {
    fail(ErrorKind::wrong_type, "fork_key needs a u32 scalar to branch on, but got {}.",
         graph::describe(number));
  }
  // Draws have 0 in the counter's second word, so 1 and 2 keep forks apart from them.
  return encrypt(key, {number, constant(Array({2}, {1U, 2U}))})[0];
}

}  // namespace lockstep
