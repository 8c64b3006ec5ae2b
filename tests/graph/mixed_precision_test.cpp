// bf16 keeps 8 bits, so it makes 256 of 257. Each test asks which values that happens to.
#include <cmath>

#include "lockstep/attention.hpp"
#include "lockstep/ops.hpp"
#include "lockstep/strategy.hpp"
#include "lockstep/variable.hpp"
#include "support/testing.hpp"

namespace lockstep::test {
namespace {

class MixedPrecision : public ::testing::Test {
 protected:
  /// Two channels of 256 and 1, in any shape. A product with ones makes 257 of them.
  static Array summands(const Shape& shape) {
    Array x(f32, shape);
    for (std::int64_t i = 0; i < x.elements(); ++i) x.mutable_values()[i] = i % 2 == 0 ? 256 : 1;
    return x;
  }

  static Tensor added(const Tensor& x) { return matmul(x, full({2, 1}, 1)); }

 private:
  const Scope scope_ = Strategy("cpu", {.precision = MatrixPrecision::bf16}).scope();
};

TEST_F(MixedPrecision, RoundsImagesAndSequencesOfAnySizeAndLeavesLogits) {
  const auto convolved = [](const Tensor& x) { return conv2d(x, full({1, 1, 2, 1}, 1)); };
  for (const std::int64_t rows : {1, 300}) {
    EXPECT_EQ(eval(convolved, summands({rows, 1, 1, 2})).at(0), 256);
    EXPECT_EQ(eval(added, summands({rows, 3, 2})).at(0), 256);
    EXPECT_EQ(eval(added, summands({rows, 2})).at(0), 257);
  }
}

TEST_F(MixedPrecision, AnActivationThatAProductReadsIsRoundedForAllItsUsers) {
  const Arrays results = eval(
      [](const Tensors& in) -> Tensors {
        const Tensor read = relu(added(in["x"]) + 1);
        const Tensor unread = added(in["x"]) + 3;
        return {
            {"product", matmul(read, full({1, 1}, 1))}, {"read", read * 2}, {"unread", unread * 2}};
      },
      {{"x", summands({2, 3, 2})}});
  EXPECT_EQ(results["read"].at(0), 2 * 256);
  EXPECT_EQ(results["unread"].at(0), 2 * 259);
}

TEST_F(MixedPrecision, ADenseLayerThatAProductReadsIsRoundedAfterItsBiasAlone) {
  const auto twice = [](const Tensor& x) { return matmul(added(x) + 1, full({1, 1}, 1)); };
  EXPECT_EQ(eval(twice, summands({2, 3, 2})).at(0), 258);
}

TEST_F(MixedPrecision, TheScoresOfAttentionAreNotRounded) {
  // The scores are 257 and 256, and the values 1 and 0. Rounded, the scores would be a tie.
  const Arrays inputs = {{"query", summands({1, 1, 2})},
                         {"key", Array({1, 2, 2}, {1.F, 1.F, 1.F, 0.F})},
                         {"value", Array({1, 2, 1}, {1.F, 0.F})}};
  const Arrays results = eval(
      [](const Tensors& in) -> Tensors {
        const auto attended = [&](const Tensor& mask) {
          return scaled_dot_product_attention(in["query"], in["key"], in["value"],
                                              {.mask = mask, .scale = 1});
        };
        return {{"plain", attended({})}, {"masked", attended(in["query"] > 0)}};
      },
      inputs);
  for (const auto& [name, result] : results) {
    EXPECT_NEAR(result.item(), 1 / (1 + std::exp(-1)), 0x1p-9) << name;
  }
}

TEST_F(MixedPrecision, AnInputKeepsItsBitsForOtherUsers) {
  const auto both = [](const Tensor& x) { return (x + 1) - conv2d(x + 1, full({1, 1, 1, 1}, 1)); };
  EXPECT_EQ(eval(both, Array({1, 1, 1, 1}, {256.F})).item(), 1);
}

TEST_F(MixedPrecision, TheGradientOfAnExtremeThatAProductReadsGoesToTheWinner) {
  using Extreme = std::function<Tensor(const Tensor&)>;
  // Each is given 256.5 and 1.5, and is listed with its slopes there.
  const std::vector<std::pair<Extreme, std::vector<float>>> cases = {
      {[](const Tensor& y) { return max(y, 1, keep_dims); }, {1, 0}},
      {[](const Tensor& y) { return min(-y, 1, keep_dims); }, {-1, 0}},
      {[](const Tensor& y) { return maximum(-y, -0.25 * y); }, {-0.25, -0.25}},
      {[](const Tensor& y) { return clip(y, 1.6, 200.4); }, {0, 0}}};
  for (const auto& [extreme, slopes] : cases) {
    const auto slope = [&](const Tensor& x) {
      const Tensor one = full({1, 1}, 1);
      return gradient(sum(matmul(extreme(matmul(x, one) + 0.5), one)), x);
    };
    EXPECT_EQ(eval(slope, summands({1, 2, 1})), Array({1, 2, 1}, slopes));
  }
}

// As in an optimizer that looks a step ahead.
TEST_F(MixedPrecision, AWeightThatComesFromAGradientAndGoesIntoAProductStaysF32) {
  const Variable kernel("kernel", Array({1, 1, 1, 1}, {0.F}));
  const Array second = eval(
      [&](const Tensor& x) {
        kernel.assign(kernel + gradients(sum(conv2d(x, kernel)), {kernel})[0].value);
        return conv2d(x, kernel);
      },
      summands({1, 2, 1, 1}));
  EXPECT_EQ(kernel.value().item(), 257);
  EXPECT_EQ(second.at(1), 256);
}

}  // namespace
}  // namespace lockstep::test
