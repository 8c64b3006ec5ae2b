#pragma once

#include <zlib.h>

#include <functional>
#include <string>

#include "support/records.hpp"

namespace lockstep::test {

/// A PNG file of 8-bit grey levels. `rows` holds each row after a zero byte, for "no filter".
inline std::string grey_png(std::int64_t height, std::int64_t width, const std::string& rows,
                            const std::string& exif = "") {
  const auto chunk = [](const std::string& name, const std::string& contents) {
    const std::string body = name + contents;
    const uLong crc = crc32(0, reinterpret_cast<const Bytef*>(body.data()), body.size());
    return big_endian(contents.size(), 4) + body + big_endian(crc, 4);
  };
  uLongf size = compressBound(rows.size());
  std::string packed(size, '\0');
  compress(reinterpret_cast<Bytef*>(packed.data()), &size,
           reinterpret_cast<const Bytef*>(rows.data()), rows.size());
  packed.resize(size);
  return "\x89PNG\r\n\x1a\n" +
         chunk("IHDR", big_endian(width, 4) + big_endian(height, 4) + little_endian(8, 5)) +
         (exif.empty() ? "" : chunk("eXIf", exif)) + chunk("IDAT", packed) + chunk("IEND", "");
}

/// A PNG file of one grey pixel.
inline std::string dot_png(char level = 0) { return grey_png(1, 1, {0, level}); }

using Levels = std::vector<std::uint8_t>;

inline Levels levels_of(const Array& image) {
  return {image.values<std::uint8_t>().begin(), image.values<std::uint8_t>().end()};
}

inline Array make_image(const Shape& shape,
                        const std::function<int(int y, int x, int channel)>& level) {
  Array image(u8, shape);
  std::uint8_t* next = image.mutable_values<std::uint8_t>().data();
  for (int y = 0; y < shape[0]; ++y) {
    for (int x = 0; x < shape[1]; ++x) {
      for (int channel = 0; channel < shape[2]; ++channel) *next++ = level(y, x, channel);
    }
  }
  return image;
}

}  // namespace lockstep::test
