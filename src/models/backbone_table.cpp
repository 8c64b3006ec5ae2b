#include "models/backbone_table.hpp"

#include "models/timm.hpp"
#include "nn/keras_names.hpp"

namespace lockstep::models {
namespace {

LayerConfig tf_variant(int variant) { return {{"variant", variant}, {"tf_style", true}}; }

}  // namespace

const std::vector<BackboneEntry>& backbone_table() {
  static const std::vector<BackboneEntry> table = {
      {.name = "resnet18",
       .kind = "resnet18",
       .default_weights = "timm/resnet18.a1_in1k",
       .delf_channels = 256},
      {.name = "resnet50",
       .kind = "resnet50",
       .default_weights = "timm/resnet50.a1_in1k",
       .delf_channels = 1024},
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
  const Pretrained weights(options.weights, entry.default_weights);
  for (const auto& [name, setting] : entry.config) config.set(name, setting);
  config.set("include_top", options.include_top);
  config.set("normalized", options.normalized);
  return weights.load_into(layer_from_config(entry.kind, std::move(config), options.name));
}

Layer backbone(const std::string& name, const BackboneOptions& options, Location where) {
  const CallSite site(where);
  return build_backbone(find_backbone(name), options);
}

}  // namespace lockstep::models
