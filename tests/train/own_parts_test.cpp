// Losses that a layer adds, a test step of one's own, and inputs of any size.
#include "core/handles.hpp"
#include "nn/network.hpp"
#include "support/strategies.hpp"
#include "support/training.hpp"
#include "support/weights.hpp"

namespace lockstep::test {
namespace {

/// Its input, whose mean square it adds to the loss.
struct Costly : Module {
  Tensor call(const Tensor& x) override {
    add_loss(mean(square(x)));
    return x;
  }
};

/// The errors are 1, 1 and 4.
data::Dataset three_rows() {
  return data::arrays({{"x", floats({3, 1}, {1, 2, 4})}, {"label", floats({3, 1}, {0, 1, 0})}});
}

TEST(OwnParts, AnAddedLossCountsEachRowOnce) {
  for (const char* name : {"cpu", "cpu:3"}) {
    const Scope scope = Strategy(name).scope();
    const Sequential model(input("x", {1}), {Costly()});
    model.compile({.loss = "mae"});
    EXPECT_NEAR(model.evaluate(three_rows().batch(2))["loss"], (6 + 21) / 3.0, 1e-5) << name;
  }
}

TEST(OwnParts, AnAddedLossIsTrainedOn) {
  const Sequential model(input("x", {1}),
                         {Dense(1, {.use_bias = false, .initializer = ones()}), Costly()});
  model.compile({.optimizer = SGD({.learning_rate = 0.01}), .loss = "mae"});
  model.fit(three_rows().batch(3), {.verbose = false});
  // The gradient is mean(x) + 2 mean(x^2).
  EXPECT_NEAR(model.trainable_variables()[0].value().item(), 1 - 0.01 * (7 + 2 * 21) / 3, 1e-6);
}

TEST(OwnParts, ATestStepTakesThePlaceOfTheScoring) {
  const Sequential model(input("x", {1}), {Rescaling(2)});
  model.compile({.loss = "mae", .test_step = [&](const Tensors& batch) -> Tensors {
                   return {{"doubled", mean(model(batch["x"]))}};
                 }});
  const Scores scores = model.evaluate(three_rows().batch(2));
  EXPECT_EQ(scores.names(), std::vector<std::string>{"doubled"});
  EXPECT_NEAR(scores["doubled"], 14 / 3.0, 1e-5);
}

TEST(OwnParts, AModelThatTakesAnySizeStillDoesOnceLoaded) {
  const TempDir folder;
  const Sequential model(input("x", {2, 2, 1}), {GlobalMaxPool2D()});
  const Array wide = floats({1, 1, 3, 1}, {1, 5, 2});
  EXPECT_THROW((void)model.predict(wide), Error);
  network_of(model)->takes_any_size = true;
  model.save(folder / "model");
  EXPECT_EQ(load(folder / "model").predict(wide).item(), 5);
}

}  // namespace
}  // namespace lockstep::test
