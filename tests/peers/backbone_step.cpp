// Lockstep's side of compare_backbones.py: backbone_step MODEL INPUT OUTPUT
// INPUT holds "image" and "label". OUTPUT gets the inference "logits", and from one training step
// the "loss", each weight's gradient as "gradient/PATH", and the new statistics as "weight/PATH".
#include <iostream>

#include "lockstep/lockstep.hpp"

namespace ls = lockstep;

int main(int argc, char** argv) try {
  if (argc != 4) throw std::runtime_error("usage: backbone_step MODEL INPUT OUTPUT");
  const ls::Named<decltype(&ls::models::resnet18)> makers = {{"resnet18", ls::models::resnet18},
                                                             {"resnet50", ls::models::resnet50}};
  const ls::Layer backbone = makers[argv[1]]({.include_top = true}, ls::Location::current());
  const ls::Arrays batch = ls::read_safetensors(argv[2]);

  const ls::Array logits =
      ls::eval([&](const ls::Tensor& x) { return backbone(x); }, batch["image"]);
  ls::Arrays results = ls::eval(
      [&](const ls::Tensors& x) {
        const ls::Tensor loss =
            ls::mean(ls::cross_entropy(backbone(x["image"], ls::training), x["label"]));
        const ls::Gradients gradients = ls::gradients(loss, backbone.trainable_variables());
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
  ls::write_safetensors(argv[3], results);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
