#include "core/printable.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

namespace lockstep {
namespace {

/// The control characters, and those that reverse the direction of what follows.
bool is_control(unsigned code) {
  return code < 0x20 || (code >= 0x7f && code <= 0x9f) || (code >= 0x202a && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

/// The first character and its size. A byte that is not UTF-8 stands for itself.
std::pair<unsigned, std::size_t> first_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  const std::size_t size = std::countl_one(lead);
  const auto continues = [](char c) { return (c & 0xc0) == 0x80; };
  if (size < 2 || size > 4 || size > text.size() ||
      !std::ranges::all_of(text.substr(1, size - 1), continues)) {
    return {lead, 1};
  }
  unsigned code = lead & (0x7f >> size);
  for (const char c : text.substr(1, size - 1)) code = code << 6 | (c & 0x3f);
  return {code, size};
}

std::string escaped(std::string_view text, bool keeps_layout) {
  std::string result;
  while (!text.empty()) {
    const auto [code, size] = first_character(text);
    const bool is_layout = code == '\n' || code == '\t';
    if (!is_control(code) || (is_layout && keeps_layout)) {
      result += text.substr(0, size);
    } else if (is_layout || code == '\r') {
      result += code == '\n' ? "\\n" : code == '\t' ? "\\t" : "\\r";
    } else {
      result += fmt::format("\\u{:04x}", code);
    }
    text.remove_prefix(size);
  }
  return result;
}

}  // namespace

std::string printable(std::string_view text) { return escaped(text, false); }

std::string printable_lines(std::string_view text) { return escaped(text, true); }

}  // namespace lockstep
