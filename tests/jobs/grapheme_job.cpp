// grapheme_job STRATEGY: whether ten SGD steps agree with "cpu", for the grapheme competition's
// model: EfficientNet-B0, GeM and heads of 168, 11 and 7 classes, on grey images of 137x236.
#include <fmt/core.h>

#include "support/testing.hpp"
#include "support/training.hpp"

namespace lockstep::test {
namespace {

constexpr std::int64_t batch = 8;
constexpr std::int64_t examples = 10 * batch;
const Named<std::int64_t> heads = {{"root", 168}, {"vowel", 11}, {"consonant", 7}};

Trained train_on(const std::string& strategy) {
  const Scope scope = Strategy(strategy).scope();
  const Symbol image = input("image", {137, 236, 1}, u8);
  const Symbol pooled = GeM()(models::efficientnet_b0({.weights = "none"})(image));
  Arrays rows = {{"image", uniform({examples, 137, 236, 1}, 0, 0, 255).cast(u8)}};
  Named<Symbol> outputs;
  for (const auto& [name, classes] : heads) {
    outputs.set(name, Dense(classes)(pooled));
    rows.set(name, uniform({examples}, classes, 0, static_cast<double>(classes)).cast(i32));
  }
  const Model model(image, outputs);
  const Arrays start = values_of(model);
  model.compile({.optimizer = SGD({.learning_rate = 1e-3}), .loss = CrossEntropy()});
  const History history = model.fit(rows, {.batch_size = batch});
  return {start, values_of(model), history};
}

}  // namespace
}  // namespace lockstep::test

int main(int argc, char** argv) try {
  using namespace lockstep::test;
  if (argc != 2) throw std::runtime_error("usage: grapheme_job STRATEGY");
  const Trained alone = train_on("cpu");
  const Trained other = train_on(argv[1]);
  const double apart = drift(alone.weights, other.weights, alone.start);
  fmt::print("drift {:.1e}\nGeM's exponent {:.6f} on cpu, {:.6f} on {}\n", apart,
             alone.weights["gem/p"].item(), other.weights["gem/p"].item(), argv[1]);
  return apart <= drift_limit ? 0 : 1;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
