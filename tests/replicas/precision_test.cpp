#include <cmath>
#include <fstream>

#include "support/strategies.hpp"
#include "support/training.hpp"

namespace lockstep::test {
namespace {

class InBf16 : public ::testing::TestWithParam<std::string> {
 protected:
  const Strategy strategy{GetParam(),
                          {.threads = 3, .precision = MatrixPrecision::bf16, .preallocate = false}};

 private:
  const Scope scope_ = strategy.scope();
};

INSTANTIATE_TEST_SUITE_P(, InBf16,
                         ::testing::ValuesIn(strategy_names({"cpu", "cpu:3", "xla-cpu:2"})),
                         [](const auto& each) { return identifier(each.param); });

TEST_P(InBf16, AProductIsRoundedAndSumsWeightsAndLabelsAreNot) {
  EXPECT_EQ(strategy.precision(), MatrixPrecision::bf16);
  // bf16 keeps 8 bits: it makes 1 of this, 256 of 257, and 81,408 of 81,312.
  constexpr float fine = 1 + 0x1p-10F;
  constexpr std::int64_t classes = 81313;
  const Variable w("w", Array({1, 1}, {fine}));
  const SGD optimizer({.learning_rate = 0x1p-20});
  const Arrays results = strategy.function([&](const Tensors& in) -> Tensors {
    const Tensor product = matmul(in["x"], w);
    const Tensor total = sum(in["x"] * w);
    optimizer.apply_gradients(gradients(sum(product), {w}));
    const Tensor logits = 20 * one_hot(in["label"], classes) * product;
    return {{"product", product},
            {"sum", total},
            {"label", argmax(logits)},
            {"loss", mean(cross_entropy(logits, in["label"]))}};
  })({{"x", Array({2, 1}, {1.F, 1.F})}, {"label", Array({2}, {257, 81312})}});
  EXPECT_EQ(results["product"], Array({2, 1}, {1.F, 1.F}));
  EXPECT_EQ(results["sum"].item(), 2 * fine);
  EXPECT_EQ(results["label"], Array({2}, {257, 81312}));
  EXPECT_NEAR(results["loss"].item(), std::log1p((classes - 1) * std::exp(-20.0)), 1e-6);
  EXPECT_EQ(w.value().item(), fine - 0x1p-19F);
}

TEST_P(InBf16, TrainingFollowsTrainingInF32) {
  const Trained exact = train_ten_steps(Strategy());
  const Trained rounded = train_ten_steps(strategy);
  const double apart = drift(exact.weights, rounded.weights, exact.start);
  // Each product is off by up to 2^-8.
  EXPECT_GT(apart, drift_limit);
  EXPECT_LT(apart, 8 * 0x1p-8);
}

// Padding rows hold anything, and must be taken out of a product whose operands are bf16 too.
TEST_P(InBf16, AKernelsGradientIsExactOnAnUnevenBatch) {
  const Variable kernel("kernel", Array({1, 1, 1, 1}, {1.F}));
  Array x(f32, {7, 10, 10, 1});
  std::ranges::fill(x.mutable_values(), 0.5F);
  const Array slope = eval(
      [&](const Tensor& in) {
        return gradients(sum(conv2d(conv2d(1 / in, kernel), kernel)), {kernel})[0].value;
      },
      x);
  EXPECT_EQ(slope.item(), 2 * 700 * 2);
}

TEST_P(InBf16, AStepThatOnlyReadsAWeightSeesEachChangeOfIt) {
  const Variable w("w", Array({1, 1}, {2.F}));
  const Function read =
      strategy.function([&](const Tensors& in) -> Tensors { return {{"y", matmul(in["x"], w)}}; });
  const auto product = [&] { return read({{"x", Array({1, 1}, {1.F})}})["y"].item(); };
  EXPECT_EQ(product(), 2);
  EXPECT_EQ(product(), 2);
  w.set_value(Array({1, 1}, {3.F}));
  EXPECT_EQ(product(), 3);
  // Another strategy on the same devices shares the variable, and has an arena of its own.
  Strategy(GetParam(), {.preallocate = false}).function([&](const Tensors&) -> Tensors {
    w.assign(w + 1);
    return {};
  })({});
  EXPECT_EQ(product(), 4);
}

TEST(Precision, ARerunInBf16HasTheSameBits) {
  const auto train = [] {
    return train_ten_steps(Strategy("cpu:2", {.threads = 3, .precision = MatrixPrecision::bf16}));
  };
  EXPECT_TRUE(train().weights == train().weights);
}

TEST(Precision, AProgramCompiledInOneIsNotTakenForTheOther) {
  const Array x({1, 1}, {257.F});
  const auto squared = [&](MatrixPrecision precision) {
    const Scope scope = Strategy("cpu", {.precision = precision}).scope();
    return eval([](const Tensor& in) { return matmul(in, in); }, x).item();
  };
  EXPECT_EQ(squared(MatrixPrecision::f32), 257 * 257);
  EXPECT_EQ(squared(MatrixPrecision::bf16), 256 * 256);
  EXPECT_EQ(squared(MatrixPrecision::f32), 257 * 257);
}

TEST(Precision, AutomaticIsBf16WhereTheProcessorHasIt) {
  if (std::getenv("LOCKSTEP_MAX_ISA") != nullptr) GTEST_SKIP() << "LOCKSTEP_MAX_ISA is set";
  bool has_bf16 = false;
  std::ifstream processor("/proc/cpuinfo");
  for (std::string word; processor >> word;) has_bf16 = has_bf16 || word == "avx512_bf16";
  EXPECT_EQ(Strategy("cpu:2", {.precision = MatrixPrecision::automatic}).precision(),
            has_bf16 ? MatrixPrecision::bf16 : MatrixPrecision::f32);
}

}  // namespace
}  // namespace lockstep::test
