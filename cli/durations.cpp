#include "durations.hpp"

#include <array>
#include <cctype>
#include <charconv>
#include <cmath>

namespace lockstep::cli {

std::optional<std::chrono::duration<double>> parse_duration(std::string_view text) {
  constexpr std::string_view units = "dhms";
  constexpr std::array<double, 4> seconds_in = {86400, 3600, 60, 1};
  double seconds = 0;
  for (std::size_t next_unit = 0; !text.empty();) {
    double number = 0;
    const auto [end, error] =
        std::from_chars(text.begin(), text.end(), number, std::chars_format::fixed);
    if (error != std::errc() || end == text.end() || !(number >= 0)) return std::nullopt;
    const std::size_t unit =
        units.find(static_cast<char>(std::tolower(static_cast<unsigned char>(*end))), next_unit);
    if (unit == std::string_view::npos) return std::nullopt;
    seconds += number * seconds_in[unit];
    next_unit = unit + 1;
    text = {end + 1, text.end()};
    if (text.starts_with(' ')) text.remove_prefix(1);
  }
  if (seconds <= 0 || std::isinf(seconds)) return std::nullopt;
  return std::chrono::duration<double>(seconds);
}

}  // namespace lockstep::cli
