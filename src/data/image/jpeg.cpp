#include <csetjmp>
#include <cstdio>

// This needs FILE to have been declared.
#include <jpeglib.h>

// The codes in this depend on settings in jpeglib.h.
#include <jerror.h>

#include "core/fail.hpp"
#include "data/image/codecs.hpp"

namespace lockstep::image {
namespace {

/// libjpeg reports an error by a longjmp. `guarded` turns that into an exception.
class Decoder {
 public:
  Decoder() {
    info_.err = jpeg_std_error(&errors_);
    info_.client_data = this;
    errors_.error_exit = on_error;
    errors_.emit_message = on_message;
  }
  ~Decoder() { jpeg_destroy_decompress(&info_); }
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;

  /// Grey, RGB, or the four channels of CMYK.
  Array decode(std::string_view file) {
    guarded([&] {
      jpeg_create_decompress(&info_);
      jpeg_mem_src(&info_, reinterpret_cast<const unsigned char*>(file.data()), file.size());
      jpeg_read_header(&info_, TRUE);
      if (info_.out_color_space == JCS_UNKNOWN) ERREXIT(&info_, JERR_CONVERSION_NOTIMPL);
    });
    Array pixels = blank(info_.image_height, info_.image_width, info_.num_components);
    std::vector<JSAMPROW> rows(info_.image_height);
    std::uint8_t* top = pixels.mutable_values<std::uint8_t>().data();
    const std::size_t stride = std::size_t{info_.image_width} * info_.num_components;
    for (std::size_t y = 0; y < rows.size(); ++y) rows[y] = top + y * stride;
    guarded([&] {
      jpeg_start_decompress(&info_);
      while (info_.output_scanline < info_.output_height) {
        jpeg_read_scanlines(&info_, &rows[info_.output_scanline],
                            info_.output_height - info_.output_scanline);
      }
      jpeg_finish_decompress(&info_);
    });
    return pixels;
  }

 private:
  /// The jump leaves `calls` without unwinding, so it may own nothing that has a destructor.
  template <class Calls>
  void guarded(const Calls& calls) {
    if (setjmp(escape_) != 0) {
      fail("the JPEG image is broken: {}.\n  Replace the image, or remove it.", cause_);
    }
    calls();
  }

  [[noreturn]] static void on_error(j_common_ptr info) {
    auto& self = *static_cast<Decoder*>(info->client_data);
    info->err->format_message(info, self.cause_);
    std::longjmp(self.escape_, 1);
  }

  /// libjpeg only warns of lost data, and makes up the pixels. Its other warnings are harmless.
  static void on_message(j_common_ptr info, int /*level*/) {
    switch (info->err->msg_code) {
      case JWRN_JPEG_EOF:
      case JWRN_HIT_MARKER:
      case JWRN_HUFF_BAD_CODE:
      case JWRN_MUST_RESYNC: on_error(info);
      default: break;
    }
  }

  jpeg_decompress_struct info_{};
  jpeg_error_mgr errors_{};
  std::jmp_buf escape_{};
  char cause_[JMSG_LENGTH_MAX] = {};
};

/// A JPEG stores its inks inverted, as Photoshop does: 255 is none.
Array cmyk_to_rgb(const Array& inks) {
  Array pixels(u8, inks.shape().with(2, 3));
  const auto from = inks.values<std::uint8_t>();
  std::uint8_t* to = pixels.mutable_values<std::uint8_t>().data();
  for (std::size_t i = 0; i < from.size(); i += 4) {
    for (int channel = 0; channel < 3; ++channel)
      *to++ = (from[i + channel] * from[i + 3] + 127) / 255;
  }
  return pixels;
}

}  // namespace

Array decode_jpeg(std::string_view file) {
  Array pixels = Decoder().decode(file);
  if (pixels.shape()[2] == 4) return cmyk_to_rgb(pixels);
  return pixels;
}

}  // namespace lockstep::image
