#include "io/numbers.hpp"

#include <algorithm>
#include <charconv>
#include <string>

namespace lockstep::io {
namespace {

bool take(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

/// Moves the leading digits over, and counts them.
std::size_t move_digits(std::string_view& from, std::string& to) {
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  const std::size_t count = std::ranges::find_if_not(from, is_digit) - from.begin();
  to += from.substr(0, count);
  from.remove_prefix(count);
  return count;
}

/// Most cells of a large table, such as pixels, are this.
std::optional<double> as_short_integer(std::string_view cell) {
  if (cell.empty() || cell.size() > 9) return {};
  int value = 0;
  for (const char c : cell) {
    if (c < '0' || c > '9') return {};
    value = 10 * value + (c - '0');
  }
  return value;
}

bool take_group_mark(std::string_view& text, char decimal_mark) {
  if (text.empty() || text.front() == decimal_mark) return false;
  static constexpr std::string_view marks[] = {",", ".", " ", "'", "\u00a0", "\u202f", "\u2019"};
  return std::ranges::any_of(marks, [&](std::string_view mark) { return take(text, mark); });
}

}  // namespace

std::optional<double> parse_number(std::string_view cell, char decimal_mark) {
  if (const std::optional<double> whole = as_short_integer(cell)) return whole;
  const bool is_negative = take(cell, "-") || take(cell, "\u2212");
  if (!is_negative) take(cell, "+");
  std::string plain;
  const std::size_t leading = move_digits(cell, plain);
  while (take_group_mark(cell, decimal_mark)) {
    if (leading < 1 || leading > 3 || plain[0] == '0' || move_digits(cell, plain) != 3) return {};
  }
  if (take(cell, {&decimal_mark, 1})) {
    plain += '.';
    move_digits(cell, plain);
  }
  if (!cell.empty() && cell.front() != 'e' && cell.front() != 'E') return {};
  plain += cell;
  double value = 0;
  const auto [end, error] = std::from_chars(plain.data(), plain.data() + plain.size(), value);
  if (error != std::errc() || end != plain.data() + plain.size()) return {};
  return is_negative ? -value : value;
}

bool is_number(std::string_view cell) { return parse_number(cell, '.') || parse_number(cell, ','); }

}  // namespace lockstep::io
