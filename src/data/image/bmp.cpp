#include <stb_image.h>

#include <algorithm>
#include <cstring>
#include <memory>

#include "data/image/codecs.hpp"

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

}  // namespace

Decoded decode_bmp(std::string_view file, const CropChooser& choose_crop) {
  int width = 0;
  int height = 0;
  int channels = 0;
  InputStream stream{file};
  if (stbi_info_from_callbacks(&stream_callbacks, &stream, &width, &height, &channels) == 0 ||
      width < 1 || height == 0) {
    fail_broken("BMP", "its header is damaged, or it is run-length encoded");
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
