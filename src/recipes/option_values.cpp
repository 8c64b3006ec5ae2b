#include "recipes/option_values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/fail.hpp"
#include "io/text.hpp"

namespace lockstep::recipes {
namespace {

constexpr std::int64_t largest_side = 8192;
constexpr std::int64_t largest_raw_side = 65536;
constexpr std::int64_t most_channels = 4;

/// The numbers in "32x32x3", with 0 for a part that is not one.
std::vector<std::int64_t> sides_in(std::string_view text) {
  std::vector<std::int64_t> sides;
  for (std::size_t cross = 0; cross != std::string_view::npos; text.remove_prefix(cross + 1)) {
    cross = text.find_first_of("xX");
    sides.push_back(as_number<std::int64_t>(text.substr(0, cross)).value_or(0));
  }
  return sides;
}

/// 0 for text that is not a duration.
double seconds_in(std::string_view text) {
  constexpr std::string_view units = "dhms";
  constexpr std::array<double, 4> factors = {86400, 3600, 60, 1};
  double seconds = 0;
  for (std::size_t next_unit = 0; !text.empty();) {
    double number = 0;
    const auto [end, error] =
        std::from_chars(text.begin(), text.end(), number, std::chars_format::fixed);
    if (error != std::errc() || end == text.end() || !(number >= 0)) return 0;
    const std::size_t unit = units.find(*end, next_unit);
    if (unit == std::string_view::npos) return 0;
    seconds += number * factors[unit];
    next_unit = unit + 1;
    text = {end + 1, text.end()};
    if (text.starts_with(' ')) text.remove_prefix(1);
  }
  return seconds;
}

}  // namespace

bool parse_flag(std::string_view text) {
  constexpr std::array yes = {"true", "yes", "on", "enable", "t", "y", "+"};
  constexpr std::array no = {"false", "no", "off", "disable", "f", "n", "-"};
  const std::string word = io::lower_case(text);
  if (std::ranges::find(yes, word) != yes.end()) return true;
  if (std::ranges::find(no, word) != no.end()) return false;
  if (const auto number = as_number<std::int64_t>(text)) return *number > 0;
  fail(ErrorKind::usage, "expected true or false, but got \"{}\".", text);
}

Extent parse_size(std::string_view text) {
  const std::vector<std::int64_t> sides = sides_in(text);
  if (sides.size() > 2 || std::ranges::min(sides) < 1 || std::ranges::max(sides) > largest_side) {
    fail(ErrorKind::usage,
         "expected N or HxW, such as 224 or 137x236, with sides from 1 to {}, but got \"{}\".",
         largest_side, text);
  }
  return {sides.front(), sides.back()};
}

Shape parse_shape(std::string_view text) {
  const std::vector<std::int64_t> sides = sides_in(text);
  const bool has_rank = sides.size() == 2 || (sides.size() == 3 && sides[2] <= most_channels);
  if (!has_rank || std::ranges::min(sides) < 1 || std::ranges::max(sides) > largest_raw_side) {
    fail(ErrorKind::usage, "expected HxW or HxWxC, such as 32x32x3, but got \"{}\".", text);
  }
  return sides;
}

Seconds parse_duration(std::string_view text) {
  const double seconds = seconds_in(io::lower_case(text));
  if (seconds <= 0 || std::isinf(seconds)) {
    fail(ErrorKind::usage, "expected a time such as 90s or 2h50m, but got \"{}\".", text);
  }
  return Seconds(seconds);
}

Interval parse_interval(std::string_view text) {
  const std::int64_t steps = as_number<std::int64_t>(text).value_or(0);
  return steps > 0 ? Interval(steps) : Interval(parse_duration(text));
}

Range parse_range(std::string_view text) {
  const std::size_t colon = std::min(text.find(':'), text.size());
  const double low = as_number<double>(text.substr(0, colon)).value_or(NAN);
  const double high =
      as_number<double>(text.substr(std::min(colon + 1, text.size()))).value_or(NAN);
  if (!std::isfinite(high - low) || low == high) {
    fail(ErrorKind::usage, "expected BLACK:WHITE, such as 0:4095 or -1:1, but got \"{}\".", text);
  }
  return {low, high};
}

std::string value_text(Extent size) { return fmt::format("{}x{}", size.height, size.width); }

std::string value_text(const Shape& shape) {
  return fmt::format("{}", fmt::join(shape.dims(), "x"));
}

std::string value_text(Seconds time) {
  // Enough for any double without an exponent.
  std::array<char, 400> digits{};
  char* const end =
      std::to_chars(digits.begin(), digits.end(), time.count(), std::chars_format::fixed).ptr;
  return std::string(digits.data(), end) + "s";
}

std::string value_text(const Interval& interval) {
  const auto* steps = std::get_if<std::int64_t>(&interval);
  return steps != nullptr ? std::to_string(*steps) : value_text(std::get<Seconds>(interval));
}

}  // namespace lockstep::recipes
