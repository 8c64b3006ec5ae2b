#pragma once

#include <vector>

#include "lockstep/layer_config.hpp"

namespace lockstep::models {

/// How a network's weights want pixels: each of red, green and blue is brought to the range from 0
/// to 1, and then has its mean taken off and is divided by its deviation.
struct Scaling {
  static Scaling imagenet() { return {{0.485, 0.456, 0.406}, {0.229, 0.224, 0.225}}; }
  /// From -1 to 1.
  static Scaling symmetric() { return {{0.5, 0.5, 0.5}, {0.5, 0.5, 0.5}}; }

  /// Fails unless there are three of each, all are finite, and the deviations are above 0.
  void validate() const;
  /// As the settings that a backbone takes.
  void write_to(LayerConfig& config) const {
    config.set("mean", mean);
    config.set("deviation", deviation);
  }
  bool operator==(const Scaling&) const = default;

  std::vector<double> mean;
  std::vector<double> deviation;
};

}  // namespace lockstep::models
