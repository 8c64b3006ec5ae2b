#include "models/timm.hpp"

#include "lockstep/files.hpp"
#include "models/backbone.hpp"

namespace lockstep::models {
namespace {

enum class Direction : bool { from_timm, to_timm };

Array convert(const Array& value, const Shape& ours, const TimmWeight& theirs,
              Direction direction) {
  const bool to_timm = direction == Direction::to_timm;
  const Shape& shape = to_timm ? theirs.shape : ours;
  if (!theirs.outputs_first) return value.reshape(shape);
  const std::int64_t outputs = ours[-1];
  const std::int64_t inputs = ours[-2];
  const std::int64_t taps = ours.elements() / (inputs * outputs);
  Array result(f32, shape);
  const float* const from = value.values().data();
  float* const to = result.mutable_values().data();
  for (std::int64_t in = 0; in < inputs; ++in) {
    for (std::int64_t out = 0; out < outputs; ++out) {
      for (std::int64_t tap = 0; tap < taps; ++tap) {
        const std::int64_t here = (tap * inputs + in) * outputs + out;
        const std::int64_t there = (out * inputs + in) * taps + tap;
        to[to_timm ? there : here] = from[to_timm ? here : there];
      }
    }
  }
  return result;
}

/// Drops what a wrapper has put before all names, such as DataParallel's "module.".
Arrays without_shared_prefix(Arrays stored, const std::string& wanted) {
  while (!stored.empty() && !stored.contains(wanted)) {
    const std::string& first = stored.begin()->first;
    const std::string prefix = first.substr(0, first.find('.') + 1);
    const auto has_it = [&](const auto& entry) { return entry.first.starts_with(prefix); };
    if (prefix.empty() || !std::ranges::all_of(stored, has_it)) break;
    Arrays shorter;
    for (const auto& [name, value] : stored) shorter.set(name.substr(prefix.size()), value);
    stored = std::move(shorter);
  }
  return stored;
}

/// A first kernel for grey images gives each of three channels a third.
Array for_three_channels(const Array& kernel, const Shape& wanted) {
  if (wanted.rank() != 4 || wanted[1] != 3 || type_of(kernel) != Type{f32, wanted.with(1, 1)}) {
    return kernel;
  }
  Array wide(f32, wanted);
  const std::int64_t taps = wanted[2] * wanted[3];
  std::int64_t at = 0;
  for (float& value : wide.mutable_values()) {
    value = kernel.values()[at / (3 * taps) * taps + at % taps] / 3;
    ++at;
  }
  return wide;
}

/// Where timm keeps each weight of a model that holds a backbone.
class TimmLayout {
 public:
  explicit TimmLayout(const Layer& model) {
    std::vector<std::string> backbones;
    std::vector<std::string> denses;
    bool has_other_head = false;
    for_each_layer(model, [&](const std::string& path, const Layer& layer) {
      if (!backbones.empty() && path.starts_with(backbones.back())) return;
      const std::string& kind = state_of(layer).kind;
      if (kind == "dense") denses.push_back(path + "/");
      has_other_head = has_other_head || kind == "cosine_classifier";
      if (as_backbone(layer) == nullptr) return;
      backbone_ = as_backbone(layer);
      backbones.push_back(path.empty() ? "" : path + "/");
      // Its own classifier leaves no place for another.
      has_other_head = has_other_head || state_of(layer).children.contains(backbone_->classifier());
    });
    if (backbones.size() != 1) {
      fail("timm's layout is for a model with one backbone, but this has {}.", backbones.size(),
           Hint("Build it on a backbone such as resnet18, or export one backbone's layer."));
    }
    backbone_prefix_ = backbones[0];
    if (denses.size() == 1 && !has_other_head && backbone_->feeds_classifier()) {
      classifier_prefix_ = denses[0];
    }
  }

  [[nodiscard]] TimmWeight place_of(const std::string& path, const Shape& shape) const {
    if (path.starts_with(backbone_prefix_)) {
      return backbone_->in_timm(path.substr(backbone_prefix_.size()), shape);
    }
    if (classifier_prefix_ && path.starts_with(*classifier_prefix_)) {
      return TimmWeight::usual(
          join_path(backbone_->classifier(), path.substr(classifier_prefix_->size())), shape);
    }
    TimmWeight foreign = TimmWeight::usual(path, shape);
    foreign.name.insert(0, foreign_prefix);
    return foreign;
  }

  [[nodiscard]] std::string architecture() const { return backbone_->timm_architecture(); }

 private:
  const Backbone* backbone_ = nullptr;
  /// What the paths of weights begin with.
  std::string backbone_prefix_;
  std::optional<std::string> classifier_prefix_;
};

}  // namespace

void load_timm(const Layer& backbone, const std::filesystem::path& file,
               const std::string& example) {
  const Backbone& network = *as_backbone(backbone);
  const Named<Variable> weights = backbone.weights();
  const auto& [first_path, first] = *weights.begin();
  Arrays stored = without_shared_prefix(read_safetensors(file),
                                        network.in_timm(first_path, first.shape()).name);
  const ErrorSubject subject(file.string(), ErrorKind::bad_data);
  const Hint advice("Use weights of timm's {}, such as {}.", network.timm_architecture(), example);
  Arrays converted;
  for (const auto& [path, variable] : weights) {
    const TimmWeight theirs = network.in_timm(path, variable.shape());
    const Array* value = stored.find(theirs.name);
    if (value == nullptr && theirs.name.starts_with(foreign_prefix)) {
      converted.set(path, variable.value());
      continue;
    }
    if (value == nullptr && theirs.name.starts_with(network.classifier() + ".")) {
      fail("there is no weight \"{}\" in it.", theirs.name,
           Hint("These weights have no classifier. Leave out {}, and add a Dense layer.",
                OptionName("include_top")));
    }
    if (value == nullptr) fail("there is no weight \"{}\" in it.", theirs.name, advice);
    const Array fitted = for_three_channels(*value, theirs.shape);
    if (const Type wanted{f32, theirs.shape}; type_of(fitted) != wanted) {
      fail("the weight \"{}\" is {} here, but the model needs {}.", theirs.name,
           to_string(type_of(*value)), to_string(wanted), advice);
    }
    converted.set(path, convert(fitted, variable.shape(), theirs, Direction::from_timm));
    stored.erase(theirs.name);
  }
  for (const auto& [name, value] : stored) {
    if (name.ends_with(".num_batches_tracked") || network.ends_before(name) ||
        name.starts_with(foreign_prefix)) {
      continue;
    }
    fail("the model has no place for the weight \"{}\".", name, advice);
  }
  assign_weights(backbone, converted);
}

std::string export_timm(const Layer& model, const std::filesystem::path& file, Location where) {
  const CallSite site(where);
  const TimmLayout layout(model);
  Arrays entries;
  for (const auto& [path, variable] : model.weights()) {
    const TimmWeight theirs = layout.place_of(path, variable.shape());
    entries.set(theirs.name,
                convert(variable.value(), variable.shape(), theirs, Direction::to_timm));
  }
  write_safetensors(file, entries);
  return layout.architecture();
}

}  // namespace lockstep::models
