// Reading images, and the stages that decode and augment them.
#include "data/image/convert.hpp"
#include "stage.hpp"

namespace lockstep::python {

void bind_images(nb::module_& module) {
  using image::Format;
  using Text = const std::string&;
  nb::class_<Format>(module, "Format")
      .def(
          "__init__",
          [](Format* self, Extent size, int channels, Text fit, Text alpha) {
            new (self) Format{size, channels, image::fits()[fit], {image::alphas()[alpha]}};
          },
          Quick());
  module.def(
      "read_image", [](Text path, const Format& format) { return image::read(path, format); },
      Long());
  module.def(
      "convert_image",
      [](const Array& pixels, const Format& format) { return image::convert(pixels, format); },
      Long());
  module.def(
      "write_image", [](Text path, const Array& pixels) { image::write(path, pixels); }, Long());

  module.def(
      "decode",
      [](Text feature, const Format& format) { return Stage{image::decode(feature, format)}; },
      Quick());
  module.def(
      "random_flip",
      [](Text feature, bool horizontal, bool vertical, Text mask) {
        return Stage{{}, image::random_flip(feature, {horizontal, vertical, mask})};
      },
      Quick());
  module.def(
      "random_crop",
      [](Text feature, Extent size, std::int64_t padding, Text mask) {
        return Stage{{}, image::random_crop(feature, {size, padding, mask})};
      },
      Quick());
  module.def(
      "random_resized_crop",
      [](Text feature, Extent size, int channels, double min_area, double max_stretch, Text mask) {
        return Stage{
            {},
            image::random_resized_crop(feature, {size, channels, min_area, max_stretch, {}, mask})};
      },
      Quick());
  module.def(
      "random_affine",
      [](Text feature, double rotation, double shear, double shift, double zoom, Text fill,
         Text mask) {
        const Named<image::Fill> fills = {{"reflect", image::Fill::reflect},
                                          {"nearest", image::Fill::nearest},
                                          {"black", image::Fill::black}};
        return Stage{
            {}, image::random_affine(feature, {rotation, shear, shift, zoom, fills[fill], mask})};
      },
      Quick());
  module.def(
      "random_color",
      [](Text feature, double brightness, double contrast, double saturation, double hue) {
        return Stage{{}, image::random_color(feature, {brightness, contrast, saturation, hue})};
      },
      Quick());
  module.def(
      "random_cutout",
      [](Text feature, double size, double probability, std::uint8_t level) {
        return Stage{{}, image::random_cutout(feature, {size, probability, level})};
      },
      Quick());
}

}  // namespace lockstep::python
