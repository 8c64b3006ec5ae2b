#pragma once

#include <string>
#include <vector>

#include "lockstep/layer_config.hpp"
#include "lockstep/models.hpp"

// The backbones that can be asked for by name. A new family is one file, with a registered subclass
// of Backbone, and an entry for each variant in backbone_table.cpp.
namespace lockstep::models {

struct BackboneEntry {
  /// As `models::backbone` and the recipe's `model` take it.
  std::string name;
  /// What builds it: a registered kind of layer, and the settings that choose this variant.
  std::string kind;
  LayerConfig config{};
  /// The repository of its usual weights. They need no settings beyond `config`.
  std::string default_weights;
  /// The side of the square that the recipe brings images to, unless they share one size.
  std::int64_t default_size = 224;
  /// The longest side at which the recipe leaves images that share one size as they are.
  std::int64_t largest_kept_size = 256;
  /// For a backbone that DELF takes, the channels of its fine feature map; else 0.
  std::int64_t delf_channels = 0;
  /// What the recipe's own choice of a side must be a multiple of, for every pixel to be seen.
  std::int64_t size_multiple = 1;
  /// For a backbone whose features are more than its last map, pooled: timm's own pooling. The
  /// recipe leaves the pooling to such a backbone, by `BackboneOptions::pooling`.
  std::string own_pooling{};
  /// Adam's rate for fine-tuning all of it alike. Without BatchNorm, a network bears far less.
  double fine_tuning_rate = 1e-3;
};

/// In the order in which they are listed to a user.
const std::vector<BackboneEntry>& backbone_table();

/// By its name in any letter case. An unknown name is an error that lists the known ones.
const BackboneEntry& find_backbone(std::string_view name);

/// The names of the backbones that DELF takes.
std::vector<std::string> delf_backbone_names();

/// Makes the network, with the weights that the options ask for. `config` holds any settings that
/// its family alone has.
Layer build_backbone(const BackboneEntry& entry, const BackboneOptions& options,
                     LayerConfig config = {});

}  // namespace lockstep::models
