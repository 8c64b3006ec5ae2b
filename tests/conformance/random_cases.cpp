// Every back end must draw the very bits that the host's Threefry gives.
#include <bit>
#include <cmath>
#include <numbers>

#include "conformance/cases.hpp"
#include "core/threefry.hpp"

namespace lockstep::conformance {
namespace {

using Arguments = const std::vector<Values>&;
using Words = std::array<std::uint32_t, 2>;

Words encrypt(const Values& key, const Words& counter) {
  const Words words = {static_cast<std::uint32_t>(key.data[0]),
                       static_cast<std::uint32_t>(key.data[1])};
  return threefry(words, counter, [](std::uint32_t x, int bits) { return std::rotl(x, bits); });
}

double fraction(std::uint32_t bits) { return (bits >> 8) * 0x1p-24; }

Case draw_case(std::string name, Tensor (*op)(const Operand&, const Shape&), DType dtype,
               double (*expected)(const Words&), double tolerance = 0) {
  Case made{std::move(name), {}, tolerance};
  for (const Shape& shape : {Shape{}, Shape{19}, Shape{3, 5, 77}, Shape{17, 601}}) {
    made.trials.push_back({{any(u32, {2})},
                           [=](const Operands& x) { return op(x[0], shape); },
                           [=](Arguments x) {
                             std::uint32_t position = 0;
                             return tabulate(dtype, shape, [&](const Index&) {
                               return expected(encrypt(x[0], {position++, 0}));
                             });
                           }});
  }
  return made;
}

Case random_bits_case() {
  Case made = draw_case("random_bits", random_bits, u32,
                        [](const Words& words) -> double { return words[0]; });
  // Random123's known answer for a key and a counter of zeros.
  made.trials.push_back({{literal(u32, {2}, {0, 0})},
                         [](const Operands& x) { return random_bits(x[0], {}); },
                         [](Arguments) { return Values(Array::scalar(0x6B200159U)); }});
  return made;
}

Case fork_key_case() {
  return {
      "fork_key",
      {{{any(u32, {2}), any(u32, {})},
        [](const Operands& x) { return fork_key(x[0], x[1]); },
        [](Arguments x) {
          const auto branch = static_cast<std::uint32_t>(x[1].data[0]);
          return Values(Array({2}, {encrypt(x[0], {branch, 1})[0], encrypt(x[0], {branch, 2})[0]}));
        }}}};
}

double box_muller(const Words& words) {
  return std::sqrt(-2 * std::log(1 - fraction(words[0]))) *
         std::cos(2 * std::numbers::pi * fraction(words[1]));
}

}  // namespace

std::vector<Case> random_cases() {
  return {random_bits_case(),
          draw_case("random_uniform", random_uniform, f32,
                    [](const Words& words) { return fraction(words[0]); }),
          draw_case("random_normal", random_normal, f32, box_muller, 5e-6), fork_key_case()};
}

}  // namespace lockstep::conformance
