#include "models/timm.hpp"

#include <algorithm>

#include "io/hub.hpp"
#include "lockstep/files.hpp"
#include "lockstep/ops.hpp"
#include "nn/layer_state.hpp"

namespace lockstep::models {
namespace {

namespace fs = std::filesystem;

constexpr const char* hub_weights_file = "model.safetensors";
constexpr const char* other_sources =
    "Or give the path of a safetensors file as the weights, or \"none\" to start from random ones.";

bool is_repository_name(const std::string& text) {
  return std::ranges::count(text, '/') == 1 && !text.starts_with('/') && !text.starts_with('.') &&
         !text.ends_with('/') && !text.ends_with(".safetensors");
}

fs::path locate(const std::string& weights) {
  std::error_code error;
  if (fs::is_directory(weights, error)) return fs::path(weights) / hub_weights_file;
  if (fs::exists(weights, error)) return weights;
  if (!is_repository_name(weights)) {
    fail(
        "the weights {} do not exist.\n"
        "  Give a safetensors file, a repository such as timm/resnet18.a1_in1k, or \"none\".",
        weights);
  }
  try {
    return io::hub_file(weights, hub_weights_file);
  } catch (const Error& failure) {
    fail("{}\n  {}", failure.message(), other_sources);
  }
}

std::string timm_name(std::string path) {
  static const Named<std::string> leaves = {{"kernel", "weight"},
                                            {"bias", "bias"},
                                            {"gamma", "weight"},
                                            {"beta", "bias"},
                                            {"moving_mean", "running_mean"},
                                            {"moving_variance", "running_var"}};
  const std::size_t leaf = path.rfind('/') + 1;
  path = path.substr(0, leaf) + leaves[path.substr(leaf)];
  std::ranges::replace(path, '/', '.');
  return path;
}

/// PyTorch keeps a kernel as [out, in, ...], and Lockstep as [..., in, out].
Shape torch_shape(const Shape& ours) {
  if (ours.rank() < 2) return ours;
  std::vector<std::int64_t> dims = {ours[-1], ours[-2]};
  dims.insert(dims.end(), ours.begin(), ours.end() - 2);
  return dims;
}

Array from_torch(const Array& value, const Shape& ours) {
  if (ours.rank() < 2) return value;
  const std::int64_t outputs = ours[-1];
  const std::int64_t inputs = ours[-2];
  const std::int64_t taps = ours.elements() / (inputs * outputs);
  Array result(f32, ours);
  const std::span<const float> from = value.values();
  const std::span<float> to = result.mutable_values();
  for (std::int64_t in = 0; in < inputs; ++in) {
    for (std::int64_t out = 0; out < outputs; ++out) {
      for (std::int64_t tap = 0; tap < taps; ++tap) {
        to[(tap * inputs + in) * outputs + out] = from[(out * inputs + in) * taps + tap];
      }
    }
  }
  return result;
}

}  // namespace

BatchNorm torch_batch_norm(const std::string& name, const Initializer& gamma) {
  return BatchNorm({.momentum = 0.9,
                    .epsilon = 1e-5,
                    .unbiased = true,
                    .gamma_initializer = gamma,
                    .name = name});
}

Tensor imagenet_input(const Tensor& images, bool normalized) {
  if (images.rank() != 4 || (images.shape()[3] != 1 && images.shape()[3] != 3)) {
    fail("it needs images as [batch, height, width, 1 or 3], but got {}.", graph::describe(images));
  }
  if (normalized) {
    graph::require_dtype("a backbone with .normalized", images, {f32});
    return broadcast_to(images, images.shape().with(3, 3));
  }
  const Tensor center = 255 * constant(Array({3}, {0.485F, 0.456F, 0.406F}));
  const Tensor spread = 255 * constant(Array({3}, {0.229F, 0.224F, 0.225F}));
  return (cast(images, f32) - center) * (1 / spread);
}

void load_pretrained(const Layer& backbone, const BackboneOptions& options,
                     const std::string& usual_weights, const std::string& classifier) {
  infer_outputs(backbone, {{only_input, {f32, {1, 64, 64, 3}}}}, Mode::inference);
  if (options.weights == "none") return;
  const fs::path file = locate(options.weights.empty() ? usual_weights : options.weights);
  Arrays stored = read_safetensors(file);

  const ErrorSubject subject(file.string());
  const std::string advice =
      fmt::format("Use weights of timm's {}, such as {}.", backbone.state().kind, usual_weights);
  Arrays converted;
  for (const auto& [path, variable] : backbone.weights()) {
    const std::string name = timm_name(path);
    const Type wanted{f32, torch_shape(variable.shape())};
    const Array* value = stored.find(name);
    if (value == nullptr) fail("there is no weight \"{}\" in it.\n  {}", name, advice);
    if (type_of(*value) != wanted) {
      fail("the weight \"{}\" is {} here, but the model needs {}.\n  {}", name,
           to_string(type_of(*value)), to_string(wanted), advice);
    }
    converted.set(path, from_torch(*value, variable.shape()));
    stored.erase(name);
  }
  for (const auto& [name, value] : stored) {
    if (name.ends_with(".num_batches_tracked") || name.starts_with(classifier + ".")) continue;
    fail("the model has no place for the weight \"{}\".\n  {}", name, advice);
  }
  assign_weights(backbone, converted);
}

}  // namespace lockstep::models
