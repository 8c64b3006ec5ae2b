#include "lockstep/image.hpp"

#include <array>
#include <set>

#include "data/pictures.hpp"
#include "support/testing.hpp"

namespace lockstep::test {
namespace {

using Levels = std::vector<std::uint8_t>;

Levels levels_of(const Array& image) {
  return {image.values<std::uint8_t>().begin(), image.values<std::uint8_t>().end()};
}

Array make_image(const Shape& shape, const std::function<int(int y, int x, int channel)>& level) {
  Array image(u8, shape);
  std::uint8_t* next = image.mutable_values<std::uint8_t>().data();
  for (int y = 0; y < shape[0]; ++y) {
    for (int x = 0; x < shape[1]; ++x) {
      for (int channel = 0; channel < shape[2]; ++channel) *next++ = level(y, x, channel);
    }
  }
  return image;
}

void expect_within_a_level(const Array& image, const Levels& expected) {
  ASSERT_EQ(image.elements(), expected.size());
  for (int i = 0; i < image.elements(); ++i) EXPECT_NEAR(image.at(i), expected[i], 1) << i;
}

Array decoded(const std::string& file) {
  return image::convert(Array::scalar(file), {.channels = 0});
}

TEST(Resize, ShrinksAsPillowDoes) {
  const Array pixels = make_image(
      {13, 21, 3}, [](int y, int x, int c) { return 7 * y * y + 3 * x * x + 5 * x * y + 90 * c; });
  // Image.resize and ImageOps.fit, with BILINEAR.
  expect_within_a_level(
      image::convert(pixels, {.size = {3, 4}, .fit = image::Fit::stretch}),
      {85,  140, 145, 133, 124, 127, 142, 127, 123, 114, 138, 136, 131, 130, 125, 128, 122, 122,
       128, 123, 123, 122, 129, 128, 122, 120, 116, 112, 119, 115, 125, 133, 124, 128, 133, 115});
  expect_within_a_level(
      image::convert(pixels, {.size = {4, 3}}),
      {144, 130, 126, 133, 109, 125, 157, 138, 126, 130, 124, 127, 122, 117, 120, 140, 130, 118,
       118, 119, 117, 129, 121, 123, 123, 121, 127, 104, 109, 113, 129, 143, 120, 123, 139, 130});
}

TEST(Resize, EnlargingInterpolatesBetweenPixelCentres) {
  const image::Format format{.size = {1, 4}, .channels = 1, .fit = image::Fit::stretch};
  EXPECT_EQ(levels_of(image::convert(Array({1, 2}, Levels{0, 200}), format)),
            (Levels{0, 50, 150, 200}));
}

TEST(Resize, CroppingCutsBothEnds) {
  const Array pixels({1, 5}, Levels{1, 2, 3, 4, 5});
  EXPECT_EQ(levels_of(image::convert(pixels, {.size = {1, 3}, .channels = 1})), (Levels{2, 3, 4}));
}

TEST(Resize, AFlatColourStaysFlatAtAnySize) {
  const auto colour = [](int, int, int channel) { return 255 - 100 * channel; };
  Random random(1);
  for (int trial = 0; trial < 200; ++trial) {
    const int channels = trial % 2 == 0 ? 1 : 3;
    const Array pixels = make_image({1 + random.below(40), 1 + random.below(40), channels}, colour);
    const image::Size size{1 + random.below(40), 1 + random.below(40)};
    const image::Fit fit = trial % 3 == 0 ? image::Fit::crop : image::Fit::stretch;
    ASSERT_EQ(image::convert(pixels, {size, 0, fit}),
              make_image({size.height, size.width, channels}, colour));
  }
}

TEST(Convert, ChannelsAreAddedMixedOrDropped) {
  const Array rgba({1, 2, 4}, Levels{255, 0, 0, 9, 0, 255, 0, 9});
  EXPECT_EQ(levels_of(image::convert(rgba)), (Levels{255, 0, 0, 0, 255, 0}));
  EXPECT_EQ(levels_of(image::convert(rgba, {.channels = 1})), (Levels{76, 150}));  // 0.299, 0.587
  EXPECT_EQ(image::convert(Array({1, 1}, Levels{7})), Array({1, 1, 3}, Levels{7, 7, 7}));
}

TEST(Convert, WhatIsNotAnImageOrAFormatIsAnError) {
  EXPECT_TRUE(fails_with([] { image::convert(Array(f32, {2, 2, 3})); }, {"f32[2, 2, 3] is not"}));
  EXPECT_TRUE(fails_with([] { image::convert(Array(u8, {0, 2, 3})); }, {"is not an image"}));
  EXPECT_TRUE(fails_with([] { image::decode("a", {.size = {8}}); }, {this_line(), "8x0"}));
  EXPECT_TRUE(fails_with([] { image::decode("a", {.channels = 2}); }, {"2 channels"}));
}

TEST(Decode, TheFormatComesFromTheBytesAndNotTheName) {
  const TempDir folder;
  write_text(folder / "a.jpg", grey_png(2, 2, {0, 1, 2, 0, 3, 4}));
  EXPECT_EQ(image::read(folder / "a.jpg", {.channels = 0}), Array({2, 2, 1}, Levels{1, 2, 3, 4}));
  write_text(folder / "b.jpg", "RIFF1234WEBPVP8 ");
  EXPECT_TRUE(fails_with([&] { image::read(folder / "b.jpg"); }, {"b.jpg: ", "WebP"}));
  write_text(folder / "c.jpg", "<html>");
  EXPECT_TRUE(fails_with([&] { image::read(folder / "c.jpg"); }, {"c.jpg: ", "not a JPEG or PNG"}));
}

TEST(Decode, AHugeImageIsRefusedFromItsHeader) {
  EXPECT_TRUE(
      fails_with([] { decoded(grey_png(900'000, 900'000, "")); }, {"900000x900000", "limit"}));
}

TEST(Decode, APngCutAtAnyByteIsAnError) {
  const std::string whole = dot_png();
  for (std::size_t size = 0; size < whole.size(); ++size) {
    EXPECT_TRUE(fails_with([&] { decoded(whole.substr(0, size)); }, {"PNG"})) << size;
  }
}

TEST(Decode, ACutJpegIsAnErrorAndAChangedOneNeverCrashes) {
  LOCKSTEP_NEEDS_TEST_DATA();
  for (const char* name : {"hopper.jpg", "app13-multiple.jpg"}) {
    const std::string whole = read_text(data_dir() / "images/pillow" / name);
    for (std::size_t byte = 0; byte < whole.size(); byte += whole.size() / 100) {
      EXPECT_TRUE(fails_with([&] { decoded(whole.substr(0, byte)); }, {"JPEG"})) << byte;
      std::string changed = whole;
      changed[byte] ^= 0x10;
      (void)fails_with([&] { decoded(changed); }, {});
    }
  }
}

TEST(Decode, EveryKindOfFileHasPillowsMeanColour) {
  LOCKSTEP_NEEDS_TEST_DATA();
  const std::vector<std::pair<std::string, std::array<double, 3>>> cases = {
      {"pillow/hopper.jpg", {89.72, 80.08, 95.41}},
      {"pillow/hopper_gray.jpg", {84.69, 84.69, 84.69}},
      {"pillow/pil_sample_cmyk.jpg", {30.23, 5.44, 7.39}},
      {"pillow/app13-multiple.jpg", {119.82, 120.24, 102.86}},  // progressive
      {"pngsuite/basn0g02.png", {127.5, 127.5, 127.5}},         // 2-bit grey
      {"pngsuite/basn3p04.png", {69.59, 179.03, 137.06}},       // palette
      {"pngsuite/tbbn3p08.png", {167.14, 174.38, 169.31}},      // palette with transparency
      {"pngsuite/basi2c16.png", {127.5, 127.5, 43.77}},         // 16-bit, interlaced
      {"pngsuite/basn4a16.png", {126.3, 126.3, 126.3}},         // grey and alpha
      {"pngsuite/basn6a08.png", {100.66, 191.25, 94.72}}};
  for (const auto& [name, expected] : cases) {
    const Levels levels = levels_of(image::read(data_dir() / "images" / name));
    std::array<double, 3> mean{};
    for (std::size_t i = 0; i < levels.size(); ++i) mean[i % 3] += 3.0 * levels[i] / levels.size();
    for (int c = 0; c < 3; ++c) EXPECT_NEAR(mean[c], expected[c], 0.1) << name;
  }
}

TEST(Decode, ReadsPngSuiteAndRefusesItsBrokenFilesByName) {
  LOCKSTEP_NEEDS_TEST_DATA();
  for (const auto& entry : std::filesystem::directory_iterator(data_dir() / "images/pngsuite")) {
    if (entry.path().extension() != ".png") continue;
    const std::string name = entry.path().filename();
    const bool refused = fails_with([&] { image::read(entry.path()); }, {name});
    EXPECT_EQ(refused, name.starts_with('x')) << name;
  }
}

std::multiset<Levels> outcomes(const data::RandomTransform& stage, const Array& pixels) {
  std::multiset<Levels> seen;
  for (int seed = 0; seed < 400; ++seed) {
    Random random(seed);
    seen.insert(levels_of(stage({{"a", pixels}}, random)["a"]));
  }
  return seen;
}

TEST(Augment, FlipMirrorsHalfOfTheImages) {
  const Levels plain{1, 2, 3, 4, 5, 6};
  const auto colour = outcomes(image::random_flip("a"), Array({1, 2, 3}, plain));
  EXPECT_NEAR(colour.count(plain), 200, 40);
  EXPECT_EQ(colour.count({4, 5, 6, 1, 2, 3}), 400 - colour.count(plain));
  EXPECT_TRUE(outcomes(image::random_flip("a"), Array({2, 3}, plain)).contains({3, 2, 1, 6, 5, 4}));
}

TEST(Augment, CropReachesEveryWindowOfThePaddedImage) {
  const Array pixels({2, 2, 1}, Levels{1, 2, 3, 4});
  const auto seen = outcomes(image::random_crop("a", {.padding = 1}), pixels);
  EXPECT_EQ(std::set(seen.begin(), seen.end()), (std::set<Levels>{{0, 0, 0, 1},
                                                                  {0, 0, 1, 2},
                                                                  {0, 0, 2, 0},
                                                                  {0, 1, 0, 3},
                                                                  {1, 2, 3, 4},
                                                                  {2, 0, 4, 0},
                                                                  {0, 3, 0, 0},
                                                                  {3, 4, 0, 0},
                                                                  {4, 0, 0, 0}}));
  EXPECT_TRUE(outcomes(image::random_crop("a", {{1, 1}, 3}), pixels).contains({0}));
}

TEST(Augment, AnEncodedOrTooSmallImageIsAnError) {
  EXPECT_TRUE(fails_with([] { outcomes(image::random_flip("a"), Array::scalar(dot_png())); },
                         {"image::decode(\"a\")"}));
  EXPECT_TRUE(fails_with([] { outcomes(image::random_crop("a", {{3, 2}}), Array(u8, {2, 2})); },
                         {"3x2", "2x2"}));
}

}  // namespace
}  // namespace lockstep::test
