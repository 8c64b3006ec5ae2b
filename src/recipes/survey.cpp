#include "recipes/survey.hpp"

#include <algorithm>

namespace lockstep::recipes {

Survey::Survey(const data::Dataset& images) : examples(images.examples()) {
  const data::Dataset decoded = images.map(image::decode("image", {.channels = 0}));
  const std::int64_t count = std::min<std::int64_t>(examples, 64);
  for (std::int64_t i = 0; i < count; ++i) {
    const Shape shape = decoded.example(i * examples / count)["image"].shape();
    const Extent own{shape[0], shape[1]};
    same_size = same_size && (i == 0 || own == size);
    size = own;
    longest_side = std::max({longest_side, own.height, own.width});
    grey = grey && shape[2] == 1;
  }
}

}  // namespace lockstep::recipes
