#include <cmath>
#include <numbers>

#include "lockstep/lockstep.hpp"
#include "support/testing.hpp"
#include "support/weights.hpp"

namespace lockstep::test {
namespace {

Array through(const Layer& layer, const Array& x, Mode mode = inference) {
  return eval([&](const Tensor& t) { return layer(t, mode); }, x);
}

Array one_to_nine() { return floats({1, 3, 3, 1}, {1, 2, 3, 4, 5, 6, 7, 8, 9}); }

std::int64_t zeros_in(const Array& x) { return std::ranges::count(x.values(), 0.F); }

TEST(Dense, MultipliesAddsItsBiasAndActivates) {
  const Dense dense(2, {.activation = "relu", .initializer = holding({1, 2, 3, -4})});
  const Array x = floats({2, 2}, {1, 1, 2, 0});
  EXPECT_EQ(through(dense, x), floats({2, 2}, {4, 0, 2, 4}));
  dense.weights()["bias"].set_value(floats({2}, {-3, 5}));
  EXPECT_EQ(through(dense, x), floats({2, 2}, {1, 3, 0, 9}));
}

TEST(Dense, ActsOnTheLastAxisOfAnyDtype) {
  const Dense dense(1, {.use_bias = false, .initializer = holding({1, 10})});
  EXPECT_EQ(through(dense, Array({1, 2, 2}, std::vector<std::uint8_t>{1, 2, 3, 255})),
            floats({1, 2, 1}, {21, 2553}));
  EXPECT_EQ(dense.weights().names(), std::vector<std::string>{"kernel"});
}

TEST(Conv2D, SlidesItsKernelWithStridePaddingAndDilation) {
  const auto convolve = [](Conv2DOptions options) {
    options.initializer = holding({1, 0, 0, 10});
    return through(Conv2D(1, 2, options), one_to_nine());
  };
  EXPECT_EQ(convolve({}), floats({1, 2, 2, 1}, {51, 62, 84, 95}));
  EXPECT_EQ(convolve({.stride = 2, .padding = same}), floats({1, 2, 2, 1}, {51, 3, 7, 9}));
  EXPECT_EQ(convolve({.dilation = 2}), floats({1, 1, 1, 1}, {91}));
}

TEST(Conv2D, KeepsGroupsApart) {
  const Conv2D conv(2, 1, {.groups = 2, .initializer = holding({2, 3})});
  EXPECT_EQ(through(conv, floats({1, 1, 1, 2}, {1, 10})), floats({1, 1, 1, 2}, {2, 30}));
}

TEST(Pooling, TakesTheLargestOrTheMeanWithoutCountingPadding) {
  EXPECT_EQ(through(MaxPool2D(), one_to_nine()), floats({1, 1, 1, 1}, {5}));
  EXPECT_EQ(through(MaxPool2D(2, {.stride = 1}), one_to_nine()),
            floats({1, 2, 2, 1}, {5, 6, 8, 9}));
  EXPECT_EQ(through(AveragePool2D(2, {.padding = same}), one_to_nine()),
            floats({1, 2, 2, 1}, {3, 4.5, 7.5, 9}));
  EXPECT_EQ(through(GlobalAveragePool2D(), floats({1, 2, 1, 2}, {1, 10, 3, 30})),
            floats({1, 2}, {2, 20}));
}

TEST(Normalization, StandardisesByItsExamplesAndOnlyCentresAConstant) {
  const Normalization layer(floats({2, 3}, {1, 0.1, -1e30, 5, 0.1, 1e30}));
  EXPECT_TRUE(near(through(layer, floats({1, 3}, {9, 2.1, 5e29}), training),
                   floats({1, 3}, {3, 2, 0.5}), 1e-6));
  EXPECT_TRUE(layer.trainable_variables().empty());
  EXPECT_TRUE(fails_with([&] { through(layer, floats({1, 2}, {1, 2})); }, {"3 features"}));
  EXPECT_TRUE(
      fails_with([] { Normalization(floats({1, 2}, {1, NAN})); }, {this_line(), "feature 1"}));
}

TEST(Activation, FollowsItsFormula) {
  const double x = std::log(3);
  const auto activated = [&](const char* name) {
    return through(Activation(name), floats({1, 2}, {-x, x}));
  };
  EXPECT_TRUE(near(activated("linear"), floats({1, 2}, {-x, x}), 0));
  EXPECT_TRUE(near(activated("ReLU"), floats({1, 2}, {0, x}), 0));
  EXPECT_TRUE(near(activated("sigmoid"), floats({1, 2}, {0.25, 0.75}), 1e-6));
  EXPECT_TRUE(near(activated("swish"), floats({1, 2}, {-0.25 * x, 0.75 * x}), 1e-6));
  EXPECT_TRUE(near(activated("tanh"), floats({1, 2}, {-0.8, 0.8}), 1e-6));
  EXPECT_TRUE(near(activated("softmax"), floats({1, 2}, {0.1, 0.9}), 1e-6));
}

/// An activation's values and slopes.
Arrays with_slopes(const std::function<Tensor(const Tensor&)>& function, const Array& x) {
  return eval(
      [&](const Tensors& in) -> Tensors {
        const Tensor y = function(in["x"]);
        return {{"y", y}, {"slope", gradient(sum(y), in["x"])}};
      },
      {{"x", x}});
}

TEST(Activation, GeluAndItsSlopeAreWithinAMillionthOfThoseWithErf) {
  const Array x = uniform({4000}, 1, -10, 10);
  std::vector<double> values;
  std::vector<double> slopes;
  for (const double v : x.values()) {
    const double below = std::erfc(-v / std::numbers::sqrt2) / 2;
    values.push_back(v * below);
    slopes.push_back(below + v * std::exp(-v * v / 2) / std::sqrt(2 * std::numbers::pi));
  }
  const Arrays results = with_slopes([](const Tensor& t) { return gelu(t); }, x);
  EXPECT_TRUE(near(results["y"], floats({4000}, values), 1e-6));
  EXPECT_TRUE(near(results["slope"], floats({4000}, slopes), 1e-6));
}

TEST(Activation, StaysFiniteOnHugeInputs) {
  for (const auto& [name, floor] : Named<double>{{"elu", -1}, {"gelu", 0}, {"softplus", 0}}) {
    const Activation activation(name);
    const Arrays results =
        with_slopes([&](const Tensor& t) { return activation(t); }, floats({2}, {-1e30, 1e30}));
    EXPECT_TRUE(near(results["y"], floats({2}, {floor, 1e30}), 1e-6)) << name;
    EXPECT_TRUE(near(results["slope"], floats({2}, {0, 1}), 1e-6)) << name;
  }
}

TEST(GeM, AndBothItsGradientsAreRightOnNegativeZeroAndHugeInputs) {
  const std::vector<std::array<double, 2>> channels = {{-5, -1},     {0, 0},   {-1, 2},
                                                       {1e30, 5e29}, {0, 1e4}, {1e-5, 3e-5}};
  for (const double p : {1.0, 2.5, 3.0, 10.0}) {
    for (const auto& [a, b] : channels) {
      const GeM gem({.p = p});
      const Arrays results = eval(
          [&](const Tensors& in) -> Tensors {
            const Tensor y = sum(gem(in["x"]));
            return {{"y", y},
                    {"by_x", gradient(y, in["x"])},
                    {"by_p", gradients(y, gem.trainable_variables())[0].value}};
          },
          {{"x", floats({1, 1, 2, 1}, {a, b})}});
      // The plain formula, which doubles can hold.
      const double u = std::max(a, 1e-6);
      const double v = std::max(b, 1e-6);
      const double y = std::pow((std::pow(u, p) + std::pow(v, p)) / 2, 1 / p);
      const auto by_x = [&](double x) { return x > 1e-6 ? std::pow(x / y, p - 1) / 2 : 0; };
      const auto by_p = [&](double x) { return std::pow(x / y, p) * std::log(x / y) / 2; };
      SCOPED_TRACE(testing::Message() << "p " << p << " on " << a << ", " << b);
      EXPECT_NEAR(results["y"].item() / y, 1, 1e-4);
      EXPECT_TRUE(near(results["by_x"], floats({1, 1, 2, 1}, {by_x(a), by_x(b)}), 1e-4));
      EXPECT_NEAR(results["by_p"].item() / y, (by_p(u) + by_p(v)) / p, 1e-4);
    }
  }
}

TEST(GeM, HasAnExponentThatIsTrainedAndSaved) {
  // The target is the maximum, which a larger exponent comes nearer to.
  const TempDir dir;
  const Sequential model(input("x", {1, 2, 1}), {GeM()});
  model.compile({.optimizer = SGD({.learning_rate = 1}), .loss = MeanSquaredError()});
  model.fit(floats({1, 1, 2, 1}, {1, 4}), floats({1}, {4}), {.verbose = false});
  EXPECT_GT(values_of(model)["gem/p"].item(), 3.1);
  model.save(dir.path());
  EXPECT_EQ(values_of(load(dir.path())), values_of(model));
}

TEST(Embedding, RefusesANumberThatHasNoVector) {
  const Embedding embedding(3, 1, {.initializer = holding({10, 20, 30})});
  EXPECT_EQ(through(embedding, Array({2}, {2, 0})), floats({2, 1}, {30, 10}));
  EXPECT_TRUE(fails_with([&] { through(embedding, Array({2}, {0, 3})); },
                         {"layers_test.cpp:", "number 3 is out of range", "0 to 2"}));
}

TEST(Decoder, IsSavedAndLoadedWithItsSettings) {
  const Sequential model(input("x", {3, 4, 2}),
                         {Conv2DTranspose(6, 3, {.stride = 2, .padding = 1, .output_padding = 1}),
                          GroupNorm(3, {.epsilon = 0.5}), UpSampling2D({1, 2}, {"bicubic"})});
  const TempDir dir;
  model.save(dir.path());
  const Array x = uniform({2, 3, 4, 2}, 1);
  EXPECT_EQ(model.predict(x).shape(), (Shape{2, 6, 16, 6}));
  EXPECT_EQ(load(dir.path()).predict(x), model.predict(x));
  EXPECT_TRUE(fails_with([] { GroupNorm()(input("x", {4, 4, 6})); }, {this_line(), "32 groups"}));
  EXPECT_TRUE(fails_with([] { UpSampling2D(2, {"linear"}); }, {this_line(), "bilinear"}));
}

TEST(StochasticDepth, DropsWholeExamplesAndScalesTheRestInTrainingAlone) {
  const Array x = floats({2000, 2, 2}, std::vector(8000, 3.0));
  const StochasticDepth layer(0.25);
  EXPECT_EQ(through(layer, x), x);
  const Array y = through(layer, x, training);
  std::int64_t dropped = 0;
  for (std::int64_t i = 0; i < 2000; ++i) {
    const double level = y.at(4 * i) == 0 ? 0 : 4;
    ASSERT_EQ(y.row(i), floats({2, 2}, std::vector(4, level)));
    dropped += level == 0 ? 1 : 0;
  }
  EXPECT_NEAR(dropped, 500, 5 * std::sqrt(2000 * 0.25 * 0.75));
}

TEST(Layers, FlattenRescaleAndAdd) {
  EXPECT_EQ(through(Flatten(), one_to_nine()), one_to_nine().reshape({1, 9}));
  EXPECT_EQ(
      through(Rescaling(0.5, {.offset = -1}), Array({1, 2}, std::vector<std::uint8_t>{0, 255})),
      floats({1, 2}, {-1, 126.5}));
  EXPECT_EQ(
      eval([](const Tensor& x) { return Add()({x, x * 10, x * 100}); }, floats({1, 2}, {1, 2})),
      floats({1, 2}, {111, 222}));
}

/// Channel 0 has mean 2 and variance 1; channel 1 has mean 20 and variance 100.
Array two_channels() { return floats({2, 2, 1, 2}, {1, 10, 1, 10, 3, 30, 3, 30}); }

Array normalized_with(double epsilon) {
  const double a = 1 / std::sqrt(1 + epsilon);
  const double b = 10 / std::sqrt(100 + epsilon);
  return floats({2, 2, 1, 2}, {-a, -b, -a, -b, a, b, a, b});
}

TEST(BatchNorm, DefaultsToKerassConventions) {
  const BatchNorm norm;
  EXPECT_TRUE(near(through(norm, two_channels(), training), normalized_with(1e-3), 1e-6));
  EXPECT_TRUE(near(values_of(norm)["moving_mean"], floats({2}, {0.02, 0.2}), 1e-6));
  EXPECT_TRUE(near(values_of(norm)["moving_variance"], floats({2}, {1, 1.99}), 1e-6));
}

TEST(BatchNorm, TakesPyTorchsConventions) {
  const BatchNorm norm({.momentum = 0.9, .epsilon = 1e-5, .unbiased = true});
  EXPECT_TRUE(near(through(norm, two_channels(), training), normalized_with(1e-5), 1e-6));
  EXPECT_TRUE(near(values_of(norm)["moving_mean"], floats({2}, {0.2, 2}), 1e-6));
  EXPECT_TRUE(near(values_of(norm)["moving_variance"],
                   floats({2}, {0.9 + 0.1 * 4 / 3, 0.9 + 10.0 * 4 / 3}), 1e-6));
}

TEST(BatchNorm, UsesAndKeepsItsStoredStatisticsInInferenceAndWhenFrozen) {
  const BatchNorm norm({.epsilon = 0});
  (void)norm(input("x", {1}));
  const Arrays stored = {{"gamma", floats({1}, {6})},
                         {"beta", floats({1}, {1})},
                         {"moving_mean", floats({1}, {2})},
                         {"moving_variance", floats({1}, {4})}};
  for (const auto& [name, value] : stored) norm.weights()[name].set_value(value);
  const Array x = floats({2, 1}, {3, 10});
  EXPECT_EQ(through(norm, x), floats({2, 1}, {4, 25}));
  norm.set_trainable(false);
  EXPECT_EQ(through(norm, x, training), floats({2, 1}, {4, 25}));
  EXPECT_EQ(values_of(norm), stored);
  norm.set_trainable(true);
  EXPECT_EQ(norm.trainable_variables().size(), 2);
}

TEST(BatchNorm, StaysFiniteOnOneRow) {
  const BatchNorm norm({.momentum = 0.5, .unbiased = true});
  EXPECT_EQ(through(norm, floats({1, 1}, {8}), training), floats({1, 1}, {0}));
  EXPECT_EQ(values_of(norm)["moving_variance"], floats({1}, {0.5}));
}

TEST(Dropout, ZeroesItsShareAndScalesTheRestInTrainingAlone) {
  const Array x = floats({100, 100}, std::vector(10000, 3.0));
  const Dropout dropout(0.25);
  EXPECT_EQ(through(dropout, x), x);
  const Array y = through(dropout, x, training);
  // Five standard deviations of the binomial count.
  EXPECT_NEAR(zeros_in(y), 2500, 5 * std::sqrt(10000 * 0.25 * 0.75));
  EXPECT_EQ(std::ranges::count(y.values(), 4.F), 10000 - zeros_in(y));
}

TEST(Dropout, DrawsAnewForEachRowLayerCallAndStepAndARerunRepeatsIt) {
  const auto two_steps = [](std::uint64_t seed) {
    const Symbol x = input("x", {64});
    const Dropout shared(0.5);
    const Model model(x, {{"a", shared(x)}, {"b", shared(x)}, {"c", Dropout(0.5)(x)}},
                      {.seed = seed});
    const Function step =
        Strategy().function([&](const Tensors& batch) { return model(batch, training); });
    const Arrays batch = {{"x", floats({2, 64}, std::vector(128, 1.0))}};
    return std::vector{step(batch), step(batch)};
  };
  const std::vector<Arrays> steps = two_steps(1);
  EXPECT_NE(steps[0]["a"].row(0), steps[0]["a"].row(1));
  EXPECT_NE(steps[0]["a"], steps[0]["b"]);
  EXPECT_NE(steps[0]["a"], steps[0]["c"]);
  EXPECT_NE(steps[0]["a"], steps[1]["a"]);
  EXPECT_EQ(two_steps(1), steps);
  EXPECT_NE(two_steps(2), steps);
}

TEST(Initializers, FillTheRangeThatTheFansGive) {
  const auto reach = [](const Initializer& initializer) {
    Random random(1);
    const Array values = initializer({3, 3, 20, 40}, random);
    const auto [low, high] = std::ranges::minmax(values.values());
    return floats({2}, {low, high});
  };
  const double glorot = std::sqrt(6.0 / (9 * 20 + 9 * 40));
  const double he = std::sqrt(6.0 / (9 * 20));
  EXPECT_TRUE(near(reach(glorot_uniform()), floats({2}, {-glorot, glorot}), 1e-3));
  EXPECT_TRUE(near(reach(he_uniform()), floats({2}, {-he, he}), 1e-3));
}

TEST(Initializers, HaveKerassVarianceAndReachUnderEachName) {
  // A normal distribution that is cut off at two deviations keeps this much of its deviation.
  const double kept = 0.87962566;
  Named<std::array<double, 2>> expected = {{"RandomUniform", {0.05 / std::sqrt(3), 0.05}},
                                           {"truncated_normal", {0.05 * kept, 0.1}}};
  for (const auto& [name, variance] :
       Named<double>{{"Glorot", 2.0 / (450 + 900)}, {"he_", 2.0 / 450}, {"LECUN_", 1.0 / 450}}) {
    expected.set(name + "Uniform", {std::sqrt(variance), std::sqrt(3 * variance)});
    expected.set(name + "Normal", {std::sqrt(variance), 2 * std::sqrt(variance) / kept});
  }
  const auto measure = [](const std::string& name) {
    Random random(1);
    const Array values = initializer_named(name)({3, 3, 50, 100}, random);
    double squares = 0;
    for (const double value : values.values()) squares += value * value;
    return std::array<double, 2>{std::sqrt(squares / 45000), std::ranges::max(values.values())};
  };
  for (const auto& [name, wanted] : expected) {
    EXPECT_NEAR(measure(name)[0] / wanted[0], 1, 0.015) << name;
    EXPECT_NEAR(measure(name)[1] / wanted[1], 1, 0.005) << name;
  }
  EXPECT_NEAR(measure("random_normal")[0], 0.05, 0.001);
  EXPECT_GT(measure("random_normal")[1], 3 * 0.05);
  EXPECT_TRUE(fails_with([] { initializer_named("xavier"); }, {this_line(), "\"glorot_uniform\""}));
}

TEST(Initializers, OrthogonalMakesItsShorterSideOrthogonal) {
  Random random(1);
  const Arrays products = eval([&](const Tensors&) -> Tensors {
    const Tensor tall = reshape(constant(orthogonal(3)({2, 3, 2}, random)), {6, 2});
    const Tensor wide = constant(orthogonal(3)({2, 5}, random));
    return {{"tall", matmul(transpose(tall), tall)}, {"wide", matmul(wide, transpose(wide))}};
  });
  for (const auto& [name, product] : products) {
    EXPECT_TRUE(near(product, floats({2, 2}, {9, 0, 0, 9}), 1e-6)) << name;
  }
}

TEST(Penalty, CountsASharedKernelOnceAndAFrozenOneNotAtAll) {
  const Dense dense(1, {.initializer = holding({-3}), .penalty = {.l1 = 1, .l2 = 10}});
  const Sequential model(input("x", {1}), {dense, dense});
  const auto penalty = [&] {
    return eval([&](const Tensors&) -> Tensors { return {{"p", model.penalty()}}; })["p"].item();
  };
  EXPECT_EQ(penalty(), 3 + 90);
  dense.set_trainable(false);
  EXPECT_EQ(penalty(), 0);
}

TEST(LayerErrors, NameTheLineTheLayerAndBothShapes) {
  const Dense dense(2, {.name = "head"});
  (void)dense(input("x", {3}));
  const Symbol wide = input("y", {5});
  EXPECT_TRUE(fails_with([&] { dense(wide); }, {this_line(), "\"head\"", "for 3 input", ", 5]"}));
  const Array rows(f32, {7, 4});
  const auto [line, call] = std::pair(this_line(), [&](const Tensor& x) { return dense(x); });
  EXPECT_TRUE(fails_with([&, call = call] { eval(call, rows); }, {line, "f32[7, 4]"}));
  EXPECT_TRUE(fails_with([&] { Conv2D(1, 3)(wide); }, {this_line(), "\"conv2d\"", "height"}));
  const Symbol tiny = input("z", {2, 2, 1});
  EXPECT_TRUE(fails_with([&] { Conv2D(1, 3)(tiny); }, {this_line(), "\"conv2d\""}));
  EXPECT_TRUE(fails_with([&] { MaxPool2D()(wide); }, {this_line(), "\"max_pool2d\""}));
  EXPECT_TRUE(fails_with([&] { Add()({wide, tiny}); }, {this_line(), "cannot add"}));
  const Concatenate rowwise({.axis = 0});
  EXPECT_TRUE(fails_with([&] { rowwise({wide, wide}); }, {this_line(), "is the batch"}));
  EXPECT_TRUE(fails_with([&] { Reshape({2, 2})(wide); }, {this_line(), "\"reshape\"", ", 5]"}));
  EXPECT_TRUE(fails_with([&] { GeM()(wide); }, {this_line(), "\"gem\"", "height"}));
  const SeparableConv2D separable(2, 1);
  (void)separable(tiny);
  const Symbol deep = input("z", {2, 2, 3});
  EXPECT_TRUE(fails_with([&] { separable(deep); }, {this_line(), "for 1 input", ", 3]"}));
}

TEST(LayerErrors, SenselessSettingsAreRefusedWhereTheyAreWritten) {
  EXPECT_TRUE(fails_with([] { Dense(0); }, {this_line(), "at least one output"}));
  EXPECT_TRUE(fails_with([] { Activation("rleu"); }, {this_line(), "\"rleu\"", "\"relu\""}));
  EXPECT_TRUE(fails_with([] { Dense(1, {.penalty = {.l2 = -1}}); }, {this_line(), "penalt"}));
  EXPECT_TRUE(fails_with([] { Conv2D(3, 1, {.groups = 2}); }, {this_line(), "2 groups"}));
  EXPECT_TRUE(fails_with([] { BatchNorm({.momentum = 2}); }, {this_line(), "momentum"}));
  EXPECT_TRUE(fails_with([] { Dropout(1); }, {this_line(), "rate"}));
  EXPECT_TRUE(fails_with([] { GeM({.p = 0}); }, {this_line(), "its p"}));
  EXPECT_TRUE(fails_with([] { Embedding(0, 4); }, {this_line(), "one vector"}));
  EXPECT_TRUE(fails_with([] { LayerNorm({.epsilon = -1}); }, {this_line(), "epsilon"}));
  EXPECT_TRUE(fails_with([] { DepthwiseConv2D(3, {.depth_multiplier = 0}); }, {"multiplier"}));
  EXPECT_TRUE(fails_with([] { Rescaling(1, {.offset = NAN}); }, {this_line(), "finite"}));
  EXPECT_TRUE(fails_with([] { Flatten({.name = "a/b"}); }, {this_line(), "a/b"}));
  EXPECT_TRUE(fails_with([] { input("x", {-1, 3}); }, {this_line(), "without the batch axis"}));
}

}  // namespace
}  // namespace lockstep::test
