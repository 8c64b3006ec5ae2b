#include <png.h>

#include <cstdio>

#include "core/fail.hpp"
#include "data/image/codecs.hpp"

namespace lockstep::image {
namespace {

/// From two bytes for each sample, the high one first.
Array widened(const Array& stored) {
  Array pixels(f32, stored.shape().with(2, stored.shape()[2] / 2));
  const std::uint8_t* from = stored.values<std::uint8_t>().data();
  for (float& sample : pixels.mutable_values()) {
    sample = static_cast<float>(from[0] << 8 | from[1]);
    from += 2;
  }
  return pixels;
}

/// libpng reports an error by a longjmp. `guarded` turns that into an exception.
class Decoder {
 public:
  explicit Decoder(std::string_view file)
      : unread_(file),
        png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, on_error, on_warning)),
        info_(png_create_info_struct(png_)) {}
  ~Decoder() { png_destroy_read_struct(&png_, &info_, nullptr); }
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;

  Array decode() {
    if (info_ == nullptr) fail(ErrorKind::out_of_memory, "libpng could not start.");
    guarded([&] {
      png_set_read_fn(png_, this, on_read);
      // Text and colour profiles are not used, and inflating them can take any amount of memory.
      png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
      png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_AS_DEFAULT,
                                  reinterpret_cast<png_const_bytep>("eXIf"), 1);
      png_read_info(png_, info_);
      png_set_expand(png_);
      png_set_interlace_handling(png_);
      png_read_update_info(png_, info_);
    });
    const int sample_size = png_get_bit_depth(png_, info_) / 8;
    Array pixels = blank(png_get_image_height(png_, info_), png_get_image_width(png_, info_),
                         std::int64_t{png_get_channels(png_, info_)} * sample_size);
    std::vector<png_bytep> rows(pixels.shape()[0]);
    std::uint8_t* top = pixels.mutable_values<std::uint8_t>().data();
    const std::size_t stride = pixels.shape()[1] * pixels.shape()[2];
    for (std::size_t y = 0; y < rows.size(); ++y) rows[y] = top + y * stride;
    guarded([&] {
      png_read_image(png_, rows.data());
      png_read_end(png_, info_);
    });
    return sample_size == 1 ? pixels : widened(pixels);
  }

  /// It may come after the pixels, so ask after `decode`.
  [[nodiscard]] std::string_view exif_block() const {
    png_uint_32 size = 0;
    png_bytep block = nullptr;
    png_get_eXIf_1(png_, info_, &size, &block);
    return {reinterpret_cast<const char*>(block), size};
  }

 private:
  /// The jump leaves `calls` without unwinding, so it may own nothing that has a destructor.
  template <class Calls>
  void guarded(const Calls& calls) {
    if (setjmp(png_jmpbuf(png_)) != 0) fail_broken("PNG", cause_);
    calls();
  }

  static void on_read(png_structp png, png_bytep into, std::size_t count) {
    std::string_view& unread = static_cast<Decoder*>(png_get_io_ptr(png))->unread_;
    if (count > unread.size()) png_error(png, "it is cut short");
    unread.remove_prefix(unread.copy(reinterpret_cast<char*>(into), count));
  }

  [[noreturn]] static void on_error(png_structp png, png_const_charp cause) {
    auto& self = *static_cast<Decoder*>(png_get_error_ptr(png));
    std::snprintf(self.cause_, sizeof self.cause_, "%s", cause);
    png_longjmp(png, 1);
  }

  static void on_warning(png_structp /*png*/, png_const_charp /*text*/) {}

  std::string_view unread_;
  char cause_[200] = {};
  png_structp png_;
  png_infop info_;
};

}  // namespace

Decoded decode_png(std::string_view file, const CropChooser& choose_crop) {
  Decoder decoder(file);
  Array pixels = decoder.decode();
  return fully_decoded(std::move(pixels), exif_orientation(decoder.exif_block()), choose_crop,
                       UINT16_MAX);
}

std::string write_png(const Array& pixels) {
  png_image info{};
  info.version = PNG_IMAGE_VERSION;
  info.height = pixels.shape()[0];
  info.width = pixels.shape()[1];
  info.format = pixels.shape()[2] == 1 ? PNG_FORMAT_GRAY : PNG_FORMAT_RGB;
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(info);
  std::string file(size, '\0');
  if (png_image_write_to_memory(&info, file.data(), &size, 0, pixels.memory().data(), 0, nullptr) ==
      0) {
    fail(ErrorKind::bad_data, "cannot make a PNG file of {}x{}: {}.", info.height, info.width,
         info.message);
  }
  return file.substr(0, size);
}

}  // namespace lockstep::image
