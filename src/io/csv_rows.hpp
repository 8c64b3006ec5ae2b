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
  /// Stops after `most` rows, or at a fault. The text may hold no zero byte.
  CsvRows(std::string whole, char separator, std::size_t most = SIZE_MAX,
          std::int64_t first_line = 1);

  [[nodiscard]] std::size_t size() const { return rows_.size(); }
  /// The cells of a row, empty ones included.
  [[nodiscard]] std::size_t width(std::size_t row) const { return rows_[row].width; }
  /// Past a row's end, it is empty.
  [[nodiscard]] std::string_view cell(std::size_t row, std::size_t column) const;
  /// All cells of a row, which is quicker than one by one.
  void cells(std::size_t row, std::vector<std::string_view>& into) const;
  /// A row's cells end to end, with a zero between them.
  [[nodiscard]] std::string_view text_of(std::size_t row) const {
    const std::string_view last = cell(row, width(row) - 1);
    return {cell(row, 0).begin(), last.end()};
  }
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

  static constexpr std::size_t cells_per_mark = 16;

  /// Each takes one cell off the front of `text`, and leaves what ends it.
  std::string_view take_cell(std::string_view& text);
  std::string_view take_quoted_cell(std::string_view& text);
  [[nodiscard]] const char* start_of(std::size_t cell) const;

  char separator_;
  std::int64_t line_;
  /// The text's own memory, in which each cell is moved up to the one before, and ends in a zero.
  /// An offset for each would take several times the file's size.
  std::string cells_;
  /// Where every `cells_per_mark`th cell begins.
  std::vector<std::size_t> marks_;
  std::string unquoted_;
  std::vector<Row> rows_;
  std::string parse_error_;
};

/// The comma, semicolon, tab or bar that cuts the first rows most evenly.
char find_separator(std::string_view text);

}  // namespace lockstep::io
