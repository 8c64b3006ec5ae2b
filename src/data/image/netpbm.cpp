// PBM, PGM and PPM, as text or as bytes. libnetpbm keeps its error handler in a global, and stb
// reads neither text nor a greatest value other than 255.
#include <charconv>
#include <optional>

#include "data/image/codecs.hpp"

namespace lockstep::image {
namespace {

constexpr std::string_view spaces = " \t\r\n\v\f";

[[noreturn]] void fail_cut_short() { fail_broken("Netpbm", "it is cut short or damaged"); }

void skip_blanks(std::string_view& text) {
  while (!text.empty() && (text[0] == '#' || spaces.find(text[0]) != std::string_view::npos)) {
    text.remove_prefix(text[0] == '#' ? std::min(text.find_first_of("\r\n"), text.size()) : 1);
  }
}

std::optional<unsigned> take_number(std::string_view& text, std::size_t most_digits = 10) {
  skip_blanks(text);
  unsigned value = 0;
  const std::string_view digits = text.substr(0, most_digits);
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value);
  if (error != std::errc()) return std::nullopt;
  text = {end, text.end()};
  return value;
}

unsigned take_needed_number(std::string_view& text, std::size_t most_digits = 10) {
  const std::optional<unsigned> value = take_number(text, most_digits);
  if (!value) fail_cut_short();
  return *value;
}

}  // namespace

bool is_netpbm(std::string_view file) {
  if (file.size() < 7 || file[0] != 'P' || file[1] < '1' || file[1] > '6' ||
      spaces.find(file[2]) == std::string_view::npos) {
    return false;
  }
  file.remove_prefix(2);
  return take_number(file) && take_number(file) && !file.empty();
}

Decoded decode_netpbm(std::string_view file, const CropChooser& choose_crop) {
  const bool is_text = file[1] <= '3';
  const bool is_bitmap = file[1] == '1' || file[1] == '4';
  const int channels = file[1] == '3' || file[1] == '6' ? 3 : 1;
  file.remove_prefix(2);
  const std::int64_t width = take_needed_number(file);
  const std::int64_t height = take_needed_number(file);
  const unsigned greatest = is_bitmap ? 1 : take_needed_number(file);
  if (width < 1 || height < 1 || greatest < 1 || greatest > UINT16_MAX || file.empty()) {
    fail_broken("Netpbm", "its header is damaged");
  }
  check_pixel_limit(height, width);
  file.remove_prefix(1);
  const bool is_deep = greatest > UINT8_MAX;
  const std::int64_t row_size =
      is_bitmap && !is_text ? (width + 7) / 8 : width * channels * (is_deep && !is_text ? 2 : 1);
  if (std::ssize(file) < height * row_size) fail_cut_short();

  const auto byte = [&](std::int64_t at) -> unsigned {
    return static_cast<std::uint8_t>(file[at]);
  };
  const auto sample = [&](std::int64_t i) {
    if (is_text) return take_needed_number(file, is_bitmap ? 1 : 10);
    if (is_bitmap) return byte(i / width * row_size + i % width / 8) >> (7 - i % width % 8) & 1;
    return is_deep ? byte(2 * i) << 8 | byte(2 * i + 1) : byte(i);
  };
  Array pixels = blank(height, width, channels, is_deep ? f32 : u8);
  std::int64_t next = 0;
  if (is_deep) {
    for (float& value : pixels.mutable_values()) value = static_cast<float>(sample(next++));
  } else {
    for (std::uint8_t& level : pixels.mutable_values<std::uint8_t>()) {
      const unsigned value = std::min(sample(next++), greatest);
      // In a bitmap, 1 is black.
      level = is_bitmap ? 255 * (1 - value) : (255 * value + greatest / 2) / greatest;
    }
  }
  return fully_decoded(std::move(pixels), {}, choose_crop, greatest);
}

}  // namespace lockstep::image
