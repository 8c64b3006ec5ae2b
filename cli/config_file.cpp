#include "config_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "commands.hpp"
#include "lockstep/error.hpp"

namespace lockstep::cli {
namespace {

std::string_view trimmed(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \t\r");
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(" \t\r") + 1 - first);
}

/// What stands between quotes, or else before a comment.
std::string_view value_in(std::string_view text) {
  text = trimmed(text);
  if (text.starts_with('"') || text.starts_with('\'')) {
    const std::size_t close = text.find(text[0], 1);
    if (close != std::string_view::npos) return text.substr(1, close - 1);
  }
  return trimmed(text.substr(0, std::min({text.find(" #"), text.find("\t#"), text.find(" ;")})));
}

std::string option_name(std::string_view text) {
  std::string name(trimmed(text));
  name.erase(0, name.find_first_not_of('-'));
  for (char& c : name) {
    c = c == '_' ? '-' : static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  }
  return name;
}

}  // namespace

std::vector<ConfigLine> read_config_file(const std::string& path) {
  std::ifstream file(path);
  if (std::error_code ignored; !file || std::filesystem::is_directory(path, ignored)) {
    throw Error(fmt::format("cannot read the file {}.\n  Check the path given to --config.", path));
  }
  std::vector<ConfigLine> lines;
  std::string whole;
  for (int number = 1; std::getline(file, whole); ++number) {
    const std::string place = fmt::format("{}:{}", path, number);
    if (whole.find('\0') != std::string::npos || trimmed(whole).find('\r') != std::string::npos) {
      throw UsageError(place +
                       ": this is not UTF-8 text with LF or CRLF line ends.\n  Save it as that.");
    }
    if (whole.starts_with("\xEF\xBB\xBF")) whole.erase(0, 3);
    const std::string_view text = trimmed(whole);
    if (text.empty() || text[0] == '#' || text[0] == ';' || text == "[train]") continue;
    const std::size_t equals = text.find('=');
    if (equals == std::string_view::npos) {
      throw UsageError(place + ": expected NAME = VALUE, such as epochs = 10.");
    }
    ConfigLine line{place, option_name(text.substr(0, equals)),
                    std::string(value_in(text.substr(equals + 1)))};
    if (line.value.empty()) throw UsageError(fmt::format("{}: {} has no value.", place, line.name));
    if (std::ranges::find(lines, line.name, &ConfigLine::name) != lines.end()) {
      throw UsageError(fmt::format("{}: {} is set twice.", place, line.name));
    }
    lines.push_back(std::move(line));
  }
  return lines;
}

}  // namespace lockstep::cli
