#include "lockstep/image.hpp"

#include <array>
#include <cmath>

#include "data/pictures.hpp"
#include "lockstep/augment.hpp"
#include "support/errors.hpp"
#include "support/testing.hpp"

namespace lockstep::test {
namespace {

void expect_within_a_level(const Array& image, const Levels& expected) {
  ASSERT_EQ(image.elements(), expected.size());
  for (int i = 0; i < image.elements(); ++i) EXPECT_NEAR(image.at(i), expected[i], 1) << i;
}

double mean_difference(const Array& a, const Array& b) {
  EXPECT_EQ(a.shape(), b.shape());
  double total = 0;
  for (int i = 0; i < a.elements(); ++i) total += std::abs(a.at(i) - b.at(i));
  return total / a.elements();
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

TEST(Resize, PaddingKeepsTheWholeImageBetweenBlackBorders) {
  const image::Format format{.size = {3, 3}, .channels = 1, .fit = image::Fit::pad};
  EXPECT_EQ(levels_of(image::convert(Array({1, 3}, Levels{1, 2, 3}), format)),
            (Levels{0, 0, 0, 1, 2, 3, 0, 0, 0}));
  EXPECT_EQ(levels_of(image::convert(Array({600, 1}, Levels(600, 9)), format)),
            (Levels{0, 9, 0, 0, 9, 0, 0, 9, 0}));
}

TEST(Crop, IsBlackWhereItReachesPastTheImage) {
  const Array pixels({2, 2}, Levels{1, 2, 3, 4});
  EXPECT_EQ(image::crop(pixels, 1, -1, {2, 3}), Array({2, 3}, Levels{0, 3, 4, 0, 0, 0}));
  EXPECT_EQ(image::crop(pixels, 5, 0, {1, 1}), Array(u8, {1, 1}));
}

TEST(Resize, AFlatColourStaysFlatAtAnySize) {
  const auto colour = [](int, int, int channel) { return 255 - 100 * channel; };
  Random random(1);
  for (int trial = 0; trial < 200; ++trial) {
    const int channels = trial % 2 == 0 ? 1 : 3;
    const Array pixels = make_image({1 + random.below(40), 1 + random.below(40), channels}, colour);
    const Extent size{1 + random.below(40), 1 + random.below(40)};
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
  EXPECT_TRUE(fails_with([] { image::decode("a", {.size = {8, 0}}); }, {this_line(), "8x0"}));
  EXPECT_TRUE(fails_with([] { image::decode("a", {.channels = 2}); }, {"2 channels"}));
}

TEST(Decode, TheFormatComesFromTheBytesAndNotTheName) {
  const TempDir folder;
  write_text(folder / "a.jpg", grey_png(2, 2, {0, 1, 2, 0, 3, 4}));
  EXPECT_EQ(image::read(folder / "a.jpg", {.channels = 0}), Array({2, 2, 1}, Levels{1, 2, 3, 4}));
  write_text(folder / "b.jpg", "1234ftypheic");
  EXPECT_TRUE(fails_with([&] { image::read(folder / "b.jpg"); }, {"b.jpg: ", "HEIC"}));
  write_text(folder / "c.jpg", "<html>");
  EXPECT_TRUE(fails_with([&] { image::read(folder / "c.jpg"); }, {"c.jpg: ", "not a JPEG, PNG"}));
}

TEST(Decode, AHugeImageIsRefusedFromItsHeader) {
  EXPECT_TRUE(
      fails_with([] { decoded(grey_png(900'000, 900'000, "")); }, {"900000x900000", "limit"}));
  const std::string side = little_endian(60'000, 2);
  const std::string gif = "GIF89a" + side + side + little_endian(0, 3) + "," + little_endian(0, 4) +
                          side + side + little_endian(0x0200, 2);
  const std::string bmp = "BM" + little_endian(0, 8) + little_endian(54, 4) + little_endian(40, 4) +
                          little_endian(60'000, 4) + little_endian(60'000, 4) +
                          little_endian(1, 2) + little_endian(24, 2) + std::string(24, '\0');
  std::string jpeg = image::encode_jpeg(Array(u8, {1, 1}));
  jpeg.replace(jpeg.find("\xff\xc0") + 5, 4, big_endian(60'000, 2) + big_endian(60'000, 2));
  for (const std::string& file : {gif, bmp, jpeg}) {
    EXPECT_TRUE(fails_with([&] { decoded(file); }, {"60000x60000", "limit"}));
  }
}

TEST(Decode, APngCutAtAnyByteIsAnError) {
  const std::string whole = dot_png();
  for (std::size_t size = 0; size < whole.size(); ++size) {
    EXPECT_TRUE(fails_with([&] { decoded(whole.substr(0, size)); }, {"PNG"})) << size;
  }
}

TEST(Decode, AJpegCutAtAnyByteBeforeItsEndMarkerIsBadData) {
  const std::string whole = image::encode_jpeg(uniform({19, 26, 3}, 1, 0, 255).cast(u8));
  for (std::size_t size = 0; size + 2 < whole.size(); ++size) {
    EXPECT_EQ(error_from([&] { decoded(whole.substr(0, size)); }).kind(), ErrorKind::bad_data)
        << size;
  }
}

TEST(Decode, AProgramsMistakeIsNotBadDataAndSoIsNeverSkipped) {
  EXPECT_EQ(error_from([] { image::convert(Array(f32, {2, 2, 3}), {}); }).kind(),
            ErrorKind::wrong_type);
  EXPECT_EQ(error_from([] { image::decode("image", {.size = 1 << 20}); }).kind(),
            ErrorKind::invalid_argument);
}

TEST(Decode, ACutFileIsAnErrorAndAChangedOneNeverCrashes) {
  LOCKSTEP_NEEDS_TEST_DATA();
  for (const auto& [name, format] : {std::pair("hopper.jpg", "JPEG"),
                                     {"app13-multiple.jpg", "JPEG"},
                                     {"hopper.webp", "WebP"},
                                     {"hopper.gif", "GIF"},
                                     {"hopper.bmp", "BMP"}}) {
    const std::string whole = read_text(data_dir() / "images/pillow" / name);
    for (std::size_t byte = 0; byte + 2 < whole.size(); byte += 1 + byte / 8) {
      EXPECT_TRUE(fails_with([&] { decoded(whole.substr(0, byte)); }, {format})) << name << byte;
      std::string changed = whole;
      changed[byte] ^= 0x10;
      (void)fails_with([&] { decoded(changed); }, {});
    }
  }
}

/// An EXIF block with one entry: the orientation.
std::string exif_block(int orientation) {
  return "MM" + big_endian(42, 2) + big_endian(8, 4) + big_endian(1, 2) + big_endian(0x0112, 2) +
         big_endian(3, 2) + big_endian(1, 4) + big_endian(orientation, 2) + big_endian(0, 6);
}

std::string with_orientation(const std::string& jpeg, int orientation) {
  const std::string block = std::string("Exif\0\0", 6) + exif_block(orientation);
  return jpeg.substr(0, 2) + "\xff\xe1" + big_endian(block.size() + 2, 2) + block + jpeg.substr(2);
}

TEST(Decode, EachExifOrientationIsTurnedUpright) {
  // The standard says where the stored first row and first column belong.
  const std::vector<Levels> upright = {{1, 2, 3, 4, 5, 6}, {3, 2, 1, 6, 5, 4}, {6, 5, 4, 3, 2, 1},
                                       {4, 5, 6, 1, 2, 3}, {1, 4, 2, 5, 3, 6}, {4, 1, 5, 2, 6, 3},
                                       {6, 3, 5, 2, 4, 1}, {3, 6, 2, 5, 1, 4}};
  for (int code = 1; code <= 8; ++code) {
    EXPECT_EQ(decoded(grey_png(2, 3, {0, 1, 2, 3, 0, 4, 5, 6}, exif_block(code))),
              Array(code < 5 ? Shape{2, 3, 1} : Shape{3, 2, 1}, upright[code - 1]))
        << code;
  }
}

TEST(Decode, APhotoLooksTheSameInAllItsOrientationsWhenReadOrInAPipeline) {
  LOCKSTEP_NEEDS_TEST_DATA();
  const image::Format format{.size = {24, 48}};
  const auto folder = data_dir() / "images/exif";
  const data::Dataset photos = data::images(folder, {.labelled = false}).dataset;
  const Array first = image::read(folder / "Landscape_1.jpg", format);
  for (int i = 1; i < 8; ++i) {
    const Array photo = photos.map(image::decode("image", format)).example(i)["image"];
    EXPECT_EQ(photo, image::read(folder / ("Landscape_" + std::to_string(i + 1) + ".jpg"), format));
    EXPECT_LT(mean_difference(photo, first), 2) << i;  // each has its own digit painted on
  }
}

/// Smooth, and like neither its mirror images nor its transpose.
Array waves(std::int64_t height, std::int64_t width) {
  return make_image({height, width, 3}, [](int y, int x, int c) {
    return static_cast<int>(128 + 100 * std::sin(y / 41.0 + x / 29.0 + c));
  });
}

TEST(Decode, DecodingLessOfAJpegGivesWhatDecodingAllOfItWould) {
  const std::string jpeg = image::encode_jpeg(waves(203, 411));
  for (int code = 1; code <= 8; ++code) {
    const Array file = Array::scalar(with_orientation(jpeg, code));
    const Array all = image::convert(file);
    // Columns are left out, and nothing else changes.
    EXPECT_EQ(image::convert(file, {.size = {64, 64}}), image::convert(all, {.size = {64, 64}}));
    // The inverse DCT shrinks by 2, 4 and 8. Half a stored pixel's slip would cost over a level.
    for (const std::int64_t side : {48, 24, 12}) {
      EXPECT_LT(mean_difference(image::convert(file, {.size = {side, side}}),
                                image::convert(all, {.size = {side, side}})),
                0.75)
          << code << " " << side;
    }
    const auto stage = image::random_resized_crop("a", {.size = {100, 90}});
    Random one(code);
    Random other(code);
    EXPECT_LT(mean_difference(stage({{"a", file}}, one)["a"], stage({{"a", all}}, other)["a"]),
              0.1);
  }
}

TEST(Decode, FormatsThatDecodeExactlyHavePillowsVeryPixels) {
  LOCKSTEP_NEEDS_TEST_DATA();
  // zlib.crc32(Image.open(name).convert("RGB").tobytes())
  for (const auto& [name, expected] :
       std::vector<std::pair<std::string, uLong>>{{"pillow/hopper.bmp", 0xdc3ef74f},
                                                  {"pillow/hopper.gif", 0x3104db2e},
                                                  {"pillow/chi.gif", 0x1b1909e1},
                                                  {"pillow/transparent.gif", 0x2aee9f39},
                                                  {"pillow/hopper.webp", 0xa2c64b25},
                                                  {"pillow/transparent.webp", 0xc407c560},
                                                  {"pngsuite/basn3p04.png", 0x3a9e038e},
                                                  {"pngsuite/basi6a08.png", 0xa9b0c6b5}}) {
    const Levels levels = levels_of(image::read(data_dir() / "images" / name));
    EXPECT_EQ(crc32(0, levels.data(), levels.size()), expected) << name;
  }
}

TEST(Encode, APngComesBackExactlyAndAJpegNearly) {
  const TempDir folder;
  for (const int channels : {1, 3}) {
    const Array pixels = image::convert(waves(20, 30), {.channels = channels});
    image::write(folder / "a.PNG", pixels);
    EXPECT_EQ(image::read(folder / "a.PNG", {.channels = 0}), pixels);
    image::write(folder / "a.jpg", pixels);
    EXPECT_TRUE(read_text(folder / "a.jpg").starts_with("\xff\xd8"));
    EXPECT_LT(mean_difference(image::read(folder / "a.jpg", {.channels = 0}), pixels), 2);
  }
  EXPECT_TRUE(fails_with([&] { image::write(folder / "a.gif", waves(1, 1)); }, {"a.gif", ".png"}));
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

}  // namespace
}  // namespace lockstep::test
