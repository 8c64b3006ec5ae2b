// Image files that are made byte by byte, from their formats' definitions.
#include "data/pictures.hpp"
#include "lockstep/image.hpp"
#include "support/testing.hpp"

namespace lockstep::test {
namespace {

using namespace std::string_literals;

Levels grey_of(const std::string& file, const image::Decoding& decoding = {}) {
  return levels_of(image::convert(Array::scalar(file), {.channels = 1, .decoding = decoding}));
}

/// Two rows of three pixels, with a table of four greys.
std::string bmp(int bits, int compression, const std::string& pixels) {
  const std::string table = "\0\0\0\0\x10\x10\x10\0\x20\x20\x20\0\x30\x30\x30\0"s;
  const std::size_t offset = 54 + table.size();
  return "BM" + little_endian(offset + pixels.size(), 8) + little_endian(offset, 4) +
         little_endian(40, 4) + little_endian(3, 4) + little_endian(2, 4) + little_endian(1, 2) +
         little_endian(bits, 2) + little_endian(compression, 4) + std::string(12, '\0') +
         little_endian(4, 8) + table + pixels;
}

/// One row in one strip.
std::string tiff(int width, int bits, int format, const std::string& pixels, int colours = 1) {
  const std::pair<int, std::size_t> fields[] = {{256, width},   {257, 1}, {258, bits},
                                                {262, colours}, {273, 8}, {279, pixels.size()},
                                                {339, format}};
  std::string file = "II*\0"s + little_endian(8 + pixels.size(), 4) + pixels + little_endian(7, 2);
  for (const auto& [tag, value] : fields) {
    file +=
        little_endian(tag, 2) + little_endian(3, 2) + little_endian(1, 4) + little_endian(value, 4);
  }
  return file + little_endian(0, 4);
}

const std::string run_length_8 = bmp(8, 1, "\3\1\0\0\0\3\2\3\0\0\0\1"s);
const std::string run_length_4 = bmp(4, 2, "\3\x11\0\0\0\3\x23\0\0\1"s);

TEST(Bmp, RunsOfEightAndOfFourBitsAreExpandedWithTheBottomRowFirst) {
  const Levels expected = {0x20, 0x30, 0, 0x10, 0x10, 0x10};
  EXPECT_EQ(grey_of(run_length_8), expected);
  EXPECT_EQ(grey_of(run_length_4), expected);
  EXPECT_EQ(grey_of(bmp(8, 1, "\0\2\1\1\2\3\0\1"s)), (Levels{0, 0x30, 0x30, 0, 0, 0}));
  EXPECT_TRUE(fails_with([] { grey_of(bmp(8, 1, "\3\1\0\0\1\1"s)); }, {"cut short"}));
}

TEST(Bmp, AColourTableBeforeTrueColourPixelsIsPassedOver) {
  EXPECT_EQ(grey_of(bmp(24, 0, "\1\1\1\2\2\2\3\3\3\0\0\0\4\4\4\5\5\5\6\6\6\0\0\0"s)),
            (Levels{4, 5, 6, 1, 2, 3}));
}

TEST(Netpbm, TextBytesAndBitsAreScaledByTheirGreatestValue) {
  EXPECT_EQ(grey_of("P2\n# a comment\n3 1\n15\n0 5 15\n"), (Levels{0, 85, 255}));
  EXPECT_EQ(grey_of("P5 3 1 255\n\n\x20\xff"), (Levels{10, 32, 255}));
  EXPECT_EQ(grey_of("P5 2 1 4095\n\x08\x00\x0f\xff"s), (Levels{128, 255}));
  EXPECT_EQ(grey_of("P1 3 1\n101"), (Levels{0, 255, 0}));
  EXPECT_EQ(grey_of("P4 3 2\n\xa0\x40"), (Levels{0, 255, 0, 255, 0, 255}));
  EXPECT_EQ(levels_of(image::convert(Array::scalar("P6 1 1 255\n\1\2\3"s))), (Levels{1, 2, 3}));
  EXPECT_TRUE(fails_with([] { grey_of("P5 3 1 255\nab"); }, {"Netpbm", "cut short"}));
}

TEST(Tiff, IntegersFloatsAndInvertedGreysAreRead) {
  EXPECT_EQ(grey_of(tiff(2, 8, 1, "\7\xf0")), (Levels{7, 240}));
  EXPECT_EQ(grey_of(tiff(2, 8, 1, "\7\xf0", 0)), (Levels{248, 15}));
  EXPECT_EQ(grey_of(tiff(2, 32, 3, "\0\0\0\x3f\0\0\x80\x3f"s)), (Levels{128, 255}));
  EXPECT_TRUE(fails_with([] { grey_of(tiff(2, 8, 1, "ab").substr(0, 30)); }, {"TIFF", "broken"}));
}

TEST(Decoding, SixteenBitsGiveTheirHighByteOrTheRangeThatIsAskedFor) {
  const std::string file = tiff(2, 16, 1, "\x00\x02\xff\x0f"s);
  EXPECT_EQ(grey_of(file), (Levels{2, 15}));
  EXPECT_EQ(grey_of(file, {.black = 512, .white = 4095}), (Levels{0, 255}));
  EXPECT_EQ(grey_of(dot_png(100), {.white = 4095}), Levels{100});
  const Array floats({1, 3}, {-2.F, 0.F, 1.F});
  EXPECT_EQ(
      levels_of(image::convert(floats, {.channels = 1, .decoding = {.black = -1, .white = 1}})),
      (Levels{0, 128, 255}));
}

TEST(Decoding, AlphaIsDroppedOrLaidOnAGround) {
  const Array ink({1, 2, 2}, Levels{100, 0, 100, 51});
  const auto on = [&](image::Alpha alpha) {
    return levels_of(image::convert(ink, {.channels = 1, .decoding = {alpha}}));
  };
  EXPECT_EQ(on(image::Alpha::drop), (Levels{100, 100}));
  EXPECT_EQ(on(image::Alpha::white), (Levels{255, 224}));
  EXPECT_EQ(on(image::Alpha::black), (Levels{0, 20}));
}

TEST(Jpeg, TheEndMarkerMayBeMissingButNoPixelsEvenUnderPadding) {
  const std::string whole = image::encode_jpeg(
      make_image({32, 32, 3}, [](int y, int x, int c) { return 7 * y * y + 3 * x * x + 90 * c; }));
  const std::string bare = whole.substr(0, whole.size() - 2);
  EXPECT_EQ(grey_of(bare), grey_of(whole));
  EXPECT_EQ(grey_of(bare + std::string(500, '\0')), grey_of(whole));
  for (const std::size_t padding : {0, 5000}) {
    const std::string cut = whole.substr(0, whole.size() - 100) + std::string(padding, '\0');
    EXPECT_TRUE(fails_with([&] { grey_of(cut); }, {"cut short"}));
  }
}

TEST(ImageFormats, AChangedOrCutFileGivesPixelsOrAnErrorOfBadData) {
  Random random(7);
  int decoded = 0;
  for (const std::string& sound : {run_length_8, run_length_4, "P2 3 1 15 0 5 15"s,
                                   "P4 3 2\n\xa0\x40"s, tiff(2, 16, 1, "abcd")}) {
    for (int i = 0; i < 300; ++i) {
      std::string file = sound.substr(0, sound.size() - (i % 4 == 0 ? random.below(8) : 0));
      // Small values, so that no image gets large.
      file[random.below(std::ssize(file))] ^= static_cast<char>(1 << random.below(2));
      try {
        decoded += grey_of(file).empty() ? 0 : 1;
      } catch (const Error& error) {
        EXPECT_EQ(error.kind(), ErrorKind::bad_data) << error.what();
      }
    }
  }
  EXPECT_GT(decoded, 100);
}

}  // namespace
}  // namespace lockstep::test
