#include "models/timm.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "io/file.hpp"
#include "io/hub.hpp"
#include "lockstep/files.hpp"

namespace lockstep::models {
namespace {

namespace fs = std::filesystem;

constexpr const char* hub_weights_file = "model.safetensors";
constexpr const char* hub_config_file = "config.json";
/// What the names of weights begin with that timm has no place for.
constexpr const char* foreign_prefix = "lockstep.";
constexpr const char* other_sources =
    "Or give the path of a safetensors file as the weights, or \"none\" to start from random ones.";

bool is_repository_name(const std::string& text) {
  return std::ranges::count(text, '/') == 1 && !text.starts_with('/') && !text.starts_with('.') &&
         !text.ends_with('/') && !text.ends_with(".safetensors");
}

fs::path download(const std::string& repository, const char* file) {
  try {
    return io::hub_file(repository, file);
  } catch (const Error& failure) {
    if (failure.kind() == ErrorKind::interrupted) throw;
    fail_from(failure, "{}", failure.problem(),
              Hint("{}{}{}", failure.hint(), failure.hint().empty() ? "" : "\n  ", other_sources));
  }
}

Scaling scaling_in(const nlohmann::json& settings) {
  const auto is = [&](const char* key, const std::vector<double>& wanted) {
    return std::ranges::equal(settings.at(key).get<std::vector<double>>(), wanted,
                              [](double a, double b) { return std::abs(a - b) < 1e-4; });
  };
  if (is("mean", {0.5, 0.5, 0.5}) && is("std", {0.5, 0.5, 0.5})) return Scaling::symmetric;
  if (is("mean", {0.485, 0.456, 0.406}) && is("std", {0.229, 0.224, 0.225})) {
    return Scaling::imagenet;
  }
  fail("these weights want pixels scaled by the mean {} and the deviation {}.",
       settings.at("mean").dump(), settings.at("std").dump(),
       Hint("Use other weights. In a program, you can also scale them so yourself, and set "
            ".normalized."));
}

std::string timm_name(std::string path) {
  static const Named<std::string> leaves = {{"kernel", "weight"},
                                            {"gamma", "weight"},
                                            {"beta", "bias"},
                                            {"moving_mean", "running_mean"},
                                            {"moving_variance", "running_var"}};
  const std::size_t leaf = path.rfind('/') + 1;
  if (const std::string* theirs = leaves.find(path.substr(leaf))) {
    path = path.substr(0, leaf) + *theirs;
  }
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

enum class Direction : bool { from_torch, to_torch };

Array reorder(const Array& value, const Shape& ours, Direction direction) {
  if (ours.rank() < 2) return value;
  const bool to_torch = direction == Direction::to_torch;
  const std::int64_t outputs = ours[-1];
  const std::int64_t inputs = ours[-2];
  const std::int64_t taps = ours.elements() / (inputs * outputs);
  Array result(f32, to_torch ? torch_shape(ours) : ours);
  const std::span<const float> from = value.values();
  const std::span<float> to = result.mutable_values();
  for (std::int64_t in = 0; in < inputs; ++in) {
    for (std::int64_t out = 0; out < outputs; ++out) {
      for (std::int64_t tap = 0; tap < taps; ++tap) {
        const std::int64_t here = (tap * inputs + in) * outputs + out;
        const std::int64_t there = (out * inputs + in) * taps + tap;
        to[to_torch ? there : here] = from[to_torch ? here : there];
      }
    }
  }
  return result;
}

/// What each layer that timm knows is called there, by its path in the model.
struct TimmLayout {
  explicit TimmLayout(const Layer& model) {
    std::vector<std::string> backbones;
    std::vector<std::string> denses;
    bool has_other_head = false;
    for_each_layer(model, [&](const std::string& path, const Layer& layer) {
      const std::string& kind = state_of(layer).kind;
      if (kind == "dense") denses.push_back(path);
      has_other_head = has_other_head || kind == "cosine_classifier";
      if (as_backbone(layer) == nullptr) return;
      backbone = as_backbone(layer);
      backbones.push_back(path);
    });
    if (backbones.size() != 1) {
      fail("timm's layout is for a model with one backbone, but this has {}.", backbones.size(),
           Hint("Build it on a backbone such as resnet18, or export one backbone's layer."));
    }
    if (denses.size() == 1 && !has_other_head)
      prefixes.set(denses[0] + "/", backbone->classifier() + "/");
    prefixes.set(backbones[0].empty() ? "" : backbones[0] + "/", "");
  }

  [[nodiscard]] std::string name_of(const std::string& path) const {
    for (const auto& [ours, theirs] : prefixes) {
      if (path.starts_with(ours)) return timm_name(theirs + path.substr(ours.size()));
    }
    return foreign_prefix + timm_name(path);
  }

  const Backbone* backbone = nullptr;
  Named<std::string> prefixes;
};

}  // namespace

Pretrained::Pretrained(const std::string& weights, std::string default_repository)
    : default_repository_(std::move(default_repository)) {
  if (weights == "none") return;
  const std::string& source =
      weights.empty() || weights == "imagenet" ? default_repository_ : weights;
  if (std::error_code error; fs::exists(source, error)) {
    file_ =
        fs::is_directory(source, error) ? fs::path(source) / hub_weights_file : fs::path(source);
  } else if (is_repository_name(source)) {
    repository_ = source;
    file_ = download(repository_, hub_weights_file);
  } else {
    fail(ErrorKind::not_found, "the weights {} do not exist.", Subject(source),
         OptionName("weights"),
         Hint("Give a safetensors file, a repository such as {}, or \"none\".",
              default_repository_));
  }
}

Pretrained::Requirements Pretrained::requirements(bool normalized) const {
  const fs::path config = repository_.empty() ? file_.parent_path() / hub_config_file
                                              : download(repository_, hub_config_file);
  if (std::error_code error; file_.filename() != hub_weights_file || !fs::exists(config, error)) {
    return {.tf_style = file_.filename().string().starts_with("tf_")};
  }
  const std::string text = io::read_file(config);
  const ErrorSubject subject(config.string(), ErrorKind::bad_data);
  try {
    const auto json = nlohmann::json::parse(text);
    return {json.at("architecture").get<std::string>().starts_with("tf_"),
            normalized ? Scaling::imagenet : scaling_in(json.at("pretrained_cfg"))};
  } catch (const nlohmann::json::exception& error) {
    fail("it is not timm's description of a model ({}).", error.what(),
         Hint("Copy it again, or move it away."));
  }
}

Layer Pretrained::load_into(Layer backbone) const {
  auto& network = dynamic_cast<Backbone&>(*state_of(backbone).module);
  network.adapt_to(*this);
  infer_outputs(backbone, {{only_input, {f32, {1, 64, 64, 3}}}}, Mode::inference);
  if (file_.empty()) return backbone;
  Arrays stored = read_safetensors(file_);

  const ErrorSubject subject(file_.string(), ErrorKind::bad_data);
  const Hint advice("Use weights of timm's {}, such as {}.", network.timm_architecture(),
                    default_repository_);
  Arrays converted;
  for (const auto& [path, variable] : backbone.weights()) {
    const std::string name = timm_name(path);
    const Type wanted{f32, torch_shape(variable.shape())};
    const Array* value = stored.find(name);
    if (value == nullptr) fail("there is no weight \"{}\" in it.", name, advice);
    if (type_of(*value) != wanted) {
      fail("the weight \"{}\" is {} here, but the model needs {}.", name,
           to_string(type_of(*value)), to_string(wanted), advice);
    }
    converted.set(path, reorder(*value, variable.shape(), Direction::from_torch));
    stored.erase(name);
  }
  for (const auto& [name, value] : stored) {
    if (name.ends_with(".num_batches_tracked") || name.starts_with(network.classifier() + ".") ||
        name.starts_with(foreign_prefix)) {
      continue;
    }
    fail("the model has no place for the weight \"{}\".", name, advice);
  }
  assign_weights(backbone, converted);
  return backbone;
}

std::string export_timm(const Layer& model, const fs::path& file, Location where) {
  const CallSite site(where);
  const TimmLayout layout(model);
  Arrays entries;
  for (const auto& [path, variable] : model.weights()) {
    entries.set(layout.name_of(path),
                reorder(variable.value(), variable.shape(), Direction::to_torch));
  }
  write_safetensors(file, entries);
  return layout.backbone->timm_architecture();
}

}  // namespace lockstep::models
