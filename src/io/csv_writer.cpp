#include "io/csv_writer.hpp"

#include "core/fail.hpp"
#include "core/log.hpp"
#include "io/text.hpp"

namespace lockstep::io {
namespace {

constexpr std::size_t piece_size = 1 << 16;

/// A sign alone does not make one: numbers and ids begin with signs, and have to stay as they are.
bool is_formula(const std::string& cell) {
  if (cell.size() < 2) return false;
  if (cell[0] == '=' || cell[0] == '@') return true;
  return (cell[0] == '+' || cell[0] == '-') && cell.find_first_of("(|!") != std::string::npos;
}

void append_cell(std::string& text, const std::string& cell) {
  if (cell.find_first_of(",\"\r\n") == std::string::npos) {
    text += cell;
    return;
  }
  text += '"';
  for (const char character : cell) text.append(character == '"' ? 2 : 1, character);
  text += '"';
}

}  // namespace

std::string guarded_cell(const std::string& cell) { return is_formula(cell) ? "'" + cell : cell; }

std::string CsvWriter::line_of(const CsvRow& row) {
  // Readers pass over a blank line.
  std::string line = row.size() == 1 && row.front().empty() ? "\"\"" : "";
  for (const std::string& cell : row) {
    if (&cell != row.data()) line += ',';
    if (options_.formula_guard && is_formula(cell)) {
      if (guarded_++ == 0) first_guarded_ = cell;
      append_cell(line, guarded_cell(cell));
    } else {
      append_cell(line, cell);
    }
  }
  return line + '\n';
}

void CsvWriter::write_line(std::string_view line) {
  unwritten_ += line;
  if (unwritten_.size() < piece_size) return;
  file_.append(unwritten_);
  unwritten_.clear();
}

void CsvWriter::commit(bool can_be_unguarded) {
  file_.append(unwritten_);
  file_.commit();
  if (guarded_ == 0) return;
  log_warning(
      "In {}, a ' now stands before {} that a spreadsheet would run as a formula, such as {}.{}",
      name_, guarded_ == 1 ? "a cell" : fmt::format("{} cells", guarded_),
      quoted_list({excerpt(first_guarded_)}),
      can_be_unguarded ? fmt::format(" For a file that a program reads, pass {}.",
                                     OptionName("formula_guard", "false"))
                       : "");
}

}  // namespace lockstep::io
