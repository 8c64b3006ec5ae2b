#include "recipes/preview.hpp"

#include <algorithm>

#include "lockstep/variable.hpp"
#include "recipes/options.hpp"
#include "recipes/output.hpp"
#include "recipes/recipe.hpp"

namespace lockstep::recipes {

void write_preview(const std::string& path, const data::Dataset& images,
                   const InspectOptions& options) {
  constexpr std::int64_t columns = 8;
  constexpr std::int64_t rows = 4;
  constexpr std::int64_t gap = 2;
  Options given;
  std::tie(given.size, given.augment, given.fit) =
      std::tie(options.size, options.augment, options.fit);
  const Recipe recipe(validated(given), {.path = path, .train = images});
  Array tiles = recipe.augmentation.decode(images, recipe.format)
                    .shuffle()
                    .repeat()
                    .with_seed(options.seed)
                    .batch(rows * columns)
                    .pass(0)[0]
                    .read()["image"];
  if (const Mixer mix = recipe.augmentation.mixer()) {
    const RandomStream keys(options.seed);
    tiles = eval([&](const Tensor& batch) { return mix(batch, keys.next_key()).images; }, tiles);
  }
  const auto [height, width] = recipe.format.size;
  const std::int64_t channels = recipe.format.channels;
  Array sheet(u8, {rows * (height + gap) - gap, columns * (width + gap) - gap, channels});
  const std::span<std::uint8_t> levels = sheet.mutable_values<std::uint8_t>();
  std::ranges::fill(levels, 255);
  const std::uint8_t* line = tiles.values<std::uint8_t>().data();
  for (std::int64_t tile = 0; tile < rows * columns; ++tile) {
    for (std::int64_t y = 0; y < height; ++y, line += width * channels) {
      const std::int64_t corner =
          (tile / columns * (height + gap) + y) * sheet.shape()[1] + tile % columns * (width + gap);
      std::copy_n(line, width * channels, &levels[corner * channels]);
    }
  }
  image::write(options.preview, sheet);
  note(fmt::format(
      "Wrote {}, with{}", options.preview.string(),
      spelled({{"size", recipe.summary["size"]}, {"augment", recipe.summary["augment"]}})));
}

}  // namespace lockstep::recipes
