// Reads a file of options. The INI readers of CLI11 and inih read other files than these: both cut
// a quoted value at a comment's mark, and CLI11's gives no line numbers.
#include <algorithm>
#include <sstream>

#include "core/call_site.hpp"
#include "core/fail.hpp"
#include "io/text.hpp"
#include "recipes/options.hpp"

namespace lockstep::recipes {
namespace {

bool is_comment(std::string_view text) { return text.find_first_of("#;") == 0; }

/// What stands between quotes, or else before a comment.
std::string_view value_in(std::string_view text) {
  if (const std::string_view value = io::trim(text); value.find_first_of("\"'") == 0) {
    const std::size_t close = value.find(value[0], 1);
    if (close == std::string_view::npos) fail("a quote is not closed.");
    const std::string_view rest = io::trim(value.substr(close + 1));
    if (!rest.empty() && !is_comment(rest)) {
      fail("there is text after the quotes.", Hint("Write a list as flip,crop."));
    }
    return value.substr(1, close - 1);
  }
  return io::trim(text.substr(
      0, std::min({text.find(" #"), text.find("\t#"), text.find(" ;"), text.find("\t;")})));
}

std::string read_text(const std::filesystem::path& file) {
  try {
    return io::read_text_file(file);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::bad_data) throw;
    fail(ErrorKind::usage, "{}", error.problem(), Subject(file), Hint("{}", error.hint()));
  }
}

}  // namespace

std::vector<ConfigLine> read_config(const std::filesystem::path& file, Location where) {
  const CallSite site(where);
  std::istringstream stream(read_text(file));
  std::vector<ConfigLine> lines;
  std::string whole;
  for (int number = 1; std::getline(stream, whole); ++number) {
    const std::string place = fmt::format("{}:{}", file.string(), number);
    const ErrorSubject subject(place, ErrorKind::usage);
    const std::string_view text = io::trim(whole);
    if (text.find('\r') != std::string_view::npos) {
      fail("its lines end in CR alone.", Hint("Save it with LF or CRLF line ends."));
    }
    if (text.empty() || is_comment(text) || text == "[train]") continue;
    const std::size_t equals = text.find('=');
    if (equals == std::string_view::npos) fail("expected NAME = VALUE, such as epochs = 10.");
    ConfigLine line{place, option_name(text.substr(0, equals)),
                    std::string(value_in(text.substr(equals + 1)))};
    if (line.value.empty()) fail("{} has no value.", OptionName(line.name));
    if (std::ranges::find(lines, line.name, &ConfigLine::name) != lines.end()) {
      fail("{} is set twice.", OptionName(line.name));
    }
    lines.push_back(std::move(line));
  }
  return lines;
}

}  // namespace lockstep::recipes
