#include "config_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "commands.hpp"
#include "lockstep/error.hpp"

namespace lockstep::cli {
namespace {

/// No-break spaces go too: text that was pasted from a web page has them.
std::string_view trimmed(std::string_view text) {
  for (std::size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view space : {" ", "\t", "\r", "\xC2\xA0"}) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

bool is_comment(std::string_view text) { return text.find_first_of("#;") == 0; }

/// What stands between quotes, or else before a comment.
std::string_view value_in(std::string_view text, const std::string& place) {
  if (const std::string_view value = trimmed(text); value.find_first_of("\"'") == 0) {
    const std::size_t close = value.find(value[0], 1);
    if (close == std::string_view::npos) throw UsageError(place + ": a quote is not closed.");
    const std::string_view rest = trimmed(value.substr(close + 1));
    if (!rest.empty() && !is_comment(rest)) {
      throw UsageError(place + ": there is text after the quotes.\n  Write a list as flip,crop.");
    }
    return value.substr(1, close - 1);
  }
  return trimmed(text.substr(
      0, std::min({text.find(" #"), text.find("\t#"), text.find(" ;"), text.find("\t;")})));
}

}  // namespace

std::string option_name(std::string_view text) {
  std::string name(trimmed(text));
  name.erase(0, name.find_first_not_of('-'));
  for (char& c : name) {
    c = c == '_' ? '-' : static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  }
  return name;
}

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
    if (text.empty() || is_comment(text) || text == "[train]") continue;
    const std::size_t equals = text.find('=');
    if (equals == std::string_view::npos) {
      throw UsageError(place + ": expected NAME = VALUE, such as epochs = 10.");
    }
    ConfigLine line{place, option_name(text.substr(0, equals)),
                    std::string(value_in(text.substr(equals + 1), place))};
    if (line.value.empty()) throw UsageError(fmt::format("{}: {} has no value.", place, line.name));
    if (std::ranges::find(lines, line.name, &ConfigLine::name) != lines.end()) {
      throw UsageError(fmt::format("{}: {} is set twice.", place, line.name));
    }
    lines.push_back(std::move(line));
  }
  return lines;
}

}  // namespace lockstep::cli
