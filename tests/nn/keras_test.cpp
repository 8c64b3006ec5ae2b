// Layers, losses, metrics, optimizers and schedules against Keras 3. Its numbers come from
// tests/peers/keras_references.py, which describes the cases. Many cases share one step, since
// each step is a compilation.
#include <cmath>

#include "lockstep/lockstep.hpp"
#include "support/strategies.hpp"
#include "support/weights.hpp"

namespace lockstep::test {
namespace {

constexpr double tolerance = 1e-5;
constexpr int steps = 20;

/// The entries below "GROUP/".
Arrays keras(const std::string& group) {
  static const Arrays all = read_safetensors(LOCKSTEP_TESTS "/nn/keras.safetensors");
  Arrays found;
  for (const auto& [name, value] : all) {
    if (name.starts_with(group + "/")) found.set(name.substr(group.size() + 1), value);
  }
  return found;
}

Tensor given(const std::string& name) { return constant(keras("data")[name]); }

void set_weights(const Layer& layer, const Arrays& values) {
  for (const auto& [path, weight] : layer.weights()) weight.set_value(values[path]);
}

void expect_as_in_keras(const Arrays& actual, const std::string& group) {
  const Arrays expected = keras(group);
  EXPECT_EQ(actual.size(), expected.size()) << group;
  for (const auto& [name, value] : expected) {
    EXPECT_TRUE(near(actual[name], value, tolerance)) << group << "/" << name;
  }
}

/// A layer on an input with a trained shift, and its optimizer.
class Case {
 public:
  Case(std::string name, Layer layer, const Array& x, Optimizer optimizer)
      : name_(std::move(name)), layer_(std::move(layer)), optimizer_(std::move(optimizer)) {
    (void)layer_(input("x", x.shape().row(), x.dtype()));
    set_weights(layer_, keras(name_ + "/start"));
    weights_ = layer_.weights();
    if (x.dtype() == f32) weights_.set("shift", Variable("shift", Array(f32, x.shape().row())));
  }

  void trace(const Tensor& x, Tensors& results) const {
    const Tensor output = layer_(x.dtype() == f32 ? x + weights_["shift"] : x, training);
    std::vector<double> pattern(output.shape().elements());
    for (std::size_t i = 0; i < pattern.size(); ++i) pattern[i] = std::cos(i);
    const Tensor distance = square(output - constant(floats(output.shape(), pattern)));
    const Tensor objective = sum(distance) / (2 * x.shape()[0]) + layer_.penalty();
    Gradients slopes;
    for (const auto& [path, weight] : weights_) {
      if (!weight.trainable()) continue;
      slopes.push_back(gradients(objective, {weight}).at(0));
      results.set(name_ + "/gradient/" + path, slopes.back().value);
    }
    results.set(name_ + "/output", output);
    optimizer_.apply_gradients(slopes);
  }

  void compare(const Arrays& first_results) const {
    optimizer_.swap_averages();
    Arrays first_gradients;
    Arrays last_weights;
    for (const auto& [path, weight] : weights_) {
      if (weight.trainable()) first_gradients.set(path, first_results[name_ + "/gradient/" + path]);
      last_weights.set(path, weight.value());
    }
    EXPECT_TRUE(near(first_results[name_ + "/output"], keras(name_)["output"], tolerance)) << name_;
    expect_as_in_keras(first_gradients, name_ + "/gradient");
    expect_as_in_keras(last_weights, name_ + "/end");
  }

 private:
  std::string name_;
  Layer layer_;
  Optimizer optimizer_;
  Named<Variable> weights_;
};

void compare_cases(const Strategy& strategy, const std::vector<Case>& cases, const Array& x) {
  const Function step = strategy.function([&](const Tensors& batch) {
    Tensors results;
    for (const Case& each : cases) each.trace(batch["x"], results);
    return results;
  });
  const Arrays first_results = step({{"x", x}});
  for (int i = 1; i < steps; ++i) step({{"x", x}});
  for (const Case& each : cases) each.compare(first_results);
}

void compare_layers(const Strategy& strategy, const std::string& feature,
                    const Named<Layer>& layers) {
  const Array x = keras("data")[feature];
  std::vector<Case> cases;
  for (const auto& [name, layer] : layers) cases.emplace_back(name, layer, x, SGD());
  compare_cases(strategy, cases, x);
}

/// As many rows of the data as `x` has: a layer is first called on a batch of its own choosing.
Tensor beside(const Tensor& x, const std::string& name) {
  return slice(given(name), 0, 0, x.shape()[0]);
}

Layer merging(const Layer& layer) {
  return Lambda([layer](const Tensor& x) { return layer({x, beside(x, "others"), x}); });
}

Layer scoring(const Loss& loss, const std::string& target, const char* before = "linear") {
  return Lambda([loss, target, activation = Activation(before)](const Tensor& x) {
    return loss(activation(x), beside(x, target));
  });
}

Named<Schedule> all_schedules() {
  return {{"warmup", warmup(4)},
          {"step_decay", step_decay({5, 12}, 0.3)},
          {"cosine", cosine_decay(15, {.final_factor = 0.1})},
          {"cosine_warm", cosine_decay(18, {.warmup_steps = 4})},
          {"exponential", exponential_decay(7, 0.5)},
          {"staircase", exponential_decay(7, 0.5, {.staircase = true})},
          {"ramp_then_decay",
           exponential_decay(3, 0.5, {.warmup_steps = 4, .hold_steps = 2, .final_factor = 0.1})},
          {"one_cycle", one_cycle(20)}};
}

LOCKSTEP_ON_EACH_STRATEGY(LikeKeras, "cpu", "cpu:3", "xla-cpu:8");

TEST_P(LikeKeras, ImageLayersComputeAndLearn) {
  compare_layers(
      strategy, "images",
      {{"conv", Conv2D(3, {3, 2}, {.activation = "tanh"})},
       {"conv_strided", Conv2D(3, 3, {.stride = 2, .padding = same, .use_bias = false})},
       {"conv_dilated", Conv2D(2, 2, {.padding = same, .dilation = 2})},
       {"conv_grouped", Conv2D(6, 3, {.groups = 2})},
       {"depthwise", DepthwiseConv2D(3, {.stride = 2, .padding = same, .depth_multiplier = 2})},
       {"depthwise_dilated", DepthwiseConv2D(2, {.dilation = 2, .activation = "elu"})},
       {"separable",
        SeparableConv2D(
            3, 3, {.stride = 2, .padding = same, .depth_multiplier = 2, .activation = "silu"})},
       {"transposed", Conv2DTranspose(3, {3, 2}, {.stride = 2, .activation = "tanh"})},
       {"transposed_same", Conv2DTranspose(2, 3, {.stride = {2, 3}, .padding = same})},
       {"transposed_sparse", Conv2DTranspose(2, 1, {.stride = 2})},
       {"transposed_longer", Conv2DTranspose(2, 3, {.stride = 2, .output_padding = 1})},
       {"batch_norm", BatchNorm()},
       {"group_norm", GroupNorm(2)},
       {"up_nearest", UpSampling2D({2, 3})},
       {"up_bilinear", UpSampling2D(2, {"bilinear"})},
       {"up_bicubic", UpSampling2D({1, 2}, {"bicubic"})},
       {"max_pool", MaxPool2D(3, {.stride = 2, .padding = same})},
       {"average_pool", AveragePool2D(3, {.stride = 2, .padding = same})},
       {"global_average_pool", GlobalAveragePool2D()},
       {"global_max_pool", GlobalMaxPool2D()},
       {"gem", GeM()},
       {"flatten", Flatten()}});
}

TEST_P(LikeKeras, ActivationsAndOtherLayersComputeAndLearn) {
  Named<Layer> layers = {{"dense", Dense(3, {.penalty = {0.05, 0.1}})},
                         {"layer_norm", LayerNorm()},
                         {"group_norm_of_rows", GroupNorm(2)},
                         {"reshape", Reshape({-1, 2})},
                         {"rescaling", Rescaling(0.5, {.offset = -1})},
                         {"lambda", Lambda([](const Tensor& x) { return sin(x); })},
                         {"add", merging(Add())},
                         {"multiply", merging(Multiply())},
                         {"concatenate", merging(Concatenate())}};
  for (const char* name : {"linear", "relu", "elu", "selu", "gelu", "swish", "sigmoid", "tanh",
                           "softplus", "softmax"}) {
    layers.set(name, Activation(name));
  }
  compare_layers(strategy, "rows", layers);
  compare_layers(strategy, "tokens", {{"embedding", Embedding(7, 4)}});
}

TEST_P(LikeKeras, LossesScoreAndTrain) {
  compare_layers(
      strategy, "rows",
      {{"sparse", scoring("SparseCategoricalCrossentropy", "labels")},
       {"sparse_softmax", scoring(CrossEntropy(), "labels", "softmax")},
       {"categorical", scoring(CrossEntropy({.label_smoothing = 0.1}), "mixtures")},
       {"binary", scoring(BinaryCrossEntropy({.label_smoothing = 0.1}), "bits")},
       {"binary_sigmoid", scoring("binary_crossentropy", "bits", "sigmoid")},
       {"focal", scoring("categorical_focal_crossentropy", "mixtures")},
       {"focal_tuned", scoring(FocalCrossEntropy({0.5, 0.5, 0.1}), "mixtures")},
       {"binary_focal", scoring("BinaryFocalCrossentropy", "bits")},
       {"binary_focal_tuned", scoring(BinaryFocalCrossEntropy({0.25, 1.5, 0.1}), "bits")},
       {"mse", scoring("MSE", "others")},
       {"mae", scoring("mean_absolute_error", "others")},
       {"huber", scoring(Huber(1.5), "others")},
       {"log_cosh", scoring("logcosh", "others")}});
}

TEST_P(LikeKeras, OptimizersAndSchedulesTakeTwentySteps) {
  const AdamOptions tuned{.learning_rate = 0.02, .beta_1 = 0.8, .beta_2 = 0.9, .epsilon = 0.01};
  Named<Optimizer> optimizers = {
      {"sgd", "SGD"},
      {"rmsprop", "RMSprop"},
      {"adam", "adam"},
      {"adamw", "AdamW"},
      {"nadam", "NADAM"},
      {"momentum", SGD({.momentum = 0.9})},
      {"nesterov", SGD({.momentum = 0.9, .nesterov = true})},
      {"rmsprop_tuned", RMSprop({0.01, 0.8, 0.5, 0.01, true})},
      {"adam_tuned", Adam(tuned)},
      {"adamw_tuned", AdamW({0.02, 0.5, {"bias"}, 0.8, 0.9, 0.01})},
      {"nadam_tuned", Nadam(tuned)},
      {"clip_value", SGD({.learning_rate = 0.05, .clip = {.value = 0.1}})},
      {"clip_norm", SGD({.learning_rate = 0.05, .clip = {.norm = 0.3}})},
      {"clip_global_norm", SGD({.learning_rate = 0.05, .clip = {.global_norm = 0.3}})},
      {"accumulate", Adam({.learning_rate = 0.02, .accumulate = 4})},
      {"moving_average", SGD({.learning_rate = 0.05, .ema_momentum = 0.8})}};
  for (const auto& [name, schedule] : all_schedules()) {
    optimizers.set(name, SGD({.learning_rate = 0.05, .schedule = schedule}));
  }
  const Array x = keras("data")["others"];
  std::vector<Case> cases;
  for (const auto& [name, optimizer] : optimizers) {
    cases.emplace_back(name, Dense(3, {.activation = "tanh"}), x, optimizer);
  }
  compare_cases(strategy, cases, x);
}

TEST_P(LikeKeras, SchedulesGiveEachStepsFactor) {
  const Arrays factors = eval([](const Tensors&) {
    Tensors results;
    for (const auto& [name, schedule] : all_schedules()) {
      results.set(name, schedule(cast(iota({25}), f32)));
    }
    return results;
  });
  expect_as_in_keras(factors, "schedule");
}

TEST_P(LikeKeras, MetricsScoreWeightedBatches) {
  const std::vector<Metric> of_labels = {
      "Accuracy",
      TopKAccuracy(2),
      "TopKCategoricalAccuracy",
      MacroF1(),
      MacroRecall(),
      Precision({.threshold = 0.2, .class_id = 2, .name = "class_precision"}),
      AUC({.thresholds = 50, .class_id = 1, .name = "class_auc"})};
  const std::vector<Metric> of_bits = {"binary_accuracy", "Precision", Recall({.threshold = 0.7}),
                                       "AUC", "MAE"};
  const ConfusionMatrix matrix;
  const Function step = strategy.function([&](const Tensors& batch) -> Tensors {
    const Tensor& logits = batch["logits"];
    for (const Metric& each : of_labels) each.update(logits, batch["labels"], batch["weights"]);
    for (const Metric& each : of_bits) each.update(logits, batch["bits"], batch["weights"]);
    matrix.update(logits, batch["labels"], batch["weights"]);
    return {};
  });
  Arrays rows;
  for (const std::string name : {"logits", "labels", "bits", "weights"}) {
    rows.set(name, keras("data")["many_" + name]);
  }
  for (const data::Batch& batch : data::arrays(rows).batch(20).pass(0)) step(batch);

  std::vector<double> cells;
  for (const auto& row : matrix.result()) cells.insert(cells.end(), row.begin(), row.end());
  Arrays scores = {{"confusion_matrix", floats({6, 6}, cells)}};
  for (const std::vector<Metric>& group : {of_labels, of_bits}) {
    for (const Metric& each : group) scores.set(each.name(), floats({}, {each.result()}));
  }
  expect_as_in_keras(scores, "metric");
}

TEST_P(LikeKeras, TwoInputsAndTwoWeightedHeadsFit) {
  const Symbol rows = input("rows", {6});
  const Symbol others = input("others", {6});
  const Symbol hidden =
      Dense(4, {.activation = "tanh", .name = "hidden"})(Concatenate()({rows, others}));
  const Model model({rows, others}, {{"labels", Dense(6, {.name = "labels"})(hidden)},
                                     {"bits", Dense(6, {.name = "bits"})(hidden)}});
  set_weights(model, keras("two_heads/start"));
  model.compile({.optimizer = SGD({.learning_rate = 0.1}),
                 .outputs = {{"bits", {.loss = "binary_crossentropy", .loss_weight = 2}},
                             {"labels",
                              {.loss = CrossEntropy(),
                               .loss_weight = 0.5,
                               .metrics = {"accuracy"},
                               .sample_weights = "weights"}}}});
  Arrays features;
  for (const char* name : {"rows", "others", "labels", "bits", "weights"}) {
    features.set(name, keras("data")[name]);
  }
  const History history = model.fit(features, {.epochs = steps, .verbose = false});

  Arrays curves;
  for (const std::string& name : history[0].names()) {
    std::vector<double> curve;
    for (const Scores& epoch : history) curve.push_back(epoch[name]);
    curves.set(name, floats({steps}, curve));
  }
  expect_as_in_keras(curves, "two_heads/history");
  expect_as_in_keras(values_of(model), "two_heads/end");
}

}  // namespace
}  // namespace lockstep::test
