// Lockstep's reader of Huffman codes, against libjpeg's.
#include "data/image/codecs.hpp"
#include "data/pictures.hpp"
#include "support/testing.hpp"

namespace lockstep::test {
namespace {

using image::Huffman;

Array pixels_by(Huffman huffman, const std::string& file) {
  return image::decode_jpeg_with(huffman, file, image::whole).pixels;
}

/// Smooth on the left, where blocks end early, and noise on the right, where codes are long.
Array half_noise(const Shape& shape, std::uint64_t seed) {
  Random random(seed);
  return make_image(shape, [&](int y, int x, int channel) {
    return x < shape[1] / 2 ? 3 * y + x * channel : static_cast<int>(random.below(2) * 255);
  });
}

/// A row of grey blocks, each the scan of a file of its own, with restart markers between them.
std::string with_restarts(int blocks) {
  std::string file;
  for (int i = 0; i < blocks; ++i) {
    const std::string one = image::encode_jpeg(half_noise({8, 8, 1}, i));
    const std::size_t scan = one.find("\xFF\xDA");
    constexpr std::size_t scan_header = 10;
    if (i == 0) {
      file = one.substr(0, scan) + big_endian(0xFFDD00040001, 6) + one.substr(scan, scan_header);
      file.replace(file.find("\xFF\xC0") + 7, 2, big_endian(8 * blocks, 2));
    }
    file += one.substr(scan + scan_header, one.size() - 2 - scan - scan_header);
    file += big_endian(i + 1 < blocks ? 0xFFD0 + i % 8 : 0xFFD9, 2);
  }
  return file;
}

TEST(JpegScan, GivesLibjpegsPixelsAtEveryQualityAndSize) {
  for (const int quality : {1, 50, 90, 100}) {
    for (const Shape& shape : {Shape{1, 1, 3}, Shape{37, 53, 3}, Shape{40, 17, 1}}) {
      const std::string file = image::encode_jpeg(half_noise(shape, quality), quality);
      EXPECT_EQ(pixels_by(Huffman::own, file), pixels_by(Huffman::libjpeg, file)) << quality;
    }
  }
}

TEST(JpegScan, GoesOnAfterRestartMarkers) {
  const std::string file = with_restarts(11);
  EXPECT_EQ(pixels_by(Huffman::libjpeg, file).shape(), Shape({8, 88, 1}));
  EXPECT_EQ(pixels_by(Huffman::own, file), pixels_by(Huffman::libjpeg, file));
}

TEST(JpegScan, GivesLibjpegsPixelsForRealPhotos) {
  LOCKSTEP_NEEDS_TEST_DATA();
  int photos = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(data_dir())) {
    if (entry.path().extension() != ".jpg") continue;
    const std::string file = read_text(entry.path());
    ASSERT_TRUE(pixels_by(Huffman::own, file) == pixels_by(Huffman::libjpeg, file)) << entry.path();
    ++photos;
  }
  EXPECT_GE(photos, 100);
}

TEST(JpegScan, AFileChangedOrCutAnywhereEndsAsItDoesInLibjpeg) {
  const auto outcome = [](const std::function<Array()>& decode) {
    try {
      return decode();
    } catch (const Error& error) {
      return Array::scalar(std::string(error.message()));
    }
  };
  Random random(1);
  for (const std::string& good :
       {image::encode_jpeg(half_noise({19, 26, 3}, 1)), with_restarts(4)}) {
    // The size is left alone, since a larger one only takes longer.
    for (std::size_t at = good.find("\xFF\xC0") + 9; at < good.size(); ++at) {
      std::string changed = good;
      changed[at] = static_cast<char>(random.below(4) == 0 ? 0xFF : random.below(256));
      for (const std::string& file : {changed, good.substr(0, at)}) {
        ASSERT_TRUE(outcome([&] { return image::decode_jpeg(file, image::whole).pixels; }) ==
                    outcome([&] { return pixels_by(Huffman::libjpeg, file); }))
            << "at byte " << at;
      }
    }
  }
}

}  // namespace
}  // namespace lockstep::test
