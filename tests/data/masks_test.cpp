#include <set>

#include "lockstep/lockstep.hpp"
#include "support/testing.hpp"

namespace lockstep::test {
namespace {

/// Blocks of 8x8 pixels. The image's level is a tenth of the mask's class, which a byte cannot
/// hold.
Arrays blocks() {
  Array picture(u8, {24, 32, 1});
  Array mask(i32, {24, 32});
  for (int i = 0; i < 24 * 32; ++i) {
    const int level = 20 * (1 + i / 32 / 8 * 4 + i % 32 / 8);
    picture.mutable_values<std::uint8_t>()[i] = level;
    mask.mutable_values<std::int32_t>()[i] = 10 * level;
  }
  return {{"image", picture}, {"mask", mask}};
}

void expect_moved_together(const data::RandomTransform& stage,
                           const data::RandomTransform& without_mask, double least) {
  int moved = 0;
  for (int seed = 0; seed < 20; ++seed) {
    Random random(seed);
    Random same(seed);
    const Arrays after = stage(blocks(), random);
    ASSERT_EQ(after["image"], without_mask(blocks(), same)["image"]);
    ASSERT_EQ(after["mask"].elements(), after["image"].elements());
    double agreeing = 0;
    for (std::int64_t i = 0; i < after["mask"].elements(); ++i) {
      ASSERT_EQ(after["mask"].values<std::int32_t>()[i] % 200, 0) << "classes were blended";
      agreeing += std::abs(after["mask"].at(i) / 10 - after["image"].at(i)) <= 10 ? 1 : 0;
    }
    EXPECT_GE(agreeing / static_cast<double>(after["mask"].elements()), least) << seed;
    moved += after["mask"] == blocks()["mask"] ? 0 : 1;
  }
  EXPECT_GE(moved, 10);
}

TEST(Masks, FlipsAndCropsMoveThemExactlyAsTheImage) {
  expect_moved_together(image::random_flip("image", {.vertical = true, .mask = "mask"}),
                        image::random_flip("image", {.vertical = true}), 1);
  expect_moved_together(image::random_crop("image", {.padding = 5, .mask = "mask"}),
                        image::random_crop("image", {.padding = 5}), 1);
}

// The image is blended within a pixel of a block's edge: up to one row in eight, and the black
// fill's border.
TEST(Masks, ResamplingTakesTheNearestPixel) {
  for (const image::Fill fill : {image::Fill::reflect, image::Fill::black}) {
    image::AffineOptions options{
        .rotation = 40, .shear = 10, .shift = 0.2, .zoom = 0.2, .fill = fill};
    const data::RandomTransform plain = image::random_affine("image", options);
    options.mask = "mask";
    expect_moved_together(image::random_affine("image", options), plain, 0.75);
  }
  image::ResizedCropOptions options{.size = {40, 40}, .channels = 1, .min_area = 0.4};
  const data::RandomTransform plain = image::random_resized_crop("image", options);
  options.mask = "mask";
  expect_moved_together(image::random_resized_crop("image", options), plain, 0.75);
}

TEST(Masks, OneOfAnotherSizeIsAnError) {
  Arrays example = blocks();
  example.set("mask", Array(u8, {24, 31}));
  Random random(0);
  EXPECT_TRUE(fails_with([&] { image::random_flip("image", {.mask = "mask"})(example, random); },
                         {"\"mask\"", "24x32"}));
}

}  // namespace
}  // namespace lockstep::test
