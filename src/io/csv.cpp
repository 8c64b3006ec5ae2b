#include "core/call_site.hpp"
#include "core/fail.hpp"
#include "io/csv_file.hpp"
#include "io/file.hpp"
#include "lockstep/files.hpp"

namespace lockstep {
namespace {

/// A sign alone does not make one: numbers and ids begin with signs, and have to stay as they are.
bool is_formula(const std::string& cell) {
  if (cell.size() < 2) return false;
  if (cell[0] == '=' || cell[0] == '@') return true;
  return (cell[0] == '+' || cell[0] == '-') && cell.find_first_of("(|!") != std::string::npos;
}

void append_cell(std::string& text, const std::string& cell) {
  if (is_formula(cell)) return append_cell(text, "'" + cell);
  if (cell.find_first_of(",\"\r\n") == std::string::npos) {
    text += cell;
    return;
  }
  text += '"';
  for (const char character : cell) text.append(character == '"' ? 2 : 1, character);
  text += '"';
}

}  // namespace

std::vector<std::vector<std::string>> read_csv(const std::filesystem::path& path, Location where) {
  const CallSite site(where);
  const io::CsvFile file(path);
  std::vector<std::vector<std::string>> rows = {file.columns()};
  for (std::int64_t row = 0; row < file.rows(); ++row) {
    file.check_width(row);
    std::vector<std::string>& cells = rows.emplace_back(file.columns().size());
    for (std::size_t column = 0; column < cells.size(); ++column) {
      cells[column] = file.cell(row, column);
    }
  }
  return rows;
}

void write_csv(const std::filesystem::path& path, const std::vector<std::vector<std::string>>& rows,
               Location where) {
  const CallSite site(where);
  std::string text;
  for (std::size_t number = 0; number < rows.size(); ++number) {
    const std::vector<std::string>& row = rows[number];
    if (row.size() != rows.front().size()) {
      fail("cannot write {}: row {} has {} cells, but the header has {}.", Subject(path.string()),
           number, row.size(), rows.front().size());
    }
    // Readers pass over a blank line.
    if (row.size() == 1 && row.front().empty()) text += "\"\"";
    for (std::size_t column = 0; column < row.size(); ++column) {
      if (column > 0) text += ',';
      append_cell(text, row[column]);
    }
    text += '\n';
  }
  io::write_file(path, text);
}

}  // namespace lockstep
