#include <stb_image.h>

#include <algorithm>
#include <cstring>
#include <memory>

#include "data/image/codecs.hpp"
#include "io/endian.hpp"

namespace lockstep::image {
namespace {

/// stb takes zeros for what a file lacks, so it is fed through callbacks that notice.
struct InputStream {
  std::string_view unread;
  bool ran_out = false;
};

constexpr stbi_io_callbacks stream_callbacks = {
    .read =
        [](void* user, char* into, int count) {
          InputStream& stream = *static_cast<InputStream*>(user);
          stream.ran_out = stream.ran_out || stream.unread.empty();
          const std::size_t got = stream.unread.copy(into, count);
          stream.unread.remove_prefix(got);
          return static_cast<int>(got);
        },
    .skip =
        [](void* user, int count) {
          std::string_view& unread = static_cast<InputStream*>(user)->unread;
          unread.remove_prefix(std::min<std::size_t>(count, unread.size()));
        },
    .eof = [](void* user) { return static_cast<InputStream*>(user)->unread.empty() ? 1 : 0; }};

/// Where the header's fields lie.
enum Field : std::uint8_t {
  pixel_offset = 10,
  info_size = 14,
  columns = 18,
  rows = 22,
  depth = 28,
  compression = 30,
  colours = 46,
  end_of_usual_header = 54
};

std::uint32_t field(std::string_view file, Field at) {
  return io::load_little_endian<std::uint32_t>(&file[at]);
}

void set_field(std::string& file, Field at, std::size_t value) {
  std::memcpy(&file[at], &value, at == depth ? 2 : 4);
}

/// Run-length data of 4 or 8 bits, as rows of a byte for each pixel.
std::string expanded(std::string_view runs, std::int64_t height, std::int64_t width, int bits) {
  const std::int64_t stride = (width + 3) / 4 * 4;
  std::string pixels(height * stride, '\0');
  std::int64_t x = 0;
  std::int64_t y = 0;
  const auto next = [&] {
    if (runs.empty()) fail_broken("BMP", "it is cut short");
    const auto byte = static_cast<unsigned char>(runs.front());
    runs.remove_prefix(1);
    return byte;
  };
  const auto put = [&](int byte, int place) {
    const int entry = bits == 8 ? byte : place % 2 == 0 ? byte >> 4 : byte & 15;
    if (x < width) pixels[y * stride + x] = static_cast<char>(entry);
    ++x;
  };
  while (y < height && (y + 1 < height || x < width)) {
    const int count = next();
    const int value = next();
    for (int i = 0; i < count; ++i) put(value, i);
    if (count > 0) continue;
    if (value == 1) break;
    if (value == 0) {
      x = 0;
      ++y;
    } else if (value == 2) {
      x += next();
      y += next();
    } else {
      for (int i = 0, byte = 0; i < value; ++i) {
        if (bits == 8 || i % 2 == 0) byte = next();
        put(byte, i);
      }
      if ((value * bits + 7) / 8 % 2 == 1) next();
    }
  }
  return pixels;
}

/// The same image in a form that stb reads: not run-length encoded, and with nothing between the
/// header and the pixels but a colour table that they use.
std::string simplified(std::string_view file) {
  if (file.size() < end_of_usual_header || field(file, info_size) < 40) return std::string(file);
  const std::uint32_t method = field(file, compression);
  const int bits = io::load_little_endian<std::uint16_t>(&file[depth]);
  const std::size_t masks = method == 3 && field(file, info_size) == 40 ? 12 : 0;
  const std::size_t entries = bits > 8                   ? 0
                              : field(file, colours) > 0 ? field(file, colours)
                                                         : std::size_t{1} << bits;
  const std::size_t needed = std::size_t{info_size} + field(file, info_size) + masks + 4 * entries;
  const std::size_t offset = field(file, pixel_offset);
  if (offset > file.size()) fail_broken("BMP", "it is cut short");
  if (offset < end_of_usual_header) fail_broken("BMP", "its header is damaged");
  std::string simple(file.substr(0, std::min(offset, needed)));
  set_field(simple, pixel_offset, simple.size());
  if (!(method == 1 && bits == 8) && !(method == 2 && bits == 4)) {
    return simple.append(file.substr(offset));
  }
  const std::int64_t height = std::abs(std::int64_t{static_cast<std::int32_t>(field(file, rows))});
  check_pixel_limit(height, field(file, columns));
  set_field(simple, compression, 0);
  set_field(simple, depth, 8);
  return simple + expanded(file.substr(offset), height, field(file, columns), bits);
}

}  // namespace

Decoded decode_bmp(std::string_view stored, const CropChooser& choose_crop) {
  const std::string file = simplified(stored);
  int width = 0;
  int height = 0;
  int channels = 0;
  InputStream stream{file};
  if (stbi_info_from_callbacks(&stream_callbacks, &stream, &width, &height, &channels) == 0 ||
      width < 1 || height == 0) {
    fail_broken("BMP", "its header is damaged, or it holds a JPEG or PNG file");
  }
  // A negative height means that the top row comes first.
  Array pixels = blank(std::abs(std::int64_t{height}), width, 3);
  stream = {file};
  const std::unique_ptr<stbi_uc, void (*)(void*)> rgb(
      stbi_load_from_callbacks(&stream_callbacks, &stream, &width, &height, &channels, 3),
      stbi_image_free);
  if (stream.ran_out) fail_broken("BMP", "it is cut short");
  if (!rgb || size_of(pixels) != Extent{height, width}) fail_broken("BMP", "it is damaged");
  std::memcpy(pixels.mutable_memory().data(), rgb.get(), pixels.elements());
  return fully_decoded(std::move(pixels), {}, choose_crop);
}

}  // namespace lockstep::image
