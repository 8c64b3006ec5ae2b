#pragma once

#include "lockstep/lockstep.hpp"

namespace lockstep::cli {

/// What `--augment` asks for.
class Augmentation {
 public:
  /// From names out of `augmentation_names`, in any order.
  explicit Augmentation(const std::vector<std::string>& kinds = {});

  /// Decodes the feature "image" to a format, with the changes to single images.
  [[nodiscard]] data::Dataset decode(const data::Dataset& images,
                                     const image::Format& format) const;
  /// What mixes the images of a batch, if anything does.
  [[nodiscard]] Mixer mixer() const;
  /// As the command line would spell it.
  [[nodiscard]] std::string describe() const;

 private:
  [[nodiscard]] bool has(std::string_view kind) const;

  std::vector<std::string> kinds_;
};

}  // namespace lockstep::cli
