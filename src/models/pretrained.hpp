#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "models/scaling.hpp"

// Finding weights in timm's layout, and what timm says about them.
namespace lockstep::models {

/// What timm's config.json tells of weights, and their names and shapes do not.
struct WeightsConfig {
  std::string architecture;
  std::optional<Scaling> scaling{};
};

/// A repository on the hub, a safetensors file, or a folder that holds one.
class Pretrained {
 public:
  /// Nothing is downloaded yet. `example` is a repository that an error may suggest.
  Pretrained(const std::string& source, const std::string& example);

  /// Downloads it if need be.
  [[nodiscard]] std::filesystem::path file() const;
  /// Nothing for weights that have no config.json. Only model.safetensors has one, beside it.
  [[nodiscard]] std::optional<WeightsConfig> config() const;
  /// Its file's name, or its repository's without the owner.
  [[nodiscard]] std::string name() const;

 private:
  /// The file, or the name of the repository.
  std::filesystem::path path_;
  bool is_repository_ = false;
};

}  // namespace lockstep::models
