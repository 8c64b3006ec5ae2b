#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace lockstep::io {

/// A text file as UTF-8, without a byte-order mark. It may be in UTF-8, UTF-16 or UTF-32; what is
/// none of those is taken for Windows-1252. Anything that is not text is an error.
std::string read_text_file(const std::filesystem::path& path);

/// Whether `read_text_file` would take a file that starts so.
bool starts_like_text(std::string_view head);

/// Without the spaces at both ends, no-break and zero-width ones included.
std::string_view trim(std::string_view text);

/// Changes ASCII letters alone, whatever the locale.
std::string lower_case(std::string_view text);

/// UTF-8 text in a form that is the same for all letter cases, and for all the ways in which
/// Unicode can write one character.
std::string case_folded(std::string_view text);

/// Some text for a message: on one line, and cut short if it is long.
std::string excerpt(std::string_view text);

}  // namespace lockstep::io
