#include "support/training.hpp"

#include <cmath>

namespace lockstep::test {

Arrays pictures(std::int64_t count) {
  Random random(1);
  Array images(u8, {count, 8, 8, 3});
  Array labels(i32, {count});
  Array ids(bytes, {count});
  const std::span<std::uint8_t> pixels = images.mutable_values<std::uint8_t>();
  for (std::int64_t i = 0; i < count; ++i) {
    const std::int64_t label = random.below(3);
    labels.mutable_values<std::int32_t>()[i] = static_cast<std::int32_t>(label);
    ids.mutable_values<std::string>()[i] = "picture " + std::to_string(i);
    for (std::int64_t j = 0; j < 192; ++j) {
      pixels[i * 192 + j] = random.below(200) + (j % 3 == label ? 55 : 0);
    }
  }
  return {{"image", images}, {"label", labels}, {"id", ids}};
}

data::Dataset augmented_pictures(std::int64_t count, std::int64_t batch) {
  return data::arrays(pictures(count))
      .shuffle()
      .map(image::random_flip("image"))
      .map(image::random_crop("image", {.padding = 1}))
      .batch(batch);
}

Model smooth_model(std::uint64_t seed) {
  return Sequential(input("image", {8, 8, 3}, u8),
                    {Rescaling(1.0 / 255), Conv2D(6, 3, {.use_bias = false, .name = "conv"}),
                     BatchNorm({.momentum = 0.9, .name = "norm"}), Activation("swish"),
                     AveragePool2D(2), Flatten(), Dropout(0.25, {.name = "dropout"}),
                     Dense(3, {.penalty = {.l2 = 0.01}, .name = "head"})},
                    {.seed = seed});
}

CompileOptions sgd_options() {
  return {.optimizer = SGD({.learning_rate = 0.02, .momentum = 0.9}),
          .loss = CrossEntropy(),
          .metrics = {Accuracy(), MacroF1(), MacroRecall()}};
}

double drift(const Arrays& a, const Arrays& b, const Arrays& start, const std::string& part) {
  double apart = 0;
  double moved = 0;
  for (const auto& [name, value] : a) {
    const auto holds = [&path = name](const std::string& text) {
      return path.find(text) != std::string::npos;
    };
    if (part.empty() ? holds("moving_") : !holds(part)) continue;
    for (std::int64_t i = 0; i < value.elements(); ++i) {
      apart += std::pow(value.at(i) - b[name].at(i), 2);
      moved += std::pow(value.at(i) - start[name].at(i), 2);
    }
  }
  return std::sqrt(apart / moved);
}

Trained train_ten_steps(const Strategy& strategy) {
  const Scope scope = strategy.scope();
  const Model model = smooth_model();
  const Arrays start = values_of(model);
  model.compile(sgd_options());
  const History history = model.fit(augmented_pictures(130, 26),
                                    {.epochs = 2, .validation = pictures(31), .verbose = false});
  return {start, values_of(model), history};
}

}  // namespace lockstep::test
