#include "io/csv_rows.hpp"

#include <fmt/core.h>

#include <algorithm>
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

CsvRows::CsvRows(std::string_view text, char separator, std::size_t most) : separator_(separator) {
  while (!text.empty() && rows_.size() < most) {
    Row row{bounds_.size() - 1, 0, line_};
    for (bool more = true; more; ++row.width) {
      take_cell(text);
      if (!parse_error_.empty()) return;
      bounds_.push_back(cells_.size());
      more = text.starts_with(separator_);
      if (!text.empty()) text.remove_prefix(text.starts_with("\r\n") ? 2 : 1);
    }
    ++line_;
    if (bounds_[row.first_cell] < cells_.size()) {
      rows_.push_back(row);
    } else {
      bounds_.resize(row.first_cell + 1);
    }
  }
}

std::string_view CsvRows::cell(std::size_t row, std::size_t column) const {
  if (column >= rows_[row].width) return {};
  const std::size_t* bound = &bounds_[rows_[row].first_cell + column];
  return std::string_view(cells_).substr(bound[0], bound[1] - bound[0]);
}

void CsvRows::take_cell(std::string_view& text) {
  skip_spaces(text);
  // A spreadsheet's way to keep leading zeros: ="007".
  if (text.starts_with("=\"")) text.remove_prefix(1);
  if (text.starts_with('"')) return take_quoted_cell(text);
  const auto ends_cell = [this](char c) { return c == separator_ || ends_line(c); };
  const std::size_t size = std::ranges::find_if(text, ends_cell) - text.begin();
  cells_ += trim(text.substr(0, size));
  text.remove_prefix(size);
}

void CsvRows::take_quoted_cell(std::string_view& text) {
  std::string cell;
  // Each turn takes a quote and what follows it, up to the next. A doubled quote stands for one.
  for (bool first = true; text.starts_with('"'); first = false) {
    const std::size_t end = text.find('"', 1);
    if (end == std::string_view::npos) {
      parse_error_ = fmt::format("line {}: a quote is opened and never closed", line_);
      return;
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
  cells_ += trim(cell);
}

char find_separator(std::string_view text) {
  char best = ',';
  std::size_t best_count = 0;
  // The comma comes last, and so loses a tie: it may be a decimal mark, or part of a name.
  for (const char separator : {'\t', ';', '|', ','}) {
    const CsvRows rows(text, separator, 200);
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
