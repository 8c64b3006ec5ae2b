#include "io/text.hpp"

#include <iconv.h>
#include <utf8proc.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <optional>

#include "core/fail.hpp"
#include "io/file.hpp"
#include "io/foreign_formats.hpp"

namespace lockstep::io {
namespace {

using namespace std::string_view_literals;

/// The encoding that a byte-order mark shows or, for UTF-16, the zero bytes of ASCII letters.
const char* wide_encoding(std::string_view data) {
  if (data.starts_with("\xff\xfe\0\0"sv)) return "UTF-32LE";
  if (data.starts_with("\0\0\xfe\xff"sv)) return "UTF-32BE";
  if (data.starts_with("\xff\xfe")) return "UTF-16LE";
  if (data.starts_with("\xfe\xff")) return "UTF-16BE";
  const auto starts_with_letters = [&](std::size_t low_byte) {
    for (std::size_t i = 0; i < 8; ++i) {
      if (i >= data.size() || (data[i] != 0) != (i % 2 == low_byte)) return false;
    }
    return true;
  };
  return starts_with_letters(0) ? "UTF-16LE" : starts_with_letters(1) ? "UTF-16BE" : nullptr;
}

/// Nothing if the data is not valid in that encoding.
std::optional<std::string> to_utf8(std::string& data, const char* encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(converter) == -1) {
    fail(ErrorKind::unavailable, "this system's C library cannot read {}.", encoding,
         Hint("Save the file as UTF-8."));
  }
  std::string text;
  // One spare byte lets a reader end the last line where it lies.
  text.reserve(data.size() + 1);
  char* from = data.data();
  std::size_t unread = data.size();
  for (bool advanced = true; unread > 0 && advanced;) {
    char piece[1 << 14];
    char* to = piece;
    std::size_t room = sizeof piece;
    iconv(converter, &from, &unread, &to, &room);
    text.append(piece, to);
    advanced = to != piece;
  }
  iconv_close(converter);
  return unread == 0 ? std::optional(std::move(text)) : std::nullopt;
}

bool is_control(unsigned char c) { return c < '\t'; }

}  // namespace

std::string read_text_file(const std::filesystem::path& path) {
  std::string data = read_file(path);
  refuse_foreign_format(path, data, path);
  const char* wide = wide_encoding(data);
  std::optional<std::string> text = to_utf8(data, wide != nullptr ? wide : "UTF-8");
  if (!text && wide == nullptr && !data.starts_with("\xef\xbb\xbf")) {
    text = to_utf8(data, "WINDOWS-1252");
  }
  if (!text)
    fail(ErrorKind::bad_data, "{} is not text, or is damaged.", Subject(path.string()),
         Hint("Save it as UTF-8."));
  if (const auto odd = std::ranges::find_if(*text, is_control); odd != text->end()) {
    fail(ErrorKind::bad_data,
         "{}: line {} holds the byte {:#04x}, so the file is damaged or is not text.",
         Subject(path.string()), 1 + std::count(text->begin(), odd, '\n'), static_cast<int>(*odd),
         Hint("Save it again."));
  }
  if (text->starts_with("\xef\xbb\xbf")) text->erase(0, 3);
  if (text->ends_with('\x1a')) text->pop_back();  // the end-of-file mark of DOS
  return std::move(*text);
}

bool starts_like_text(std::string_view head) {
  return wide_encoding(head) != nullptr ||
         (head.size() > 2 && std::ranges::none_of(head, is_control));
}

std::string_view trim(std::string_view text) {
  const auto is_plain = [](char c) { return c > ' ' && c < '\x7f'; };
  for (std::size_t before = 0; before != text.size() && !text.empty();) {
    if (is_plain(text.front()) && is_plain(text.back())) break;
    before = text.size();
    for (const std::string_view space : {" ", "\t", "\r", "\n", "\u00a0", "\u200b", "\ufeff"}) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

std::string case_folded(std::string_view text) {
  if (std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; })) return lower_case(text);
  const std::string terminated(text);
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> result(
      utf8proc_NFKC_Casefold(reinterpret_cast<const utf8proc_uint8_t*>(terminated.c_str())),
      std::free);
  return result ? reinterpret_cast<const char*>(result.get()) : terminated;
}

std::string excerpt(std::string_view text) {
  std::size_t size = std::min<std::size_t>({text.size(), text.find_first_of("\r\n"), 60});
  while (size > 0 && size < text.size() && (text[size] & 0xc0) == 0x80) --size;  // mid-character
  return std::string(text.substr(0, size)) + (size < text.size() ? "..." : "");
}

}  // namespace lockstep::io
