#include "data/image/orientation.hpp"

#include <libexif/exif-data.h>

#include <cstring>
#include <memory>
#include <utility>

namespace lockstep::image {
namespace {

/// A `pixel_size` that is a compile-time constant turns each memcpy into a move or two.
template <class PixelSize>
void copy_strided(const std::byte* from, std::int64_t down, std::int64_t across, Extent size,
                  PixelSize pixel_size, std::byte* to) {
  for (std::int64_t y = 0; y < size.height; ++y) {
    for (std::int64_t x = 0; x < size.width; ++x, to += pixel_size) {
      std::memcpy(to, from + (y * down + x * across), pixel_size);
    }
  }
}

}  // namespace

Extent Orientation::upright(Extent stored) const {
  return transpose ? Extent{stored.width, stored.height} : stored;
}

CropResize Orientation::to_stored(CropResize upright, Extent stored) const {
  auto& [rows, columns, size] = upright;
  if (transpose) {
    std::swap(rows, columns);
    std::swap(size.height, size.width);
  }
  if (flip_rows) rows.begin = stored.height - rows.begin - rows.length;
  if (flip_columns) columns.begin = stored.width - columns.begin - columns.length;
  return upright;
}

Array Orientation::apply(const Array& pixels) const {
  if (*this == Orientation()) return pixels;
  const Extent stored = size_of(pixels);
  const std::int64_t pixel_size = std::ssize(pixels.memory()) / (stored.height * stored.width);
  const std::byte* from = pixels.memory().data();
  std::int64_t down = stored.width * pixel_size;
  std::int64_t across = pixel_size;
  if (flip_rows) from += (stored.height - 1) * std::exchange(down, -down);
  if (flip_columns) from += (stored.width - 1) * std::exchange(across, -across);
  if (transpose) std::swap(down, across);

  const Extent size = upright(stored);
  Array result(pixels.dtype(), pixels.shape().with(0, size.height).with(1, size.width));
  std::byte* to = result.mutable_memory().data();
  switch (pixel_size) {
    case 1: copy_strided(from, down, across, size, std::integral_constant<int, 1>(), to); break;
    case 3: copy_strided(from, down, across, size, std::integral_constant<int, 3>(), to); break;
    default: copy_strided(from, down, across, size, pixel_size, to);
  }
  return result;
}

Orientation exif_orientation(std::string_view block) {
  if (block.empty()) return {};
  const std::string mark("Exif\0\0", 6);
  const std::string data = (block.starts_with(mark) ? "" : mark) + std::string(block);
  const std::unique_ptr<ExifData, void (*)(ExifData*)> exif(exif_data_new(), exif_data_unref);
  if (!exif) throw std::bad_alloc();
  exif_data_unset_option(exif.get(), EXIF_DATA_OPTION_FOLLOW_SPECIFICATION);
  exif_data_load_data(exif.get(), reinterpret_cast<const unsigned char*>(data.data()), data.size());
  const ExifEntry* entry = exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  if (entry == nullptr) return {};
  const ExifByteOrder order = exif_data_get_byte_order(exif.get());
  ExifLong code = 0;
  if (entry->format == EXIF_FORMAT_SHORT && entry->size >= 2)
    code = exif_get_short(entry->data, order);
  if (entry->format == EXIF_FORMAT_LONG && entry->size >= 4)
    code = exif_get_long(entry->data, order);
  return orientation_of(code);
}

Orientation orientation_of(unsigned code) {
  if (code > 8) return {};
  return {.flip_rows = code == 3 || code == 4 || code == 6 || code == 7,
          .flip_columns = code == 2 || code == 3 || code == 7 || code == 8,
          .transpose = code >= 5};
}

}  // namespace lockstep::image
