// Lockstep's side of compare_backbones.py: backbone_step MODEL WEIGHTS INPUT OUTPUT f32|bf16
// INPUT holds "image" and "label". OUTPUT gets the inference "logits", and from one training step
// each example's "loss", each weight's gradient as "gradient/PATH", and the new statistics as
// "weight/PATH".
#include <iostream>

#include "lockstep/lockstep.hpp"

namespace ls = lockstep;

namespace {

/// Without stochastic depth, since no peer would skip the same blocks.
ls::Layer make_backbone(const std::string& name, const std::string& weights) {
  const ls::models::EfficientNetOptions whole{
      .weights = weights, .include_top = true, .stochastic_depth = 0};
  if (name.ends_with("efficientnet_b0")) return ls::models::efficientnet_b0(whole);
  if (name.ends_with("efficientnet_b3")) return ls::models::efficientnet_b3(whole);
  return ls::models::backbone(name, {.weights = weights, .include_top = true});
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 6)
    throw std::runtime_error("usage: backbone_step MODEL WEIGHTS INPUT OUTPUT f32|bf16");
  const auto precision =
      std::string(argv[5]) == "bf16" ? ls::MatrixPrecision::bf16 : ls::MatrixPrecision::f32;
  const ls::Scope scope = ls::Strategy("cpu", {.precision = precision}).scope();
  const ls::Layer backbone = make_backbone(argv[1], argv[2]);
  const ls::Arrays batch = ls::read_safetensors(argv[3]);

  const ls::Array logits =
      ls::eval([&](const ls::Tensor& x) { return backbone(x); }, batch["image"]);
  ls::Arrays results = ls::eval(
      [&](const ls::Tensors& x) {
        const ls::Tensor loss = ls::cross_entropy(backbone(x["image"], ls::training), x["label"]);
        const ls::Gradients gradients =
            ls::gradients(ls::mean(loss), backbone.trainable_variables());
        ls::Tensors outputs = {{"loss", loss}};
        for (const auto& [path, weight] : backbone.weights()) {
          for (const auto& [variable, gradient] : gradients) {
            if (variable.is(weight)) outputs.set("gradient/" + path, gradient);
          }
          if (!weight.trainable()) outputs.set("weight/" + path, weight.read());
        }
        return outputs;
      },
      batch);
  results.set("logits", logits);
  ls::write_safetensors(argv[4], results);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
