#include <algorithm>
#include <cmath>
#include <csetjmp>
#include <cstdio>
#include <cstdlib>

// This needs FILE to have been declared.
#include <jpeglib.h>

// The codes in this depend on settings in jpeglib.h.
#include <jerror.h>

#include "core/fail.hpp"
#include "data/image/codecs.hpp"

namespace lockstep::image {
namespace {

constexpr const char* cut_short = "it is cut short";

/// Zeros would decode as pixels, and hide that a download into a file of full size has broken off.
/// The last bytes of sound data may be zeros too.
std::string_view without_padding(std::string_view file) {
  return file.substr(0, file.find_last_not_of('\0') + 3);
}

/// libjpeg reports an error by a longjmp. `guarded` turns that into an exception.
class Guard {
 public:
  Guard(const Guard&) = delete;
  Guard& operator=(const Guard&) = delete;

 protected:
  Guard() = default;

  template <class Info>
  void watch(Info& info) {
    info.err = jpeg_std_error(&errors_);
    info.client_data = this;
    errors_.error_exit = on_error;
    errors_.emit_message = on_message;
  }

  /// The jump leaves `calls` without unwinding, so it may own nothing that has a destructor.
  template <class Calls>
  void guarded(const Calls& calls) {
    if (setjmp(escape_) != 0) fail_broken("JPEG", lacks_end_ ? cut_short : cause_);
    calls();
  }

  /// Whether the file has ended without its end marker, which some cameras leave out.
  [[nodiscard]] bool lacks_end() const { return lacks_end_; }

 private:
  [[noreturn]] static void on_error(j_common_ptr info) {
    auto& self = *static_cast<Guard*>(info->client_data);
    info->err->format_message(info, self.cause_);
    std::longjmp(self.escape_, 1);
  }

  /// libjpeg only warns of lost data, and makes up the pixels. Its other warnings are harmless.
  static void on_message(j_common_ptr info, int /*level*/) {
    switch (info->err->msg_code) {
      case JWRN_JPEG_EOF: static_cast<Guard*>(info->client_data)->lacks_end_ = true; break;
      case JWRN_HIT_MARKER:
      case JWRN_HUFF_BAD_CODE:
      case JWRN_MUST_RESYNC: on_error(info);
      default: break;
    }
  }

  jpeg_error_mgr errors_{};
  std::jmp_buf escape_{};
  char cause_[JMSG_LENGTH_MAX] = {};
  bool lacks_end_ = false;
};

std::vector<JSAMPROW> rows_of(const Array& pixels) {
  // The encoder only reads them, and the decoder's pixels are its own.
  auto* top = const_cast<std::uint8_t*>(pixels.values<std::uint8_t>().data());
  const std::size_t stride = pixels.shape()[1] * pixels.shape()[2];
  std::vector<JSAMPROW> rows(pixels.shape()[0]);
  for (std::size_t y = 0; y < rows.size(); ++y) rows[y] = top + y * stride;
  return rows;
}

/// A JPEG stores its inks inverted, as Photoshop does: 255 is none.
Array cmyk_to_rgb(const Array& inks) {
  Array pixels(u8, inks.shape().with(2, 3));
  const auto from = inks.values<std::uint8_t>();
  std::uint8_t* to = pixels.mutable_values<std::uint8_t>().data();
  for (std::size_t i = 0; i < from.size(); i += 4) {
    for (int channel = 0; channel < 3; ++channel) {
      *to++ = (from[i + channel] * from[i + 3] + 127) / 255;
    }
  }
  return pixels;
}

class Decoder : Guard {
 public:
  Decoder() { watch(info_); }
  ~Decoder() { jpeg_destroy_decompress(&info_); }

  Decoded decode(std::string_view file, const CropChooser& choose_crop) {
    read_header(without_padding(file));
    const Extent stored{info_.image_height, info_.image_width};
    check_pixel_limit(stored.height, stored.width);
    const Orientation orientation = exif_orientation(exif_block());
    CropResize crop = orientation.to_stored(choose_crop(orientation.upright(stored)), stored);
    scale_down(crop);
    guarded([&] { jpeg_start_decompress(&info_); });
    narrow(crop);

    const Array pixels = blank(info_.output_height, info_.output_width, info_.output_components);
    std::vector<JSAMPROW> rows = rows_of(pixels);
    // Rows outside the window are read too, so that damage is found whatever the window.
    guarded([&] {
      while (info_.output_scanline < info_.output_height) {
        jpeg_read_scanlines(&info_, &rows[info_.output_scanline],
                            info_.output_height - info_.output_scanline);
      }
    });
    // Within a scan, missing data has been noticed. A missing scan has not.
    const bool needs_end = !has_all_scans();
    guarded([&] { jpeg_finish_decompress(&info_); });
    if (needs_end && lacks_end()) fail_broken("JPEG", cut_short);
    return {pixels.shape()[2] == 4 ? cmyk_to_rgb(pixels) : pixels, orientation, crop};
  }

 private:
  void read_header(std::string_view file) {
    // Each scan of a progressive file is a pass over the whole image, and costs it a few bytes.
    progress_.progress_monitor = [](j_common_ptr info) {
      constexpr int most_scans = 500;
      if (reinterpret_cast<j_decompress_ptr>(info)->input_scan_number > most_scans) {
        ERREXIT1(info, JERR_BAD_SCAN_SCRIPT, most_scans);
      }
    };
    guarded([&] {
      jpeg_create_decompress(&info_);
      info_.progress = &progress_;
      jpeg_mem_src(&info_, reinterpret_cast<const unsigned char*>(file.data()), file.size());
      jpeg_save_markers(&info_, JPEG_APP0 + 1, 0xffff);
      jpeg_read_header(&info_, TRUE);
      if (info_.out_color_space == JCS_UNKNOWN) ERREXIT(&info_, JERR_CONVERSION_NOTIMPL);
    });
  }

  [[nodiscard]] bool has_all_scans() const {
    // The arithmetic decoder makes up what is missing without a word.
    if (info_.arith_code != 0) return false;
    if (info_.progressive_mode == 0) return info_.comps_in_scan == info_.num_components;
    const auto is_complete = [](const auto& bits_left) {
      return std::ranges::count(bits_left, 0) == DCTSIZE2;
    };
    return std::all_of(info_.coef_bits, info_.coef_bits + info_.num_components, is_complete);
  }

  [[nodiscard]] std::string_view exif_block() const {
    for (auto* marker = info_.marker_list; marker != nullptr; marker = marker->next) {
      const std::string_view block(reinterpret_cast<char*>(marker->data), marker->data_length);
      if (block.starts_with("Exif")) return block;
    }
    return {};
  }

  /// Has the inverse DCT shrink by 2, 4 or 8. That is a box filter, so a factor of two or more is
  /// left to the resize, which hides the difference.
  void scale_down(CropResize& crop) {
    const double shrink =
        std::min(crop.rows.length / crop.size.height, crop.columns.length / crop.size.width);
    info_.scale_num = info_.scale_denom = 1;
    while (info_.scale_denom < 8 && 4 * info_.scale_denom <= shrink) info_.scale_denom *= 2;
    for (Span* span : {&crop.rows, &crop.columns}) {
      span->begin /= info_.scale_denom;
      span->length /= info_.scale_denom;
    }
  }

  /// Leaves out the columns that neither the resize nor the upsampling of chroma reaches.
  void narrow(CropResize& crop) {
    Span& columns = crop.columns;
    const double margin = columns.length / crop.size.width + 4;
    auto left = static_cast<JDIMENSION>(std::max(columns.begin - margin, 0.0));
    const auto right = static_cast<JDIMENSION>(
        std::min<double>(std::ceil(columns.begin + columns.length + margin), info_.output_width));
    JDIMENSION width = right - left;
    if (width < 16 || width + 16 > info_.output_width) return;
    guarded([&] { jpeg_crop_scanline(&info_, &left, &width); });
    columns.begin -= left;
  }

  jpeg_decompress_struct info_{};
  jpeg_progress_mgr progress_{};
};

class Encoder : Guard {
 public:
  Encoder() { watch(info_); }
  ~Encoder() {
    jpeg_destroy_compress(&info_);
    std::free(file_);
  }

  std::string encode(const Array& pixels, int quality) {
    const Extent size = size_of(pixels);
    if (std::max(size.height, size.width) > JPEG_MAX_DIMENSION) {
      fail(ErrorKind::bad_data, "an image of {}x{} is too long for a JPEG file.", size.height,
           size.width, Hint("Use PNG."));
    }
    const auto channels = static_cast<int>(pixels.shape()[2]);
    std::vector<JSAMPROW> rows = rows_of(pixels);
    guarded([&] {
      jpeg_create_compress(&info_);
      jpeg_mem_dest(&info_, &file_, &file_size_);
      info_.image_height = size.height;
      info_.image_width = size.width;
      info_.input_components = channels;
      info_.in_color_space = channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
      jpeg_set_defaults(&info_);
      jpeg_set_quality(&info_, quality, TRUE);
      jpeg_start_compress(&info_, TRUE);
      jpeg_write_scanlines(&info_, rows.data(), rows.size());
      jpeg_finish_compress(&info_);
    });
    return {reinterpret_cast<const char*>(file_), file_size_};
  }

 private:
  jpeg_compress_struct info_{};
  unsigned char* file_ = nullptr;
  unsigned long file_size_ = 0;
};

}  // namespace

Decoded decode_jpeg(std::string_view file, const CropChooser& choose_crop) {
  return Decoder().decode(file, choose_crop);
}

std::string write_jpeg(const Array& pixels, int quality) {
  return Encoder().encode(pixels, quality);
}

}  // namespace lockstep::image
