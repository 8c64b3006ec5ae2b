// Layers of a user's own, and the built-in ones, through their configs and through saved models.
#include <cmath>

#include "lockstep/lockstep.hpp"
#include "support/testing.hpp"
#include "support/weights.hpp"

namespace lockstep::test {
namespace {

using Names = std::vector<std::string>;

/// x + scale * gate * project(inner(x)). It is given `inner`, and makes `project` itself.
class Residual : public SavableModule {
 public:
  Residual(Layer inner, int width, double scale)
      : inner_(std::move(inner)), width_(width), scale_(scale), project_(width) {}
  explicit Residual(LayerConfig& config)
      : Residual(config.take<Layer>("inner"), config.take<int>("width"),
                 config.take("scale", 1.0)) {}

  [[nodiscard]] LayerConfig config() const override {
    return {{"inner", inner_}, {"width", width_}, {"scale", scale_}};
  }
  void validate() const override {
    if (scale_ < 0) throw Error("the scale is negative.");
  }
  Tensor call(const Tensor& x) override {
    const Variable gate = weight("gate", {width_}, ones());
    return x + scale_ * project_(inner_(x)) * gate;
  }

 private:
  Layer inner_;
  int width_;
  double scale_;
  Dense project_;
};

struct Doubling : SavableModule {
  Tensor call(const Tensor& x) override { return 2 * x; }
};

/// It has the fault that it is told to have.
class Careless : public SavableModule {
 public:
  explicit Careless(std::string fault, double gain = 1) : fault_(std::move(fault)), gain_(gain) {}
  explicit Careless(LayerConfig& config)
      : Careless(config.take<std::string>("fault"), config.take("gain", 1.0)) {}

  [[nodiscard]] LayerConfig config() const override {
    if (fault_ == "no config") return {};
    return {{"fault", fault_}};
  }
  Tensor call(const Tensor& x) override {
    if (fault_ == "member") return x * member_;
    if (fault_ == "late weight" && training()) return x * weight("noise", {}, ones());
    return fault_ == "gain in training" && !training() ? x : x * gain_;
  }

 private:
  std::string fault_;
  double gain_;
  Variable member_{"member", Array::scalar(1.F)};
};

/// One class for many kinds, that keeps whatever settings it is given, as a binding's would.
class Foreign : public SavableModule {
 public:
  Foreign(std::string kind, LayerConfig config)
      : kind_(std::move(kind)), config_(std::move(config)) {}
  [[nodiscard]] std::string kind() const override { return kind_; }
  [[nodiscard]] LayerConfig config() const override { return config_; }
  Tensor call(const Tensor& x) override { return x; }

 private:
  std::string kind_;
  LayerConfig config_;
};

/// A line for each message.
std::string logged_by(const std::function<void()>& work) {
  std::string log;
  const LogSink before =
      set_log_sink([&](const LogMessage& message) { log += message.text + '\n'; });
  work();
  set_log_sink(before);
  return log;
}

class Registry : public ::testing::Test {
 protected:
  Registry() {
    register_layer<Residual>("test.residual");
    register_layer<Doubling>("test.doubling");
    register_layer<Careless>("test.careless");
    register_layer("test.foreign", [](LayerConfig& config, const std::string& name) {
      return Layer(Foreign("test.foreign", std::exchange(config, {})), name);
    });
  }

  /// Saves x + scale * 2x, and replaces some text in its config.json.
  void save_edited(double scale, const std::string& from, const std::string& to) const {
    const Sequential model(input("x", {1}), {Layer(Residual(Doubling(), 1, scale), "block")});
    model.weights()["block/dense/kernel"].set_value(Array({1, 1}, {1.F}));
    model.save(dir.path(), {.overwrite = true});
    std::string text = read_text(dir / "config.json");
    write_text(dir / "config.json", text.replace(text.find(from), from.size(), to));
  }

  TempDir dir;
};

TEST_F(Registry, ATrainedLayerOfYourOwnComesBackWithItsSettingsWeightsAndInnerLayers) {
  const Dense shared(3, {.activation = "tanh"});
  const Symbol x = input("x", {3});
  const Layer nested = Residual(Sequential(x, {Doubling(), LayerNorm()}), 3, 0.25);
  const Sequential model(
      x, {shared, Layer(Residual(shared, 3, 0.5), "first"), Residual(nested, 3, 2)}, {.seed = 5});
  const Array rows = uniform({8, 3}, 1);
  model.compile({.optimizer = SGD({.learning_rate = 0.1}), .loss = MeanSquaredError()});
  model.fit(rows, uniform({8, 3}, 2), {.epochs = 2, .verbose = false});
  nested.set_trainable(false);
  model.save(dir / "a");

  const Model loaded = load(dir / "a");
  EXPECT_EQ(loaded.predict(rows), model.predict(rows));
  EXPECT_EQ(values_of(loaded), values_of(model));
  EXPECT_NE(values_of(loaded)["first/gate"], Array({3}, {1.F, 1.F, 1.F}));
  EXPECT_FALSE(loaded.layer("test.residual/test.residual").trainable());
  EXPECT_EQ(layer_kind(loaded.layer("first")), "test.residual");
  loaded.save(dir / "b");
  EXPECT_EQ(read_text(dir / "b/config.json"), read_text(dir / "a/config.json"));
}

TEST_F(Registry, ALayerOfYourOwnLoadsAsAModelsWholeBody) {
  const Model model(input("x", {2}), Residual(Dense(4), 2, 3));
  model.save(dir.path());
  EXPECT_EQ(load(dir.path()).predict(uniform({4, 2}, 1)), model.predict(uniform({4, 2}, 1)));
}

TEST_F(Registry, SavingWarnsOfAModelThatWillNotComeBackAsItIs) {
  const auto said_on_saving = [&](const Layer& layer) {
    const Sequential model(input("x", {2}), {Dense(2), layer});
    return logged_by([&] { model.save(dir.path(), {.overwrite = true}); });
  };
  EXPECT_EQ(said_on_saving(Residual(Dropout(0.5), 2, 3)), "");
  EXPECT_EQ(said_on_saving(Careless("gain", 1)), "");
  for (const char* fault : {"gain", "gain in training"}) {
    const std::string said = said_on_saving(Layer(Careless(fault, 2.5), "mine"));
    EXPECT_NE(said.find("something else, at or just before layer \"mine\""), said.npos) << said;
  }
  const std::string said = said_on_saving(Careless("no config"));
  EXPECT_NE(said.find("\"fault\" is missing"), said.npos) << said;
  EXPECT_TRUE(read_safetensors(dir / "weights.safetensors").contains("dense/kernel"));
}

TEST_F(Registry, AWeightThatOnlyTrainingAsksForComesBack) {
  const Sequential model(input("x", {2}), {Careless("late weight"), Dense(2)});
  model.compile({.optimizer = SGD({.learning_rate = 0.1}), .loss = MeanSquaredError()});
  model.fit(uniform({8, 2}, 1), uniform({8, 2}, 2), {.verbose = false});
  model.save(dir.path());
  EXPECT_NE(values_of(model)["test.careless/noise"].item(), 1);
  EXPECT_EQ(values_of(load(dir.path()))["test.careless/noise"],
            values_of(model)["test.careless/noise"]);
}

TEST_F(Registry, FitWarnsOfAVariableThatItCannotTrainAndOfAScopeThatItPassesOver) {
  const auto said_on_fitting = [](const Model& model) {
    model.compile({.loss = MeanSquaredError()});
    return logged_by([&] {
      model.fit(uniform({8, 2}, 1), uniform({8, 2}, 2), {.batch_size = 5, .verbose = false});
    });
  };
  const std::string said =
      said_on_fitting(Sequential(input("x", {2}), {Careless("member"), Dense(2)}));
  EXPECT_TRUE(said.starts_with("The variable \"member\" is no weight")) << said;
  EXPECT_EQ(std::ranges::count(said, '\n'), 1);

  const Sequential plain(input("x", {2}), {BatchNorm(), Dropout(0.5), Dense(2)});
  EXPECT_EQ(said_on_fitting(plain), "");
  const Strategy four("cpu:4");
  const Scope scope = four.scope();
  EXPECT_TRUE(said_on_fitting(plain).starts_with("The scope is that of cpu:4"));
  plain.move_to(four);
  EXPECT_EQ(said_on_fitting(plain), "");
}

TEST_F(Registry, ASettingThatAnOlderFileLacksTakesItsDefault) {
  const Array one({1, 1}, {1.F});
  save_edited(5, "5.0", "5");
  EXPECT_EQ(load(dir.path()).predict(one).item(), 1 + 5 * 2);
  save_edited(5, ",\n        \"scale\": 5.0", "");
  EXPECT_EQ(load(dir.path()).predict(one).item(), 1 + 1 * 2);
}

TEST_F(Registry, ASettingThatIsUnknownMissingOrUnfitNamesTheFileAndTheCause) {
  const std::vector<std::array<std::string, 3>> edits = {
      {"\"width\": 1", "\"width\": 1, \"depth\": 2", "no setting \"depth\""},
      {"\"width\": 1,", "", "layer \"block\": its setting \"width\" is missing"},
      {"\"width\": 1", "\"width\": 1.5", "\"width\" must be a whole number, but is 1.5"},
      {"\"width\": 1", "\"width\": 4294967297", "in the range of its type"},
      {"5.0", "\"big\"", "\"scale\" must be a number, but is \"big\""},
      {"5.0", "-5.0", "the scale is negative"},
      {"5.0", std::string(50, '[') + std::string(50, ']'), "nests lists"},
      {"\"inner\": {\n          \"layer\": 0", "\"inner\": {\"layer\": 1", "not there"}};
  for (const auto& [from, to, cause] : edits) {
    save_edited(5, from, to);
    EXPECT_TRUE(fails_with([&] { load(dir.path()); }, {"config.json", cause})) << to;
  }
}

TEST_F(Registry, EveryTypeOfSettingComesBackFromAFile) {
  const LayerConfig given = {{"flag", true},
                             {"big", (1LL << 60) + 1},
                             {"third", 1.0 / 3},
                             {"floor", -INFINITY},
                             {"text", "caf\xE9"},
                             {"absent", std::optional<Layer>()},
                             {"present", std::optional(7)},
                             {"rows", std::vector<Names>{{"a", "b"}, {}}},
                             {"shape", Shape{2, -1}},
                             {"size", Extent(3, 5)},
                             {"same", same},
                             {"sides", Padding(1, 2, 3, 4)},
                             {"layers", std::vector<Layer>{Flatten(), Dropout(0.5)}}};
  Sequential(input("x", {1}), {layer_from_config("test.foreign", given, "it")}).save(dir.path());
  LayerConfig config = layer_config(load(dir.path()).layer("it"));
  EXPECT_EQ(config.names(), given.names());
  EXPECT_TRUE(config.take<bool>("flag"));
  EXPECT_EQ(config.take<std::int64_t>("big"), (1LL << 60) + 1);
  EXPECT_EQ(config.take<double>("third"), 1.0 / 3);
  EXPECT_EQ(config.take<float>("floor"), -INFINITY);
  EXPECT_EQ(config.take("text", "other"), "caf\xE9");
  EXPECT_FALSE(config.take<std::optional<Layer>>("absent"));
  EXPECT_EQ(config.take<std::optional<int>>("present"), 7);
  EXPECT_EQ(config.take<std::vector<Names>>("rows"), (std::vector<Names>{{"a", "b"}, {}}));
  EXPECT_EQ(config.take<Shape>("shape"), (Shape{2, -1}));
  EXPECT_EQ(config.take<Extent>("size"), Extent(3, 5));
  EXPECT_EQ(config.take<Padding>("same"), same);
  EXPECT_EQ(config.take<Padding>("sides"), Padding(1, 2, 3, 4));
  EXPECT_EQ(layer_config(config.take<std::vector<Layer>>("layers").at(1)).take<double>("rate"),
            0.5);
  EXPECT_TRUE(config.empty());
}

TEST_F(Registry, ALayerThatIsNotRegisteredSaysHowToRegisterIt) {
  // Were it taken for its base class, it would come back as another layer.
  struct Tripling : Doubling {
    Tensor call(const Tensor& x) override { return 3 * x; }
  };
  EXPECT_TRUE(fails_with([] { Layer{Tripling()}; }, {this_line(), "register_layer<", "Tripling>"}));

  save_edited(1, "test.residual", "acme.block");
  EXPECT_TRUE(fails_with([&] { load(dir.path()); }, {"register_layer<Class>(\"acme.block\")"}));

  const Lambda plain([](const Tensor& x) { return x; });
  Sequential(input("x", {1}), {Residual(plain, 1, 1)}).save(dir / "plain");
  EXPECT_TRUE(fails_with([&] { load(dir / "plain"); }, {"SavableModule", "register_layer"}));
  EXPECT_TRUE(fails_with([&] { layer_config(plain); }, {this_line(), "register_layer"}));
}

TEST_F(Registry, AKindBelongsToOneClassAndNeverClashesWithABuiltInOne) {
  struct Other : Doubling {};
  EXPECT_TRUE(fails_with([] { register_layer<Other>("dense"); }, {this_line(), "a dot"}));
  EXPECT_TRUE(fails_with([] { register_layer<Other>("a.b/c"); }, {"cannot be the kind"}));
  EXPECT_TRUE(fails_with([] { register_layer<Other>("test.doubling"); }, {"Doubling", "already"}));
  EXPECT_TRUE(fails_with([] { register_layer<Doubling>("test.twice"); }, {"\"test.doubling\""}));
  EXPECT_TRUE(fails_with([] { register_layer("test.empty", nullptr); }, {"is empty"}));
}

TEST_F(Registry, ABuiltInLayerIsMadeFromAConfigWithItsOptionsDefaults) {
  const std::vector<std::pair<Layer, LayerConfig>> cases = {
      {Dense(3), {{"outputs", 3}}},
      {Conv2D(4, 3), {{"outputs", 4}, {"size", 3}}},
      {DepthwiseConv2D(3), {{"size", 3}}},
      {SeparableConv2D(4, 3), {{"outputs", 4}, {"size", 3}}},
      {Embedding(5, 2), {{"count", 5}, {"outputs", 2}}},
      {Rescaling(2), {{"scale", 2}}},
      {BatchNorm(), {}},
      {LayerNorm(), {}},
      {GroupNorm(2), {{"groups", 2}}},
      {Conv2DTranspose(4, 3), {{"outputs", 4}, {"size", 3}}},
      {UpSampling2D(), {}},
      {MaxPool2D(), {}},
      {GeM(), {}}};
  for (const auto& [usual, config] : cases) {
    const Symbol x = input("x", {4, 4, 2});
    const std::string kind = layer_kind(usual);
    Sequential(x, {usual}).save(dir / (kind + "/usual"));
    Sequential(x, {layer_from_config(kind, config)}).save(dir / (kind + "/made"));
    for (const char* file : {"config.json", "weights.safetensors"}) {
      EXPECT_EQ(read_text(dir / kind / "made" / file), read_text(dir / kind / "usual" / file))
          << kind;
    }
  }
  const LayerConfig misspelt = {{"outputs", 3}, {"bias", false}};
  EXPECT_TRUE(fails_with([&] { layer_from_config("dense", misspelt); }, {this_line(), "\"bias\""}));
  EXPECT_TRUE(
      fails_with([] { layer_config(Sequential(input("x", {1}), {Dense(1)})); }, {"a model"}));
}

}  // namespace
}  // namespace lockstep::test
