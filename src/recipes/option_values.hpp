#pragma once

#include <charconv>
#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "lockstep/shape.hpp"

// The text of options' values. A parser's error says what was expected, and names no option.
namespace lockstep::recipes {

using Seconds = std::chrono::duration<double>;
using Range = std::pair<double, double>;
/// A number of steps, or a time.
using Interval = std::variant<std::int64_t, Seconds>;

/// Nothing unless all of the text is one decimal number that fits the type.
template <class T>
std::optional<T> as_number(std::string_view text) {
  T value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

bool parse_flag(std::string_view text);
/// "224" or "137x236".
Extent parse_size(std::string_view text);
/// "32x32" or "32x32x3".
Shape parse_shape(std::string_view text);
/// "90s", "1.5h" or "2h50m". It must be more than nothing.
Seconds parse_duration(std::string_view text);
Interval parse_interval(std::string_view text);
/// "0:4095", of two numbers that differ.
Range parse_range(std::string_view text);

/// Text that the parsers read back exactly.
std::string value_text(Extent size);
std::string value_text(const Shape& shape);
std::string value_text(Seconds time);
std::string value_text(const Interval& interval);

}  // namespace lockstep::recipes
