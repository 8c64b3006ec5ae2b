#include "data/image/codecs.hpp"
#include "input_file.hpp"

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace lockstep;
  const image::CropChooser if_small = [](Extent whole) {
    if (whole.height * whole.width > 1 << 14) throw Error("a larger one only takes longer.");
    return image::whole_image(whole);
  };
  fuzz::accepts([&] {
    const Shape shape = image::decode_jpeg(fuzz::as_text(data, size), if_small).pixels.shape();
    fuzz::require(shape[2] == 1 || shape[2] == 3);
  });
  return 0;
}
