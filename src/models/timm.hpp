#pragma once

#include <filesystem>

#include "models/backbone.hpp"

// Finding, reading and writing weights in timm's layout.
namespace lockstep::models {

/// The weights that a backbone's options ask for.
class Pretrained {
 public:
  /// What weights need of their network, that their names and shapes do not tell.
  struct Requirements {
    bool tf_style = false;
    Scaling scaling = Scaling::imagenet;
  };

  /// Downloads them if need be. `default_repository` is what an empty `weights` stands for.
  Pretrained(const std::string& weights, std::string default_repository);

  /// From timm's config.json, or where there is none, from the file's name. The scaling is not
  /// looked at for inputs that are `normalized` already.
  [[nodiscard]] Requirements requirements(bool normalized) const;
  /// Makes a backbone's weights, fills them unless none were asked for, and returns the backbone.
  [[nodiscard]] Layer load_into(Layer backbone) const;

 private:
  std::string default_repository_;
  /// Empty unless the weights were downloaded.
  std::string repository_;
  /// Empty for random weights.
  std::filesystem::path file_;
};

}  // namespace lockstep::models
