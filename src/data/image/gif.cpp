#include <gif_lib.h>

#include <algorithm>
#include <vector>

#include "data/image/codecs.hpp"

namespace lockstep::image {
namespace {

/// Reads the first frame. As in Pillow, a transparent pixel has its palette entry's colour.
class Decoder {
 public:
  explicit Decoder(std::string_view file) : unread_(file) {
    int code = 0;
    gif_ = DGifOpen(this, on_read, &code);
    if (gif_ == nullptr) fail_broken("GIF", cause_of(code));
  }
  ~Decoder() { DGifCloseFile(gif_, nullptr); }
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;

  Array decode() {
    const int transparent = read_up_to_frame();
    const int channels = transparent < 0 ? 3 : 4;
    const GifImageDesc& frame = gif_->Image;
    if (frame.Width < 1 || frame.Height < 1) fail_broken("GIF", "its first frame is empty");
    const std::int64_t width = std::max(gif_->SWidth, frame.Left + frame.Width);
    Array pixels = blank(std::max(gif_->SHeight, frame.Top + frame.Height), width, channels);

    std::vector<GifPixelType> entries(pixels.elements() / channels, std::max(transparent, 0));
    const auto read_rows = [&](int first, int step) {
      for (int y = first; y < frame.Height; y += step) {
        check(DGifGetLine(gif_, &entries[(frame.Top + y) * width + frame.Left], frame.Width));
      }
    };
    if (frame.Interlace) {
      for (const auto& [first, step] : {std::pair(0, 8), {4, 8}, {2, 4}, {1, 2}}) {
        read_rows(first, step);
      }
    } else {
      read_rows(0, 1);
    }

    const ColorMapObject* palette = frame.ColorMap != nullptr ? frame.ColorMap : gif_->SColorMap;
    std::uint8_t* to = pixels.mutable_values<std::uint8_t>().data();
    for (const GifPixelType entry : entries) {
      GifColorType colour{entry, entry, entry};
      if (palette != nullptr) {
        colour = entry < palette->ColorCount ? palette->Colors[entry] : GifColorType{};
      }
      for (const GifByteType level : {colour.Red, colour.Green, colour.Blue}) *to++ = level;
      if (channels == 4) *to++ = entry == transparent ? 0 : 255;
    }
    return pixels;
  }

 private:
  /// Returns the frame's transparent palette entry, or -1.
  int read_up_to_frame() {
    GraphicsControlBlock control{.DisposalMode = 0,
                                 .UserInputFlag = false,
                                 .DelayTime = 0,
                                 .TransparentColor = NO_TRANSPARENT_COLOR};
    GifRecordType kind = UNDEFINED_RECORD_TYPE;
    for (check(DGifGetRecordType(gif_, &kind)); kind == EXTENSION_RECORD_TYPE;
         check(DGifGetRecordType(gif_, &kind))) {
      int code = 0;
      GifByteType* block = nullptr;
      check(DGifGetExtension(gif_, &code, &block));
      if (code == GRAPHICS_EXT_FUNC_CODE && block != nullptr) {
        DGifExtensionToGCB(block[0], block + 1, &control);
      }
      while (block != nullptr) check(DGifGetExtensionNext(gif_, &block));
    }
    if (kind != IMAGE_DESC_RECORD_TYPE) fail_broken("GIF", "it has no frame");
    check(DGifGetImageDesc(gif_));
    return control.TransparentColor;
  }

  void check(int status) const {
    if (status != GIF_OK) fail_broken("GIF", cause_of(gif_->Error));
  }

  [[nodiscard]] const char* cause_of(int code) const {
    if (unread_.empty()) return "it is cut short";
    const char* cause = GifErrorString(code);
    return cause != nullptr ? cause : "it is damaged";
  }

  static int on_read(GifFileType* gif, GifByteType* into, int count) {
    std::string_view& unread = static_cast<Decoder*>(gif->UserData)->unread_;
    const std::size_t got = unread.copy(reinterpret_cast<char*>(into), count);
    unread.remove_prefix(got);
    return static_cast<int>(got);
  }

  std::string_view unread_;
  GifFileType* gif_ = nullptr;
};

}  // namespace

Decoded decode_gif(std::string_view file, const CropChooser& choose_crop) {
  return fully_decoded(Decoder(file).decode(), {}, choose_crop);
}

}  // namespace lockstep::image
