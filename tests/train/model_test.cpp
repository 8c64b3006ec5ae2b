// Building a model in each of the three ways, and saving it.
#include <cmath>
#include <sstream>

#include "lockstep/lockstep.hpp"
#include "support/testing.hpp"
#include "support/weights.hpp"

namespace lockstep::test {
namespace {

using Names = std::vector<std::string>;

Dense times(double factor) {
  return Dense(1, {.use_bias = false, .initializer = holding({factor})});
}

std::string summary_of(const Model& model) {
  std::ostringstream text;
  model.summary(text);
  return text.str();
}

TEST(Model, WeightsAloneGoIntoOneFileAndBack) {
  const TempDir folder;
  const Sequential saved(input("x", {1}), {times(3)});
  const Sequential other(input("x", {1}), {times(5)});
  EXPECT_TRUE(fails_with([&] { saved.save(folder / "w.safetensors"); }, {"save_weights"}));
  saved.save_weights(folder / "w.safetensors");
  other.load_weights(folder / "w.safetensors");
  EXPECT_EQ(other.predict(Array({1, 1}, {2.F})).item(), 6);
}

TEST(Model, YourOwnLossAndMetricSeeEachTargetBesideItsOwnOutput) {
  const Sequential model(input("x", {1}), {times(1)});
  const Metric total(
      "total",
      [](const Tensor& output, const Tensor& target, const Tensor&) {
        return std::vector{sum(abs(target - output))};
      },
      [](const Metric::Sums& sums) { return sums[0][0]; });
  model.compile(
      {.loss = [](const Tensor& output, const Tensor& target) { return abs(target - output); },
       .metrics = {total}});
  // Each against each, the errors would be 1, 10, 9 and 0.
  const Scores scores = model.evaluate(Array({2, 1}, {0.F, 10.F}), Array({2}, {1.F, 10.F}));
  EXPECT_EQ(scores["loss"], 0.5);
  EXPECT_EQ(scores["total"], 1);
}

struct TwoDense : Module {
  Tensor call(const Tensor& x) override { return second(first(x)); }
  Dense first{4, {.activation = "tanh"}};
  Dense second{2};
};

struct Gain : Module {
  Tensor call(const Tensor& x) override { return inner(x) * weight("gain", {}, filled_with(3)); }
  Dense inner = times(2);
};

TEST(Model, IsTheSameWhetherFunctionalSequentialOrSubclassed) {
  const Symbol x = input("x", {3});
  const Model functional(x, Dense(2)(Dense(4, {.activation = "tanh"})(x)), {.seed = 5});
  const Sequential sequential(x, {Dense(4, {.activation = "tanh"}), Dense(2)}, {.seed = 5});
  const Model subclassed(x, TwoDense(), {.seed = 5});
  EXPECT_EQ(functional.weights().names(),
            (Names{"dense/kernel", "dense/bias", "dense_1/kernel", "dense_1/bias"}));
  EXPECT_EQ(values_of(sequential), values_of(functional));
  EXPECT_EQ(values_of(subclassed), values_of(functional));
  const Array rows = uniform({5, 3}, 1);
  EXPECT_EQ(sequential.predict(rows), functional.predict(rows));
  EXPECT_EQ(subclassed.predict(rows), functional.predict(rows));
  EXPECT_NE(values_of(Model(x, TwoDense(), {.seed = 6})), values_of(functional));
}

TEST(Model, StartsLayersOfOneShapeFromDifferentWeights) {
  const Arrays values = values_of(Sequential(input("x", {3}), {Dense(3), Dense(3)}));
  EXPECT_NE(values["dense/kernel"], values["dense_1/kernel"]);
}

TEST(Model, BindsFeaturesByNameAndAListInOrder) {
  // "input" is also what a layer's only input is called.
  const Symbol side = input("side", {1});
  const Symbol main = input("input", {1});
  const Model model({side, main}, Add()({times(10)(side), main}));
  const Arrays features = {{"input", floats({1, 1}, {1})}, {"side", floats({1, 1}, {2})}};
  EXPECT_EQ(model.predict(features)["output"].item(), 21);
  const auto as_list = [&](const Tensor& x) { return model({x, x * 3}); };
  EXPECT_EQ(eval(as_list, floats({1, 1}, {1})).item(), 13);
}

TEST(Model, CanBeALayerOfAnotherAndShareItsWeights) {
  const Sequential inner(input("x", {1}), {times(3)}, {.name = "inner"});
  const Sequential outer(input("y", {1}), {inner, inner});
  EXPECT_EQ(outer.weights().names(), Names{"inner/dense/kernel"});
  EXPECT_EQ(outer.predict(floats({1, 1}, {1})).item(), 9);
  outer.layer("inner/dense").weights()["kernel"].set_value(floats({1, 1}, {5}));
  EXPECT_EQ(inner.predict(floats({1, 1}, {1})).item(), 5);
  EXPECT_TRUE(fails_with([&] { (void)outer.layer("dense"); }, {this_line(), "\"inner/dense\""}));
}

TEST(Model, KeepsAModeThatWasGivenWhenItWasWired) {
  const Symbol x = input("x", {64});
  const Dropout dropout(0.5);
  const Model model(x, {{"on", dropout(x, training)}, {"off", dropout(x, inference)}});
  const Arrays rows = {{"x", uniform({1, 64}, 1)}};
  EXPECT_NE(model.predict(rows)["on"], rows["x"]);
  EXPECT_EQ(eval([&](const Tensors& in) { return model(in, training); }, rows)["off"], rows["x"]);
}

TEST(Model, RefusesWiringThatCannotWork) {
  const Symbol x = input("x", {1});
  const Symbol y = input("y", {1});
  const Layer a = Flatten({.name = "twin"});
  const Layer b = Flatten({.name = "twin"});
  EXPECT_TRUE(fails_with([&] { Model(x, a(y)); }, {this_line(), "\"y\"", "was not given"}));
  EXPECT_TRUE(fails_with([&] { Model({x, x}, a(x)); }, {this_line(), "two inputs"}));
  EXPECT_TRUE(fails_with([&] { Model(a(x), x); }, {this_line(), "straight from ls::input"}));
  EXPECT_TRUE(fails_with([&] { Sequential(x, {a, b}); }, {this_line(), "\"twin\""}));
}

TEST(Model, RefusesALayerThatIsMadeAnewInEachCall) {
  struct Forgetful : Module {
    Tensor call(const Tensor& x) override { return Dense(1)(x); }
  };
  const Model model(input("x", {1}), Forgetful());
  EXPECT_TRUE(fails_with([&] { (void)model.predict(floats({1, 1}, {1})); }, {"made anew"}));
}

TEST(Summary, ListsShapesAndCountsWeights) {
  const Sequential model(input("image", {8, 8, 3}, u8),
                         {Conv2D(4, 3), BatchNorm(), Flatten(), Dense(10, {.name = "head"})});
  model.layer("conv2d").set_trainable(false);
  EXPECT_EQ(summary_of(model),
            "layer       kind             output for one example  weights\n"
            "image       input            u8[8, 8, 3]                   0\n"
            "conv2d      conv2d (frozen)  f32[6, 6, 4]                112\n"
            "batch_norm  batch_norm       f32[6, 6, 4]                 16\n"
            "flatten     flatten          f32[144]                      0\n"
            "head        dense            f32[10]                   1,450\n"
            "1,578 weights, 1,458 of them trainable\n");
}

TEST(Summary, AccountsForASubclassedBodysOwnWeights) {
  const Model model(input("x", {1}), Gain());
  EXPECT_EQ(model.predict(floats({1, 1}, {1})).item(), 6);
  EXPECT_EQ(summary_of(model),
            "layer   kind   output for one example  weights\n"
            "x       input  f32[1]                        0\n"
            "dense   dense  f32[1]                        1\n"
            "(body)  layer  f32[1]                        1\n"
            "2 weights, 2 of them trainable\n");
}

/// Every built-in layer, with settings other than its defaults.
Model every_layer() {
  const Symbol x = input("image", {9, 8, 3}, u8);
  const Sequential stem(
      input("pixels", {9, 8, 3}),
      {Rescaling(0.01, {.offset = -1}),
       Conv2D(6, {3, 2},
              {.stride = {1, 2}, .padding = {2, 1, 0, 1}, .dilation = {2, 1}, .groups = 3}),
       BatchNorm({.momentum = 0.5, .epsilon = 0.1, .unbiased = true}), Activation("swish")});
  const Symbol features = stem(x);
  const Symbol pooled =
      Add()({MaxPool2D(3, {.stride = 2, .padding = same})(features), AveragePool2D()(features)});
  const Dense head(3, {.activation = "tanh", .use_bias = false, .penalty = {0.1, 0.2}});
  const Symbol separated =
      SeparableConv2D(6, 2, {.padding = same, .depth_multiplier = 2, .activation = "gelu"})(
          LayerNorm({0.1})(pooled));
  const Symbol gated = Multiply()({pooled, DepthwiseConv2D(1, {.use_bias = false})(separated)});
  const Symbol looked_up = Reshape({9, -1, 6})(Embedding(256, 2, {.penalty = {.l2 = 0.1}})(x));
  const Symbol joined =
      Concatenate({.axis = 1})({GeM({.p = 2, .epsilon = 0.1})(gated), GlobalMaxPool2D()(looked_up),
                                StochasticDepth(0.5)(GlobalAveragePool2D()(pooled))});
  return {x,
          {{"z", head(Dropout(0.5)(Flatten()(pooled)))}, {"a", joined}},
          {.seed = 3, .image_fit = image::Fit::stretch}};
}

TEST(Saving, BringsBackAModelThatPredictsAndTrainsBitForBit) {
  const TempDir dir;
  const Model model = every_layer();
  model.set_classes({"caf\xE9", "b,\"c\"", "ফুল"}, "z");
  model.metadata().set("note", "two\nlines");
  model.weights()["model/batch_norm/moving_mean"].set_value(uniform({6}, 2));
  model.save(dir / "new/run");
  const Model loaded = load(dir / "new/run");
  EXPECT_EQ(loaded.output_names(), (Names{"z", "a"}));
  EXPECT_EQ(loaded.classes("z"), (Names{"caf\xE9", "b,\"c\"", "ফুল"}));
  EXPECT_EQ(loaded.metadata()["note"], "two\nlines");
  EXPECT_EQ(loaded.image_format().fit, image::Fit::stretch);

  const Arrays rows = {{"image", uniform({4, 9, 8, 3}, 1, 0, 255).cast(u8)},
                       {"z", Array({4}, {0, 1, 2, 0})},
                       {"a", Array({4}, {5, 4, 3, 2})}};
  EXPECT_EQ(loaded.predict(rows), model.predict(rows));
  for (const Model& each : {model, loaded}) {
    each.compile({.optimizer = SGD(), .loss = CrossEntropy()});
    each.fit(rows, {.verbose = false});
  }
  EXPECT_EQ(values_of(loaded), values_of(model));
}

TEST(Saving, KeepsASharedLayerSharedAndFrozen) {
  const TempDir dir;
  const Dense shared = times(2);
  const Symbol x = input("x", {1});
  const Sequential model(x, {shared, Sequential(x, {shared, times(3)})});
  shared.set_trainable(false);
  model.save(dir.path());
  const Model loaded = load(dir.path());
  EXPECT_EQ(loaded.weights().names(), (Names{"dense/kernel", "model/dense_1/kernel"}));
  EXPECT_FALSE(loaded.layer("dense").trainable());
  EXPECT_EQ(loaded.trainable_variables().size(), 1);
  EXPECT_EQ(loaded.predict(floats({1, 1}, {1})).item(), 12);
}

TEST(Saving, ReplacesAModelOnlyWhenAsked) {
  const TempDir dir;
  Sequential(input("x", {1}), {times(2)}).save(dir.path());
  const Sequential other(input("x", {1}), {times(3)});
  EXPECT_TRUE(fails_with([&] { other.save(dir.path()); }, {this_line(), "overwrite"}));
  EXPECT_EQ(values_of(load(dir.path()))["dense/kernel"].item(), 2);
  other.save(dir.path(), {.overwrite = true});
  EXPECT_EQ(values_of(load(dir.path()))["dense/kernel"].item(), 3);
}

TEST(Loading, TakesAModelOfYourOwnLayersByItsWeights) {
  const TempDir dir;
  const Model model(input("x", {3}), TwoDense(), {.seed = 1});
  model.save(dir.path());
  EXPECT_TRUE(fails_with([&] { load(dir.path()); }, {this_line(), "load_weights"}));
  const Model other(input("x", {3}), TwoDense(), {.seed = 2});
  other.load_weights(dir.path());
  EXPECT_EQ(values_of(other), values_of(model));
}

TEST(Loading, SetsNoWeightUnlessAllFit) {
  const TempDir dir;
  const Sequential model(input("x", {1}), {times(2), times(3)});
  const auto loading = [&](Arrays values) {
    values.set("dense/kernel", floats({1, 1}, {7}));
    write_safetensors(dir / "w.safetensors", values);
    return [&] { model.load_weights(dir / "w.safetensors"); };
  };
  EXPECT_TRUE(fails_with(loading({}), {"w.safetensors", "no weight \"dense_1/kernel\""}));
  EXPECT_TRUE(fails_with(loading({{"dense_1/kernel", Array(f32, {1, 4})}}),
                         {"\"dense_1/kernel\"", "f32[1, 4]", "f32[1, 1]"}));
  EXPECT_TRUE(
      fails_with(loading({{"dense_1/kernel", Array(f32, {1, 1})}, {"spare", floats({1}, {0})}}),
                 {"no place", "\"spare\""}));
  EXPECT_EQ(model.predict(floats({1, 1}, {1})).item(), 6);
}

/// Written from docs/formats.md. Every later release must go on reading it.
constexpr std::string_view version_1 = R"({
  "format": "lockstep-model", "version": 1, "name": "", "seed": 0, "image_fit": "crop",
  "classes": {"label": ["dark", "light"]}, "metadata": {}, "frozen": [],
  "network": {
    "inputs": [{"name": "image", "dtype": "u8", "shape": [2, 2, 1]}],
    "calls": [{"layer": 0, "inputs": {"input": [-1, "image"]}, "mode": "inherit"},
              {"layer": 1, "inputs": {"input": [0, "output"]}, "mode": "inherit"}],
    "outputs": {"label": [1, "output"]}, "wraps_one_layer": false},
  "layers": [
    {"kind": "global_average_pool2d", "name": "", "settings": {}},
    {"kind": "dense", "name": "head",
     "settings": {"outputs": 2, "activation": "linear", "use_bias": false, "l1": 0, "l2": 0}}]})";

void write_run(const TempDir& dir, std::string_view config) {
  write_text(dir / "config.json", config);
  write_safetensors(dir / "weights.safetensors",
                    {{"head/kernel", floats({1, 2}, {0, std::log(3) / 200})}});
}

TEST(Loading, ReadsVersionOneAndClassifiesAnImageOfAnySize) {
  const TempDir dir;
  write_run(dir, version_1);
  const Array photo({5, 7, 3}, std::vector<std::uint8_t>(105, 200));
  const std::vector<Prediction> ranked = load(dir.path()).classify(photo);
  ASSERT_EQ(ranked.size(), 2);
  EXPECT_EQ(ranked[0].label, "light");
  EXPECT_NEAR(ranked[0].probability, 0.75, 1e-6);
  EXPECT_EQ(ranked[1].label, "dark");
  EXPECT_NEAR(ranked[1].probability, 0.25, 1e-6);
}

TEST(Loading, NamesTheFileAndTheFaultOfADamagedConfig) {
  const TempDir dir;
  EXPECT_TRUE(fails_with([&] { load(dir.path()); }, {this_line(), "no config.json"}));
  const std::vector<std::array<std::string, 3>> damages = {
      {"\"l2\": 0}}]}", "", "damaged"},
      {"lockstep-model", "other", "not a Lockstep model"},
      {"\"version\": 1", "\"version\": 2", "version 2"},
      {"\"kind\": \"dense\"", "\"kind\": \"lstm\"", "\"lstm\""},
      {"\"layer\": 1", "\"layer\": -1", "not there"},
      {"[0, \"output\"]", "[1, \"output\"]", "comes later"},
      {"\"outputs\": 2", "\"outputs\": 0", "at least one output"},
      {"\"l1\": 0", "\"l3\": 0", "no setting \"l3\""},
      {"\"dark\", ", "", "2 classes"},
      {"[2, 2, 1]", "[2, -2, 1]", "cannot be"}};
  for (const auto& [from, to, cause] : damages) {
    std::string text(version_1);
    write_run(dir, text.replace(text.find(from), from.size(), to));
    EXPECT_TRUE(fails_with([&] { load(dir.path()); }, {"config.json", cause})) << to;
  }
}

}  // namespace
}  // namespace lockstep::test
