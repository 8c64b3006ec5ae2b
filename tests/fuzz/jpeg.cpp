// Whatever Lockstep's reader of Huffman codes accepts, libjpeg's must give the same pixels for.
#include "data/image/codecs.hpp"
#include "input_file.hpp"

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace lockstep;
  const auto pixels_by = [&](image::Huffman huffman) {
    const image::Framer if_small = [](Extent whole) {
      if (whole.height * whole.width > 1 << 14) throw Error("a larger one only takes longer.");
      return image::whole(whole);
    };
    return image::decode_jpeg_with(huffman, fuzz::as_text(data, size), if_small).pixels;
  };
  Array own;
  if (fuzz::accepts([&] { own = pixels_by(image::Huffman::own); })) {
    fuzz::require(own == pixels_by(image::Huffman::libjpeg));
  }
  return 0;
}
