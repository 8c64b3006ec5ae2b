#include "models/backbone_table.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/log.hpp"
#include "models/backbone.hpp"
#include "models/pretrained.hpp"
#include "models/timm.hpp"
#include "nn/keras_names.hpp"

namespace lockstep::models {
namespace {

LayerConfig tf_variant(int variant) { return {{"variant", variant}, {"tf_style", true}}; }

/// For weights that want pixels from -1 to 1.
LayerConfig symmetric(LayerConfig config) {
  Scaling::symmetric().write_to(config);
  return config;
}

/// Its heads have 64 channels each. `tag` is the part of the repository's name after the dot.
BackboneEntry vit(const std::string& name, const std::string& tag, std::int64_t width,
                  std::int64_t patch, LayerConfig config) {
  config.set("architecture", name);
  config.set("width", width);
  config.set("heads", width / 64);
  config.set("patch", patch);
  return {.name = name,
          .kind = "vit",
          .config = std::move(config),
          .default_weights = fmt::format("timm/{}.{}", name, tag),
          .size_multiple = patch,
          .own_pooling = "token",
          .fine_tuning_rate = 1e-4};
}

BackboneEntry plain_vit(const std::string& size, const std::string& tag, std::int64_t width) {
  return vit("vit_" + size + "_patch16_224", tag, width, 16, symmetric({{"grid", 224 / 16}}));
}

BackboneEntry dinov2(const std::string& size, std::int64_t width) {
  BackboneEntry entry = vit("vit_" + size + "_patch14_dinov2", "lvd142m", width, 14,
                            {{"grid", 518 / 14}, {"layer_scale", true}});
  entry.fine_tuning_rate = 2e-5;
  return entry;
}

/// A backbone that has a layer between the mean of its last map and its classifier.
BackboneEntry with_neck(const std::string& name, const std::string& tag, const std::string& kind,
                        LayerConfig config) {
  return {.name = name,
          .kind = kind,
          .config = std::move(config),
          .default_weights = fmt::format("timm/{}.{}", name, tag),
          .own_pooling = "avg"};
}

BackboneEntry convnext(const std::string& size, const std::string& tag) {
  BackboneEntry entry = with_neck("convnext_" + size, tag, "convnext", {{"variant", size}});
  entry.fine_tuning_rate = 1e-4;
  return entry;
}

BackboneEntry mobilenet(const std::string& size, const std::string& tag) {
  return with_neck("mobilenetv3_" + size + "_100", tag, "mobilenetv3", {{"variant", size}});
}

/// Whether its family also comes with TensorFlow's padding, in weights of the same shapes.
bool has_tf_style(const BackboneEntry& entry) {
  return entry.kind == "efficientnet" || entry.kind == "mobilenetv3";
}

/// Release 0.1 took these networks' weights whatever lay beside them, and its cache has no more.
bool config_is_optional(const BackboneEntry& entry) {
  return entry.name == "resnet18" || entry.name == "resnet50" || entry.name == "xception";
}

/// A repository need not have a config.json, and a cache that is used offline need not hold it.
std::optional<WeightsConfig> config_if_any(const Pretrained& weights, const std::string& source,
                                           const BackboneEntry& entry) {
  try {
    return weights.config();
  } catch (const Error& error) {
    const ErrorKind kind = error.kind();
    const bool is_absent = kind == ErrorKind::not_found || kind == ErrorKind::unavailable;
    const bool is_unreadable = kind == ErrorKind::network || kind == ErrorKind::bad_data;
    if (!is_absent && !(is_unreadable && config_is_optional(entry))) throw;
    log_warning("Scaling pixels for {} as for {}: {}", source, entry.default_weights,
                error.problem());
    return std::nullopt;
  }
}

}  // namespace

const std::vector<BackboneEntry>& backbone_table() {
  static const std::vector<BackboneEntry> table = {
      {.name = "resnet18",
       .kind = "resnet18",
       .default_weights = "timm/resnet18.a1_in1k",
       .delf_channels = 256},
      {"resnet34", "resnet34", {}, "timm/resnet34.a1_in1k"},
      {.name = "resnet50",
       .kind = "resnet50",
       .default_weights = "timm/resnet50.a1_in1k",
       .delf_channels = 1024},
      {"resnet101", "resnet101", {}, "timm/resnet101.a1h_in1k"},
      {"xception", "xception", {}, "timm/legacy_xception.tf_in1k"},
      {"efficientnet_b0", "efficientnet", {{"variant", 0}}, "timm/efficientnet_b0.ra_in1k"},
      {"efficientnet_b1", "efficientnet", {{"variant", 1}}, "timm/efficientnet_b1.ft_in1k"},
      {"efficientnet_b2", "efficientnet", {{"variant", 2}}, "timm/efficientnet_b2.ra_in1k"},
      {"efficientnet_b3", "efficientnet", {{"variant", 3}}, "timm/efficientnet_b3.ra2_in1k"},
      {"efficientnet_b4", "efficientnet", {{"variant", 4}}, "timm/efficientnet_b4.ra2_in1k"},
      {"efficientnet_b5",
       "efficientnet",
       {{"variant", 5}},
       "timm/efficientnet_b5.sw_in12k_ft_in1k"},
      // For B6 and B7, timm has ImageNet weights in TensorFlow's style alone.
      {"efficientnet_b6", "efficientnet", {{"variant", 6}}, "timm/tf_efficientnet_b6.ns_jft_in1k"},
      {"efficientnet_b7", "efficientnet", {{"variant", 7}}, "timm/tf_efficientnet_b7.ns_jft_in1k"},
      {"tf_efficientnet_b0", "efficientnet", tf_variant(0), "timm/tf_efficientnet_b0.ns_jft_in1k"},
      {"tf_efficientnet_b1", "efficientnet", tf_variant(1), "timm/tf_efficientnet_b1.ns_jft_in1k"},
      {"tf_efficientnet_b2", "efficientnet", tf_variant(2), "timm/tf_efficientnet_b2.ns_jft_in1k"},
      {"tf_efficientnet_b3", "efficientnet", tf_variant(3), "timm/tf_efficientnet_b3.ns_jft_in1k"},
      {"tf_efficientnet_b4", "efficientnet", tf_variant(4), "timm/tf_efficientnet_b4.ns_jft_in1k"},
      {"tf_efficientnet_b5", "efficientnet", tf_variant(5), "timm/tf_efficientnet_b5.ns_jft_in1k"},
      {"tf_efficientnet_b6", "efficientnet", tf_variant(6), "timm/tf_efficientnet_b6.ns_jft_in1k"},
      {"tf_efficientnet_b7", "efficientnet", tf_variant(7), "timm/tf_efficientnet_b7.ns_jft_in1k"},
      {"tf_efficientnetv2_b0",
       "efficientnetv2",
       {{"variant", "b0"}, {"tf_style", true}},
       "timm/tf_efficientnetv2_b0.in1k"},
      {"tf_efficientnetv2_s", "efficientnetv2", symmetric({{"variant", "s"}, {"tf_style", true}}),
       "timm/tf_efficientnetv2_s.in21k_ft_in1k"},
      {"densenet121", "densenet", {{"depth", 121}}, "timm/densenet121.ra_in1k"},
      {"densenet169", "densenet", {{"depth", 169}}, "timm/densenet169.tv_in1k"},
      {"densenet201", "densenet", {{"depth", 201}}, "timm/densenet201.tv_in1k"},
      mobilenet("small", "lamb_in1k"),
      mobilenet("large", "ra_in1k"),
      convnext("atto", "d2_in1k"),
      convnext("femto", "d1_in1k"),
      convnext("pico", "d1_in1k"),
      convnext("nano", "in12k_ft_in1k"),
      convnext("tiny", "fb_in22k_ft_in1k"),
      convnext("small", "fb_in22k_ft_in1k"),
      convnext("base", "fb_in22k_ft_in1k"),
      plain_vit("tiny", "augreg_in21k_ft_in1k", 192),
      plain_vit("small", "augreg_in21k_ft_in1k", 384),
      plain_vit("base", "augreg2_in21k_ft_in1k", 768),
      dinov2("small", 384),
      dinov2("base", 768),
  };
  return table;
}

std::vector<std::string> backbone_names() {
  std::vector<std::string> names;
  for (const BackboneEntry& entry : backbone_table()) names.push_back(entry.name);
  return names;
}

std::vector<std::string> delf_backbone_names() {
  std::vector<std::string> names;
  for (const BackboneEntry& entry : backbone_table()) {
    if (entry.delf_channels > 0) names.push_back(entry.name);
  }
  return names;
}

const BackboneEntry& find_backbone(std::string_view name) {
  return backbone_table()[position_of_name("backbone", name, backbone_names())];
}

Layer build_backbone(const BackboneEntry& entry, const BackboneOptions& options,
                     LayerConfig config) {
  for (const auto& [name, setting] : entry.config) config.set(name, setting);
  config.set("include_top", options.include_top);
  config.set("normalized", options.normalized);
  config.set("pooling", options.pooling);
  config.set("feature_maps", options.feature_maps);
  std::optional<std::filesystem::path> file;
  if (options.weights != "none") {
    const bool are_usual = options.weights.empty() || options.weights == "imagenet";
    const std::string& source = are_usual ? entry.default_weights : options.weights;
    const Pretrained weights(source, entry.default_weights);
    file = weights.file();
    const std::optional<WeightsConfig> described =
        source == entry.default_weights ? std::nullopt : config_if_any(weights, source, entry);
    if (described && described->scaling) described->scaling->write_to(config);
    if (has_tf_style(entry) &&
        (described ? described->architecture : weights.name()).starts_with("tf_")) {
      config.set("tf_style", true);
    }
  }
  Layer layer = layer_from_config(entry.kind, std::move(config), options.name);
  // The call makes the weights, whose shapes do not depend on the image's.
  infer_outputs(layer, {{only_input, {f32, {1, 64, 64, 3}}}}, Mode::inference);
  if (file) load_timm(layer, *file, entry.default_weights);
  return layer;
}

std::string backbone_name_for(const std::string& weights, Location where) {
  const CallSite site(where);
  // Usual weights are known without a download. Of two names that share them, the later is timm's.
  const std::vector<BackboneEntry>& table = backbone_table();
  const auto known =
      std::ranges::find(table.rbegin(), table.rend(), weights, &BackboneEntry::default_weights);
  if (known != table.rend()) return known->name;
  const OptionName option("weights");
  const std::optional<WeightsConfig> described =
      Pretrained(weights, table.front().default_weights).config();
  if (!described) {
    fail(ErrorKind::not_found, "the weights {} do not say which network they are for.",
         Subject(weights), option,
         Hint("Name the network too, or give a folder with timm's model.safetensors and "
              "config.json."));
  }
  for (const BackboneEntry& entry : table) {
    const std::string& architecture = described->architecture;
    if (architecture == entry.name || architecture == "legacy_" + entry.name) return entry.name;
  }
  fail(ErrorKind::unknown_name, "the weights {} are for timm's {}, which is not a backbone here.",
       Subject(weights), described->architecture, option,
       Hint("Use weights for one of {}.", fmt::join(backbone_names(), ", ")));
}

Layer backbone(const std::string& name, const BackboneOptions& options, Location where) {
  const CallSite site(where);
  return build_backbone(find_backbone(name), options);
}

}  // namespace lockstep::models
