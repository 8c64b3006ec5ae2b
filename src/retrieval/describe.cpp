// A global descriptor for each image, from whichever model.
#include "graph/check.hpp"
#include "io/digest.hpp"
#include "lockstep/cosine.hpp"
#include "lockstep/delf.hpp"
#include "lockstep/ops.hpp"
#include "lockstep/retrieval.hpp"
#include "nn/network.hpp"
#include "train/feeding.hpp"

namespace lockstep::retrieval {
namespace {

const std::string descriptor_name = "descriptor";

Network::Source descriptor_source(const Network& network) {
  if (const Network::Source* named = network.outputs.find(descriptor_name)) return *named;
  const Network::Source& output = network.outputs.begin()->second;
  for (Network::Source source = output; source.call >= 0;) {
    const Network::Call& call = network.calls[source.call];
    const std::string& kind = state_of(call.layer).kind;
    source = call.inputs.begin()->second;
    if (kind == "dense" || kind == "cosine_classifier") return source;
    if (kind != "activation") break;
  }
  return output;
}

/// From a batch of pixels to a row for each.
std::function<Tensor(const Tensor&)> descriptor_of(const Model& model) {
  if (models::Delf::is(model)) {
    return [delf = models::Delf(model)](const Tensor& images) {
      return delf.outputs(images).global_descriptor;
    };
  }
  Network network = *network_of(model);
  network.outputs = {{descriptor_name, descriptor_source(network)}};
  return [trunk = Layer(std::move(network))](const Tensor& images) {
    const Tensor x = cast(trunk(images), f32);
    return l2_normalize(x.rank() == 4 ? mean(x, {1, 2}) : reshape(x, {x.shape()[0], -1}));
  };
}

std::string hash_of_weights(const Model& model) {
  io::Digest digest(io::Digest::Kind::sha256);
  for (const auto& [path, weight] : model.weights()) {
    const Array value = weight.value();
    digest.add({reinterpret_cast<const char*>(value.memory().data()), value.memory().size()});
  }
  return digest.finish();
}

}  // namespace

Descriptors describe(const Model& model, const data::ImageSet& images,
                     const DescribeOptions& options, Location where) {
  const CallSite site(where);
  const data::Dataset batches =
      as_batches(model, images.dataset.map(image::decode("image", model.image_format())),
                 options.batch_size, Mode::inference);
  const Function step = model.strategy().function(
      [descriptor = descriptor_of(model)](const Tensors& batch) -> Tensors {
        const Tensor vectors = descriptor(batch["image"]);
        check(ErrorKind::numerical, is_finite(vectors),
              "the model gives a descriptor that is not finite.", {},
              Hint("Its weights are damaged: train again."));
        return {{descriptor_name, vectors}};
      });
  std::vector<std::string> keep = {"id"};
  if (!images.classes.empty()) keep.emplace_back("label");
  std::int64_t started = 0;
  const auto report_progress = [&] {
    if (options.progress) options.progress(started++ * batches.batch_size(), batches.examples());
  };
  const Arrays results =
      collect_padded(step, batches, {.keep = keep, .before_each = report_progress});

  const std::span<const std::string> ids = results["id"].values<std::string>();
  Descriptors all{results[descriptor_name], {ids.begin(), ids.end()}, {}, hash_of_weights(model)};
  if (const Array* labels = results.find("label")) {
    for (const std::int32_t label : labels->values<std::int32_t>()) {
      all.labels.push_back(images.classes.at(label));
    }
  }
  return all;
}

}  // namespace lockstep::retrieval
