#include "io/csv_rows.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "io/text.hpp"

namespace lockstep::io {
namespace {

bool ends_line(char c) { return c == '\n' || c == '\r'; }

void skip_spaces(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
}

std::int64_t count_lines(std::string_view text) {
  const auto feeds = std::ranges::count(text, '\n');
  return feeds > 0 ? feeds : std::ranges::count(text, '\r');
}

}  // namespace

CsvRows::CsvRows(std::string whole, char separator, std::size_t most, std::int64_t first_line)
    : separator_(separator), line_(first_line), cells_(std::move(whole)) {
  cells_ += '\n';
  std::string_view text = cells_;
  std::size_t count = 0;
  std::size_t end = 0;
  while (!text.empty() && rows_.size() < most) {
    const Row row{count, 0, line_};
    const std::size_t begin = end;
    for (bool more = true; more; ++count) {
      const std::string_view cell = take_cell(text);
      if (!parse_error_.empty()) return;
      more = text.starts_with(separator_);
      text.remove_prefix(!more && text.starts_with("\r\n") ? 2 : 1);
      if (count % cells_per_mark == 0) marks_.push_back(end);
      // A cell is never longer than the text that it was read from.
      for (const char c : cell) cells_[end++] = c;
      cells_[end++] = '\0';
    }
    ++line_;
    if (const std::size_t width = count - row.first_cell; end - begin > width) {
      rows_.emplace_back(row).width = width;
    }
  }
}

const char* CsvRows::start_of(std::size_t cell) const {
  const char* start = &cells_[marks_[cell / cells_per_mark]];
  for (std::size_t left = cell % cells_per_mark; left > 0; --left) start += std::strlen(start) + 1;
  return start;
}

std::string_view CsvRows::cell(std::size_t row, std::size_t column) const {
  return column < rows_[row].width ? start_of(rows_[row].first_cell + column) : "";
}

void CsvRows::cells(std::size_t row, std::vector<std::string_view>& into) const {
  into.resize(rows_[row].width);
  const char* next = start_of(rows_[row].first_cell);
  for (std::string_view& cell : into) {
    const char* const start = next;
    while (*next != '\0') ++next;
    cell = {start, next++};
  }
}

std::string_view CsvRows::take_cell(std::string_view& text) {
  if (text.front() == ' ') skip_spaces(text);
  // A spreadsheet's way to keep leading zeros: ="007".
  if (text.front() == '=' && text[1] == '"') text.remove_prefix(1);
  if (text.front() == '"') return take_quoted_cell(text);
  std::size_t size = 0;
  while (text[size] != separator_ && !ends_line(text[size])) ++size;
  const std::string_view cell = text.substr(0, size);
  text.remove_prefix(size);
  return trim(cell);
}

std::string_view CsvRows::take_quoted_cell(std::string_view& text) {
  std::string& cell = unquoted_;
  cell.clear();
  // Each turn takes a quote and what follows it, up to the next. A doubled quote stands for one.
  for (bool first = true; text.starts_with('"'); first = false) {
    const std::size_t end = text.find('"', 1);
    if (end == std::string_view::npos) {
      parse_error_ = fmt::format("line {}: a quote is opened and never closed", line_);
      return {};
    }
    cell += first ? text.substr(1, end - 1) : text.substr(0, end);
    text.remove_prefix(end + 1);
  }
  skip_spaces(text);
  if (!text.empty() && text.front() != separator_ && !ends_line(text.front())) {
    parse_error_ =
        fmt::format("line {}: text follows the quoted cell \"{}\"", line_, excerpt(cell));
  }
  line_ += count_lines(cell);
  return trim(cell);
}

char find_separator(std::string_view text) {
  constexpr std::size_t most_rows = 200;
  // Cells may span lines, and lines may be blank.
  std::size_t end = 0;
  for (std::size_t line = 0; line < 20 * most_rows && end != std::string_view::npos; ++line) {
    end = text.find('\n', end + 1);
  }
  const std::string_view sample = text.substr(0, end);
  char best = ',';
  std::size_t best_count = 0;
  // The comma comes last, and so loses a tie: it may be a decimal mark, or part of a name.
  for (const char separator : {'\t', ';', '|', ','}) {
    const CsvRows rows(std::string(sample), separator, most_rows);
    std::map<std::size_t, std::size_t> rows_of_width;
    for (std::size_t row = 0; row < rows.size(); ++row) {
      // A separator at the end of a line may be on some lines alone.
      const std::size_t last = rows.width(row) - 1;
      const std::size_t width = rows.cell(row, last).empty() ? last : last + 1;
      if (width > 1 && ++rows_of_width[width] > best_count) {
        best_count = rows_of_width[width];
        best = separator;
      }
    }
  }
  return best;
}

}  // namespace lockstep::io
