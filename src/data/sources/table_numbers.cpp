#include "data/sources/table_numbers.hpp"

#include <cmath>
#include <limits>
#include <map>

#include "core/fail.hpp"
#include "data/sources/names.hpp"
#include "io/numbers.hpp"
#include "io/text.hpp"

namespace lockstep::data {

std::optional<bool> as_truth(std::string_view cell) {
  const std::string word = io::lower_case(cell);
  if (is_one_of(word, {"true", "yes"})) return true;
  if (is_one_of(word, {"false", "no"})) return false;
  return {};
}

bool is_gap(std::string_view cell) {
  if (cell.empty()) return true;
  if (cell.back() >= '0' && cell.back() <= '9') return false;
  return is_one_of(io::lower_case(cell),
                   {"na", "n/a", "#n/a", "<na>", "nan", "null", "none", "?", "-", "."});
}

NumberReader::NumberReader(const Sheet& sheet, const std::vector<std::size_t>& columns,
                           char given_mark)
    : sheet_(sheet), marks_(sheet.file().columns().size(), given_mark) {
  if (given_mark == 0) find_marks(columns);
}

double NumberReader::read(std::string_view cell, std::int64_t row, std::size_t column) const {
  const std::optional<double> value = io::parse_number(cell, marks_[column]);
  if (value && std::abs(*value) <= std::numeric_limits<float>::max()) return *value;
  if (const std::optional<bool> truth = as_truth(cell)) return *truth ? 1 : 0;
  (void)sheet_.filled_cell(row, column);
  const Subject line(sheet_.file().describe(row));
  if (value) {
    fail(ErrorKind::bad_data, "{}: {} is too large for an f32.", line, quoted(row, column),
         Hint("Scale the column down."));
  }
  if (io::is_number(cell)) {
    fail(ErrorKind::bad_data, "{}: {} does not have the decimal mark '{}' of the others.", line,
         quoted(row, column), marks_[column], Hint("Write all numbers one way."));
  }
  fail(ErrorKind::bad_data, "{}: {} is not a number.", line, quoted(row, column),
       Hint("Mend it, remove the line or the column, or pass {}.", OptionName("skip_bad_records")));
}

std::string NumberReader::quoted(std::int64_t row, std::size_t column) const {
  const io::CsvFile& file = sheet_.file();
  return fmt::format("\"{}\" under \"{}\"", io::excerpt(file.cell(row, column)),
                     file.columns()[column]);
}

/// The first cell of a column that only one mark can read decides for it. A column with none, such
/// as one of 1,234 and 5,678, goes with the other columns.
void NumberReader::find_marks(const std::vector<std::size_t>& columns) {
  const io::CsvFile& file = sheet_.file();
  std::string shown;
  // By column, the first row that either mark can read.
  std::map<std::size_t, std::int64_t> doubts;
  std::vector<std::string_view> cells;
  for (std::int64_t row = 0; row < file.rows(); ++row) {
    if (!file.has_any(row, ".,")) continue;
    file.cells(row, cells);
    for (const std::size_t column : columns) {
      const std::string_view cell = cells[column];
      if (marks_[column] != 0 || cell.find_first_of(".,") == std::string_view::npos) continue;
      const bool by_point = io::parse_number(cell, '.').has_value();
      const bool by_comma = io::parse_number(cell, ',').has_value();
      // Points group thousands only where commas are decimal, and there files use semicolons.
      const bool is_plain = file.separator() == ',' && cell.find('.') != std::string_view::npos;
      if (by_point != by_comma || (by_point && is_plain)) {
        marks_[column] = by_point ? '.' : ',';
        doubts.erase(column);
      } else if (by_point) {
        doubts.try_emplace(column, row);
      }
    }
  }
  for (const std::size_t column : columns) {
    if (marks_[column] != 0 && shown.find(marks_[column]) == std::string::npos)
      shown += marks_[column];
  }
  if (!doubts.empty() && shown.size() != 1) {
    const auto [column, row] = *doubts.begin();
    fail(ErrorKind::ambiguous,
         "{}: {} may have decimals or thousands, and no other number shows which.",
         Subject(file.describe(row)), quoted(row, column), OptionName("decimal_mark"),
         Hint("Save the numbers without grouping and with a decimal point, in a comma-separated "
              "file; or, in a program, give the table its decimal_mark."));
  }
  std::ranges::replace(marks_, '\0', shown.empty() ? '.' : shown[0]);
}

}  // namespace lockstep::data
