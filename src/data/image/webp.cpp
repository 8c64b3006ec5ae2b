#include <webp/demux.h>

#include <cstring>
#include <memory>

#include "data/image/codecs.hpp"

namespace lockstep::image {

// The decoder of animations reads stills too, and places a first frame on its canvas.
Decoded decode_webp(std::string_view file, const CropChooser& choose_crop) {
  const WebPData data{reinterpret_cast<const std::uint8_t*>(file.data()), file.size()};
  const std::unique_ptr<WebPDemuxer, void (*)(WebPDemuxer*)> chunks(WebPDemux(&data),
                                                                    WebPDemuxDelete);
  if (!chunks) fail_broken("WebP", "it is cut short, or its header is damaged");
  Array pixels = blank(WebPDemuxGetI(chunks.get(), WEBP_FF_CANVAS_HEIGHT),
                       WebPDemuxGetI(chunks.get(), WEBP_FF_CANVAS_WIDTH), 4);

  const std::unique_ptr<WebPAnimDecoder, void (*)(WebPAnimDecoder*)> decoder(
      WebPAnimDecoderNew(&data, nullptr), WebPAnimDecoderDelete);
  std::uint8_t* rgba = nullptr;
  int time = 0;
  if (!decoder || WebPAnimDecoderGetNext(decoder.get(), &rgba, &time) == 0) {
    fail_broken("WebP", "its pixels cannot be decoded");
  }
  std::memcpy(pixels.mutable_memory().data(), rgba, pixels.elements());

  std::string_view exif;
  if (WebPChunkIterator found; WebPDemuxGetChunk(chunks.get(), "EXIF", 1, &found) != 0) {
    exif = {reinterpret_cast<const char*>(found.chunk.bytes), found.chunk.size};
    WebPDemuxReleaseChunkIterator(&found);
  }
  return fully_decoded(std::move(pixels), exif_orientation(exif), choose_crop);
}

}  // namespace lockstep::image
