#include "recipes/augmentation.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "lockstep/augment.hpp"
#include "lockstep/ops.hpp"
#include "lockstep/variable.hpp"

namespace lockstep::recipes {

std::vector<std::string> augmentation_names() {
  return {"none",  "flip", "vertical-flip", "crop",   "resized-crop", "rotate", "shear",
          "shift", "zoom", "color",         "cutout", "mixup",        "cutmix"};
}

Augmentation::Augmentation(const std::vector<std::string>& kinds) {
  for (const std::string& name : augmentation_names()) {
    if (std::ranges::find(kinds, name) != kinds.end()) kinds_.push_back(name);
  }
  if (has("none") && kinds_.size() > 1) {
    fail(ErrorKind::usage, "{} cannot go with other kinds.", OptionName("augment", "none"));
  }
}

bool Augmentation::has(std::string_view kind) const {
  return std::ranges::find(kinds_, kind) != kinds_.end();
}

data::Dataset Augmentation::decode(const data::Dataset& images, const image::Format& format) const {
  data::Dataset stream = images;
  // Windows are cut from the whole image, in the proportions that `fit` gives it.
  if (!has("resized-crop") || format.fit != image::Fit::crop) {
    stream = stream.map(image::decode("image", format));
  }
  if (has("resized-crop")) {
    stream = stream.map(image::random_resized_crop("image", {.size = format.size,
                                                             .channels = format.channels,
                                                             .min_area = 0.35,
                                                             .decoding = format.decoding}));
  }
  if (has("flip") || has("vertical-flip")) {
    stream = stream.map(image::random_flip("image", {has("flip"), has("vertical-flip")}));
  }
  if (has("crop")) {
    const std::int64_t border = (std::min(format.size.height, format.size.width) + 15) / 16;
    stream = stream.map(image::random_crop("image", {.padding = border}));
  }
  const image::AffineOptions moves{.rotation = has("rotate") ? 15.0 : 0,
                                   .shear = has("shear") ? 10.0 : 0,
                                   .shift = has("shift") ? 0.1 : 0,
                                   .zoom = has("zoom") ? 0.15 : 0};
  if (moves.rotation + moves.shear + moves.shift + moves.zoom > 0) {
    stream = stream.map(image::random_affine("image", moves));
  }
  if (has("color")) {
    stream = stream.map(image::random_color(
        "image", {.brightness = 0.2, .contrast = 0.2, .saturation = 0.2, .hue = 0.02}));
  }
  if (has("cutout")) {
    stream = stream.map(image::random_cutout("image", {.size = 0.4, .probability = 0.5}));
  }
  return stream;
}

Mixer Augmentation::mixer() const {
  if (!has("mixup")) return has("cutmix") ? CutMix() : Mixer();
  if (!has("cutmix")) return MixUp();
  return [](const Tensor& images, const Tensor& key) -> Mixed {
    const Mixed blended = MixUp()(images, fork_key(key, 0));
    const Mixed pasted = CutMix()(images, fork_key(key, 1));
    const Tensor blends = random_uniform(key, {}) < 0.5;
    return {select(blends, blended.images, pasted.images),
            select(blends, blended.weight, pasted.weight)};
  };
}

std::vector<std::string> Augmentation::kinds() const {
  return kinds_.empty() ? std::vector<std::string>{"none"} : kinds_;
}

}  // namespace lockstep::recipes
