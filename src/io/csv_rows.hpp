#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace lockstep::io {

/// CSV text cut into rows and cells, by RFC 4180 with any line ending. Cells are trimmed, and rows
/// with nothing in them are left out.
class CsvRows {
 public:
  /// Stops after `most` rows, or at a fault.
  CsvRows(std::string_view text, char separator, std::size_t most = SIZE_MAX);

  [[nodiscard]] std::size_t size() const { return rows_.size(); }
  /// The cells of a row, empty ones included.
  [[nodiscard]] std::size_t width(std::size_t row) const { return rows_[row].width; }
  /// Past a row's end, it is empty.
  [[nodiscard]] std::string_view cell(std::size_t row, std::size_t column) const;
  /// Where a row starts, counted from 1.
  [[nodiscard]] std::int64_t line(std::size_t row) const { return rows_[row].line; }
  /// "line 7: ..." if the quotes are wrong there; else empty.
  [[nodiscard]] const std::string& parse_error() const { return parse_error_; }

 private:
  struct Row {
    std::size_t first_cell;
    std::size_t width;
    std::int64_t line;
  };

  /// Each takes one cell off the front of `text`, and leaves what ends it.
  void take_cell(std::string_view& text);
  void take_quoted_cell(std::string_view& text);

  char separator_;
  std::int64_t line_ = 1;
  /// All cells end to end, as a string for each would take several times the file's size.
  std::string cells_;
  std::vector<std::size_t> bounds_{0};
  std::vector<Row> rows_;
  std::string parse_error_;
};

/// The comma, semicolon, tab or bar that cuts the first rows most evenly.
char find_separator(std::string_view text);

}  // namespace lockstep::io
