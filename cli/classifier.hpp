#pragma once

#include "commands.hpp"
#include "lockstep/lockstep.hpp"

// The classifiers that the commands build, and how they are trained.
namespace lockstep::cli {

struct Architecture {
  std::string name;
  /// Null for a network that has no pretrained weights.
  Layer (*backbone)(const models::BackboneOptions&, Location);
  /// The side of the square that images are brought to, unless they share one size.
  std::int64_t usual_size;
  /// The longest side at which images that share one size are left as they are.
  std::int64_t largest_kept_size;
};

const Architecture& find_architecture(const std::string& name);

/// The layer of a classifier that `--freeze-epochs` freezes.
inline const std::string backbone_name = "backbone";

/// A model from the feature "image" to the logits "label".
Model build_classifier(const Architecture& architecture, const std::string& weights,
                       const image::Format& format, std::int64_t classes, std::uint64_t seed);

/// Compiles with the loss and metrics that every command reports.
void compile_classifier(const Model& model, const Optimizer& optimizer = Adam(),
                        const Mixer& mix = {});

/// Reads "224" or "137x236".
image::Size parse_size(const std::string& text);

Strategy make_strategy(const RunningOptions& options);
/// As `--precision` spells it.
std::string precision_of(const Strategy& strategy);

}  // namespace lockstep::cli
