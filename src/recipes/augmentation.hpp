#pragma once

#include "lockstep/image.hpp"
#include "lockstep/mixing.hpp"

namespace lockstep::recipes {

/// What the option `augment` takes.
std::vector<std::string> augmentation_names();

/// What it asks for.
class Augmentation {
 public:
  /// From names out of `augmentation_names`, in any order.
  explicit Augmentation(const std::vector<std::string>& kinds = {});

  /// Decodes the feature "image" to a format, with the changes to single images.
  [[nodiscard]] data::Dataset decode(const data::Dataset& images,
                                     const image::Format& format) const;
  /// What mixes the images of a batch, if anything does.
  [[nodiscard]] Mixer mixer() const;
  /// In the order of `augmentation_names`, and "none" if there are none.
  [[nodiscard]] std::vector<std::string> kinds() const;

 private:
  [[nodiscard]] bool has(std::string_view kind) const;

  std::vector<std::string> kinds_;
};

}  // namespace lockstep::recipes
