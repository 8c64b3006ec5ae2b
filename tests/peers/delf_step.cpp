// Lockstep's side of compare_delf.py: delf_step VARIANT BACKBONE INPUT OUTPUT
// VARIANT is "full" or "plain". INPUT holds "image" and "label". OUTPUT gets "weight/PATH", and
// from one training step "output/NAME", "loss/NAME", "gradient/PATH" and the gradient at "conv5".
#include <iostream>

#include "lockstep/delf.hpp"
#include "lockstep/lockstep.hpp"

namespace ls = lockstep;

namespace {

constexpr std::int64_t classes = 50;

ls::Tensors step(const ls::models::Delf& model, const ls::Tensors& batch) {
  const ls::models::DelfOutputs outputs = model.outputs(batch["image"], ls::training);
  const ls::models::DelfLosses losses = model.losses(outputs, batch["label"]);
  ls::Tensors results = {{"conv4", outputs.conv4},
                         {"conv5", outputs.conv5},
                         {"output/global_descriptor", outputs.global_descriptor},
                         {"output/logits", outputs.logits},
                         {"output/attention", outputs.attention},
                         {"output/local_descriptors", outputs.local_descriptors},
                         {"output/attention_logits", outputs.attention_logits},
                         {"loss/global", losses.global},
                         {"loss/attention", losses.attention},
                         {"loss/reconstruction", losses.reconstruction},
                         {"loss/total", losses.total},
                         {"gradient/conv5", ls::gradient(losses.total, outputs.conv5)}};
  if (outputs.reconstruction.defined())
    results.set("output/reconstruction", outputs.reconstruction);
  for (const auto& [variable, value] : ls::gradients(losses.total, model.trainable_variables())) {
    results.set("gradient/" + variable.name(), value);
  }
  const auto backbone = model.layer("backbone").trainable_variables();
  for (const auto& [variable, value] : ls::gradients(ls::mean(losses.global), backbone)) {
    results.set("global_gradient/" + variable.name(), value);
  }
  return results;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 5) throw std::runtime_error("usage: delf_step VARIANT BACKBONE INPUT OUTPUT");
  ls::models::DelfOptions options;
  if (std::string(argv[1]) == "plain") {
    options = {.pool = "avg", .whitening = 0, .autoencoder = 0, .head = "dense"};
  }
  options.backbone = argv[2];
  const ls::Arrays batch = ls::read_safetensors(argv[3]);
  const ls::models::Delf model(ls::input("image", batch["image"].shape().row(), ls::u8), classes,
                               options);
  ls::Arrays results;
  for (const auto& [path, weight] : model.weights()) results.set("weight/" + path, weight.value());
  for (const auto& [name, value] : ls::eval(std::bind_front(step, model), batch)) {
    results.set(name, value);
  }
  ls::write_safetensors(argv[4], results);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
