#include <tiffio.h>

#include <cmath>
#include <cstring>
#include <memory>

#include "core/fail.hpp"
#include "data/image/codecs.hpp"

namespace lockstep::image {
namespace {

template <class T>
float load_sample(const unsigned char* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return static_cast<float>(value);
}

struct SampleType {
  int format;
  int bits;
  float (*load)(const unsigned char* from);
  /// As in Decoded.
  double greatest;
};

constexpr SampleType sample_types[] = {
    {SAMPLEFORMAT_UINT, 8, load_sample<std::uint8_t>, UINT8_MAX},
    {SAMPLEFORMAT_UINT, 16, load_sample<std::uint16_t>, UINT16_MAX},
    {SAMPLEFORMAT_UINT, 32, load_sample<std::uint32_t>, UINT32_MAX},
    {SAMPLEFORMAT_INT, 8, load_sample<std::int8_t>, INT8_MAX},
    {SAMPLEFORMAT_INT, 16, load_sample<std::int16_t>, INT16_MAX},
    {SAMPLEFORMAT_INT, 32, load_sample<std::int32_t>, INT32_MAX},
    {SAMPLEFORMAT_IEEEFP, 32, load_sample<float>, 0},
    {SAMPLEFORMAT_IEEEFP, 64, load_sample<double>, 0}};

/// Reads the first page.
class Decoder {
 public:
  explicit Decoder(std::string_view file) : file_(file), tiff_(open(), TIFFClose) {
    check(tiff_ != nullptr);
  }

  Decoded decode(const CropChooser& choose_crop) {
    const Extent size{field<std::uint32_t>(TIFFTAG_IMAGELENGTH),
                      field<std::uint32_t>(TIFFTAG_IMAGEWIDTH)};
    check(size.height > 0 && size.width > 0);
    check_pixel_limit(size.height, size.width);
    const int channels = field(TIFFTAG_SAMPLESPERPIXEL);
    const int colours = field(TIFFTAG_PHOTOMETRIC);
    const bool is_plain = colours == PHOTOMETRIC_MINISBLACK || colours == PHOTOMETRIC_RGB;
    if (is_plain && channels > 4) {
      fail(ErrorKind::bad_data, "the TIFF image has {} bands, and up to 4 are read.", channels,
           Hint("Save one band, or three."));
    }
    const Orientation orientation = orientation_of(field(TIFFTAG_ORIENTATION));
    for (const SampleType& type : sample_types) {
      if (!is_plain || type.format != field(TIFFTAG_SAMPLEFORMAT) ||
          type.bits != field(TIFFTAG_BITSPERSAMPLE)) {
        continue;
      }
      const Array pixels = read_samples(size, channels, type);
      return fully_decoded(type.greatest == UINT8_MAX ? pixels.cast(u8) : pixels, orientation,
                           choose_crop, type.greatest);
    }
    return fully_decoded(read_converted(size, colours <= PHOTOMETRIC_MINISBLACK), orientation,
                         choose_crop);
  }

 private:
  /// Strips count as tiles that are as wide as the image.
  Array read_samples(Extent size, int channels, const SampleType& type) {
    TIFF* const tiff = tiff_.get();
    const bool is_tiled = TIFFIsTiled(tiff) != 0;
    const std::int64_t rows =
        is_tiled ? field<std::uint32_t>(TIFFTAG_TILELENGTH)
                 : std::min<std::int64_t>(field<std::uint32_t>(TIFFTAG_ROWSPERSTRIP), size.height);
    const std::int64_t columns = is_tiled ? field<std::uint32_t>(TIFFTAG_TILEWIDTH) : size.width;
    check(rows > 0 && columns > 0 && channels > 0);
    check_pixel_limit(rows, columns);
    const int together = field(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE ? 1 : channels;
    const std::int64_t sample_size = type.bits / 8;
    const std::int64_t row_size = columns * together * sample_size;
    std::vector<unsigned char> tile(rows * row_size);
    Array pixels = blank(size.height, size.width, channels, f32);
    float* const samples = pixels.mutable_values().data();
    const auto read_tile = [&](std::int64_t top, std::int64_t left, int plane) {
      const std::int64_t height = std::min(rows, size.height - top);
      const std::int64_t width = std::min(columns, size.width - left);
      const tmsize_t got =
          is_tiled ? TIFFReadEncodedTile(tiff, TIFFComputeTile(tiff, left, top, 0, plane),
                                         tile.data(), std::ssize(tile))
                   : TIFFReadEncodedStrip(tiff, TIFFComputeStrip(tiff, top, plane), tile.data(),
                                          std::ssize(tile));
      check(got >= height * row_size);
      for (std::int64_t y = 0; y < height; ++y) {
        float* const row = samples + ((top + y) * size.width + left) * channels + plane;
        for (std::int64_t i = 0; i < width * together; ++i) {
          row[together == 1 ? i * channels : i] = type.load(&tile[y * row_size + i * sample_size]);
        }
      }
    };
    for (int plane = 0; plane < channels; plane += together) {
      for (std::int64_t top = 0; top < size.height; top += rows) {
        for (std::int64_t left = 0; left < size.width; left += columns) read_tile(top, left, plane);
      }
    }
    return pixels;
  }

  /// libtiff turns palettes, bitmaps, YCbCr and CMYK into RGBA.
  Array read_converted(Extent size, bool is_grey) {
    Array pixels = blank(size.height, size.width, is_grey ? 1 : 3);
    std::vector<std::uint32_t> packed(size.height * size.width);
    // Asked for the file's own orientation, it leaves the rows as they are stored.
    check(TIFFReadRGBAImageOriented(tiff_.get(), size.width, size.height, packed.data(),
                                    field(TIFFTAG_ORIENTATION), 1) != 0);
    std::uint8_t* to = pixels.mutable_values<std::uint8_t>().data();
    for (const std::uint32_t pixel : packed) {
      *to++ = TIFFGetR(pixel);
      if (is_grey) continue;
      *to++ = TIFFGetG(pixel);
      *to++ = TIFFGetB(pixel);
    }
    return pixels;
  }

  template <class T = std::uint16_t>
  [[nodiscard]] T field(std::uint32_t tag) const {
    T value = 0;
    TIFFGetFieldDefaulted(tiff_.get(), tag, &value);
    return value;
  }

  void check(bool is_sound) const {
    if (!is_sound) fail_broken("TIFF", cause_);
  }

  static Decoder& self(thandle_t handle) { return *static_cast<Decoder*>(handle); }

  static tmsize_t on_read(thandle_t handle, void* into, tmsize_t count) {
    Decoder& decoder = self(handle);
    if (decoder.position_ >= decoder.file_.size()) return 0;
    const std::size_t got = decoder.file_.copy(static_cast<char*>(into), count, decoder.position_);
    decoder.position_ += got;
    return static_cast<tmsize_t>(got);
  }

  static toff_t on_seek(thandle_t handle, toff_t offset, int whence) {
    Decoder& decoder = self(handle);
    if (whence == SEEK_CUR) offset += decoder.position_;
    if (whence == SEEK_END) offset += decoder.file_.size();
    return decoder.position_ = offset;
  }

  TIFF* open() {
    const TIFFReadWriteProc on_write = [](thandle_t, void*, tmsize_t) -> tmsize_t { return -1; };
    const TIFFCloseProc on_close = [](thandle_t) { return 0; };
    const TIFFSizeProc on_size = [](thandle_t handle) -> toff_t {
      return self(handle).file_.size();
    };
#if TIFFLIB_VERSION >= 20221213
    const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(
        TIFFOpenOptionsAlloc(), TIFFOpenOptionsFree);
    const auto on_error = [](TIFF*, void* handle, const char*, const char* format, va_list values) {
      std::vsnprintf(self(handle).cause_, sizeof cause_, format, values);
      return 1;
    };
    const auto on_warning = [](TIFF*, void*, const char*, const char*, va_list) { return 1; };
    TIFFOpenOptionsSetErrorHandlerExtR(options.get(), on_error, this);
    TIFFOpenOptionsSetWarningHandlerExtR(options.get(), on_warning, nullptr);
    return TIFFClientOpenExt("image", "rm", this, on_read, on_write, on_seek, on_close, on_size,
                             nullptr, nullptr, options.get());
#else
    // Before version 4.5 the handlers are the whole process's, so they are left alone.
    return TIFFClientOpen("image", "rm", this, on_read, on_write, on_seek, on_close, on_size,
                          nullptr, nullptr);
#endif
  }

  std::string_view file_;
  std::size_t position_ = 0;
  char cause_[200] = "it is cut short or damaged";
  std::unique_ptr<TIFF, void (*)(TIFF*)> tiff_;
};

}  // namespace

Decoded decode_tiff(std::string_view file, const CropChooser& choose_crop) {
  return Decoder(file).decode(choose_crop);
}

}  // namespace lockstep::image
