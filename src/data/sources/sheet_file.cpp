#include "data/sources/sheet_file.hpp"

#include <fmt/format.h>

#include <ranges>

#include "data/sources/find_files.hpp"
#include "io/json.hpp"
#include "io/numbers.hpp"
#include "io/text.hpp"

namespace lockstep::data {
namespace {

using Json = nlohmann::ordered_json;

/// Takes it off the front, without its end.
std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  text.remove_prefix(line.size());
  text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
  return io::trim(line);
}

std::string in_quotes(std::string_view cell) {
  std::string text = "\"";
  // A line end would change the numbers of the lines that follow.
  for (const char c : cell)
    text.append(c == '"' ? 2 : 1, c == '\n' || c == '\r' || c == 0 ? ' ' : c);
  return text + '"';
}

/// A list becomes tags with spaces between them.
std::string cell_for(const Json& value) {
  if (value.is_string()) return value;
  if (value.is_null()) return {};
  if (!value.is_array()) return value.dump();
  std::vector<std::string> items;
  for (const Json& item : value) items.push_back(cell_for(item));
  return fmt::format("{}", fmt::join(items, " "));
}

/// The header is a line of its own, before the first.
std::string from_json_lines(const std::string& name, std::string_view text) {
  std::vector<std::string> header;
  std::unordered_map<std::string, std::size_t> columns;
  std::vector<std::vector<std::string>> rows;
  while (!text.empty()) {
    std::vector<std::string>& row = rows.emplace_back();
    const std::string_view line = take_line(text);
    if (line.empty()) continue;
    const ErrorSubject subject(fmt::format("{}: line {}", name, rows.size()), ErrorKind::bad_data);
    try {
      const Json object = io::parse_json(line);
      for (const auto& [key, value] : object.get_ref<const Json::object_t&>()) {
        const auto [column, is_new] = columns.try_emplace(key, columns.size());
        if (is_new) header.push_back(in_quotes(key));
        row.resize(std::max(row.size(), column->second + 1));
        row[column->second] = in_quotes(cell_for(value));
      }
    } catch (const Json::exception&) {
      fail(
          "it is JSON, but not one whole object.",
          Hint(
              "Give each example an object on a line of its own, as JSON Lines does; or use CSV."));
    }
  }
  std::string csv = fmt::format("sep=,\n{}\n", fmt::join(header, ","));
  for (std::vector<std::string>& row : rows) {
    row.resize(header.size());
    csv += fmt::format("{}\n", fmt::join(row, ","));
  }
  return csv;
}

/// Where an image's path ends that a space follows, or else 0.
std::size_t end_of_path(std::string_view line) {
  for (std::size_t end = 0; (end = line.find(' ', end + 1)) != std::string_view::npos;) {
    if (has_image_name(line.substr(0, end))) return end;
  }
  return 0;
}

bool is_spaced_list(std::string_view text) {
  std::string_view line;
  // The first may be a header.
  for (int lines = 0; lines < 2 && !text.empty();) {
    const std::string_view next = take_line(text);
    if (next.empty()) continue;
    line = next;
    ++lines;
  }
  if (line.size() > 4096) return false;
  const std::size_t end = end_of_path(line);
  constexpr std::string_view separators = ",;|\t";
  return end > 0 && line.substr(0, end).find_first_of(separators) == std::string_view::npos &&
         io::trim(line.substr(end)).find_first_of(separators) != 0;
}

/// What follows a path is one label, unless it is several numbers.
std::string from_spaced_list(std::string_view text) {
  std::string csv = "sep=,\n";
  while (!text.empty()) {
    const std::string_view line = take_line(text);
    const std::size_t end = end_of_path(line);
    std::vector<std::string> words;
    for (const auto word : std::views::split(line.substr(end), ' ')) {
      if (!word.empty()) words.emplace_back(word.begin(), word.end());
    }
    if (end > 0 && !std::ranges::all_of(words, io::is_number))
      words = {std::string(line.substr(end))};
    if (end > 0) words.emplace(words.begin(), line.substr(0, end));
    csv += fmt::format("{}\n", fmt::join(std::views::transform(words, in_quotes), ","));
  }
  return csv;
}

}  // namespace

SheetFile read_sheet(const std::filesystem::path& path) {
  std::string text = io::read_text_file(path);
  std::int64_t first_line = 1;
  const std::string_view start = io::trim(std::string_view(text).substr(0, 64));
  const std::string ending = io::lower_case(path.extension().string());
  if (start.starts_with("{\"") || ending == ".jsonl" || ending == ".json") {
    text = from_json_lines(path.string(), text);
    first_line = -1;
  } else if (is_spaced_list(text)) {
    text = from_spaced_list(text);
    first_line = 0;
  }
  return std::make_shared<const io::CsvFile>(path.string(), std::move(text), first_line);
}

}  // namespace lockstep::data
