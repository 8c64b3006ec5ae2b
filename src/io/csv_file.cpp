#include "io/csv_file.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "io/numbers.hpp"
#include "io/text.hpp"

namespace lockstep::io {
namespace {

constexpr std::size_t sampled_rows = 200;
constexpr std::size_t most_columns = 1 << 20;

/// Excel's first line "sep=;" settles the separator. It is blanked, and still counts as a line.
char take_separator(std::string& text) {
  const std::size_t size = std::min(text.find_first_of("\r\n"), text.size());
  if (size != 5 || lower_case(text.substr(0, 4)) != "sep=") return find_separator(text);
  const char separator = text[4];
  text.erase(0, size);
  return separator;
}

/// The columns that most of the first rows have something in.
std::vector<std::size_t> usual_columns(const CsvRows& cells) {
  const std::size_t sample = std::min(cells.size(), sampled_rows);
  std::vector<std::size_t> filled;
  for (std::size_t row = 0; row < sample; ++row) {
    filled.resize(std::max(filled.size(), cells.width(row)));
    for (std::size_t column = 0; column < cells.width(row); ++column) {
      if (!cells.cell(row, column).empty()) ++filled[column];
    }
  }
  std::vector<std::size_t> usual;
  for (std::size_t column = 0; column < filled.size(); ++column) {
    if (2 * filled[column] > sample) usual.push_back(column);
  }
  return usual;
}

/// The first row that spans the table, which a title does not. Its first cell may be empty, above
/// the row names that pandas and R write.
std::size_t find_header_row(const CsvRows& cells, const std::vector<std::size_t>& usual) {
  for (std::size_t row = 0; row < std::min(cells.size(), sampled_rows); ++row) {
    const bool is_comment = cells.cell(row, 0).starts_with("# ") && row + 1 < cells.size() &&
                            cells.width(row) != cells.width(row + 1);
    const auto spans = [&](std::size_t column) {
      return (column == 0 && usual.size() > 1) || !cells.cell(row, column).empty();
    };
    if (!is_comment && std::ranges::all_of(usual, spans)) return row;
  }
  return 0;
}

/// ".jpg" for "a/b.JPG"; empty where there is no such ending.
std::string file_ending(std::string_view cell) {
  const std::size_t dot = cell.rfind('.');
  if (dot == std::string_view::npos || cell.size() - dot < 4 || cell.size() - dot > 5) return {};
  return is_number(cell) ? "" : lower_case(cell.substr(dot));
}

/// Whether a word names its column: it is what labels are called, or it alone is there only once.
bool names_classes(const CsvRows& cells, std::size_t row, std::size_t column) {
  const auto recurs = [&](std::size_t first) {
    for (std::size_t later = first + 1; later < cells.size(); ++later) {
      if (cells.cell(later, column) == cells.cell(first, column)) return true;
    }
    return false;
  };
  const std::string key = name_key(cells.cell(row, column));
  return key == "label" || key == "class" || key == "target" || (!recurs(row) && recurs(row + 1));
}

/// Whether a row is like the one below it: numbers above numbers, or a file above a file.
bool holds_values(const CsvRows& cells, std::size_t row) {
  const std::size_t below = std::min(row + 1, cells.size() - 1);
  std::vector<std::string_view> numbers;
  bool names_a_number = false;
  for (std::size_t column = 0; column < cells.width(row); ++column) {
    const std::string_view cell = cells.cell(row, column);
    const std::string ending = file_ending(cell);
    if (below != row && !ending.empty() && ending == file_ending(cells.cell(below, column))) {
      return true;
    }
    if (is_number(cell)) {
      numbers.push_back(cell);
    } else if (is_number(cells.cell(below, column))) {
      names_a_number = true;
    }
  }
  // Unnamed columns are written as 0, 1, 2 and so on.
  bool counts = numbers.size() > 2;
  for (std::size_t i = 0; i < numbers.size(); ++i)
    counts = counts && numbers[i] == std::to_string(i);
  if (numbers.empty() || names_a_number || counts) return false;
  // Years and wavelengths name columns too. Then only the label's column can tell.
  for (const std::size_t column : {std::size_t{0}, cells.width(row) - 1}) {
    if (!is_number(cells.cell(row, column)) && names_classes(cells, row, column)) return false;
  }
  return true;
}

bool same_cells(const CsvRows& cells, std::size_t a, std::size_t b) {
  for (std::size_t column = 0; column < std::max(cells.width(a), cells.width(b)); ++column) {
    if (cells.cell(a, column) != cells.cell(b, column)) return false;
  }
  return true;
}

/// Up to the last cell that has something in it.
std::size_t filled_width(const CsvRows& cells, std::size_t row) {
  std::size_t width = cells.width(row);
  while (width > 0 && cells.cell(row, width - 1).empty()) --width;
  return width;
}

}  // namespace

CsvFile::CsvFile(const std::filesystem::path& path)
    : CsvFile(path.string(), read_text_file(path)) {}

CsvFile::CsvFile(std::string name, std::string text, std::int64_t first_line)
    : name_(std::move(name)),
      separator_(take_separator(text)),
      cells_(std::move(text), separator_, SIZE_MAX, first_line) {
  if (!cells_.parse_error().empty()) {
    fail(ErrorKind::bad_data, "{}: {}.", Subject(name_), cells_.parse_error(),
         Hint("Put the whole cell in quotes, and double each quote inside it."));
  }
  if (cells_.size() == 0)
    fail(ErrorKind::bad_data, "{} is empty.", Subject(name_),
         Hint("Check the path, or save the file again."));
  const std::size_t top = find_header_row(cells_, usual_columns(cells_));
  const bool has_header = !holds_values(cells_, top);
  if (!has_header && top > 0) {
    fail(ErrorKind::bad_data,
         "{}: line {} has values, but line {} above it does not name each of their columns.",
         Subject(name_), cells_.line(top), cells_.line(top - 1),
         Hint("Give every column a name, and put numbers with decimal commas in quotes."));
  }
  for (std::size_t row = top; row < cells_.size(); ++row) {
    if (!has_header || !same_cells(cells_, row, top)) rows_.push_back(row);
  }
  choose_columns(top, has_header);
}

void CsvFile::choose_columns(std::size_t top, bool has_header) {
  const std::size_t width = filled_width(cells_, top);
  if (width > most_columns) {
    fail(ErrorKind::bad_data, "{} has {} columns, and the limit is {}.", Subject(name_),
         with_commas(static_cast<long>(width)), with_commas(most_columns));
  }
  for (std::size_t column = 0; column < width; ++column) {
    std::string_view name = cells_.cell(top, column);
    const auto is_blank = [&](std::size_t row) { return cells_.cell(row, column).empty(); };
    if (name.empty() && std::ranges::all_of(rows_, is_blank)) continue;
    if (column == 0 && name.starts_with("# ")) name.remove_prefix(2);  // as NumPy writes it
    columns_.push_back(column);
    names_.push_back(has_header ? std::string(name) : std::to_string(columns_.size()));
    columns_by_key_[name_key(names_.back())].push_back(names_.size() - 1);
  }
}

void CsvFile::cells(std::int64_t row, std::vector<std::string_view>& into) const {
  cells_.cells(rows_[row], into);
  into.resize(std::max(into.size(), columns_.back() + 1));
  for (std::size_t column = 0; column < columns_.size(); ++column) {
    into[column] = into[columns_[column]];
  }
  into.resize(columns_.size());
}

std::string CsvFile::describe(std::int64_t row) const {
  return fmt::format("{}: line {}", name_, line(row));
}

void CsvFile::check_width(std::int64_t row) const {
  const std::size_t expected = columns_.back() + 1;
  const std::size_t filled = filled_width(cells_, rows_[row]);
  if (filled > expected) {
    fail(ErrorKind::bad_data, "{} has {} cells, but the header has {}.", Subject(describe(row)),
         filled, expected, Hint("Put quotes around any cell that holds a '{}'.", separator_));
  }
  if (const std::size_t width = cells_.width(rows_[row]); width < expected) {
    fail(ErrorKind::bad_data, "{} has {} of the header's {} cells: \"{}\".", Subject(describe(row)),
         width, expected, excerpt(cells_.cell(rows_[row], filled - 1)),
         Hint("Complete the line, or remove it."));
  }
}

bool CsvFile::has_column(std::string_view name) const {
  return columns_by_key_.contains(name_key(name));
}

std::size_t CsvFile::column(std::string_view name) const {
  if (const auto alike = columns_by_key_.find(name_key(name)); alike != columns_by_key_.end()) {
    std::vector<std::size_t> found = alike->second;
    const auto differs = [&](std::size_t column) { return names_[column] != name; };
    if (!std::ranges::all_of(found, differs)) std::erase_if(found, differs);
    if (found.size() == 1) return found.front();
    fail(ErrorKind::bad_data, "{}: columns {} and {} are both called \"{}\".", Subject(name_),
         found[0] + 1, found[1] + 1, name, Hint("Rename one of them."));
  }
  fail(ErrorKind::unknown_name, "{} has no column \"{}\".", Subject(name_), name,
       Hint("Its columns are {}.", quoted_list(names_)));
}

std::string name_key(std::string_view name) {
  std::string key = case_folded(name);
  std::erase_if(
      key, [](char c) { return std::string_view(" \t\r\n_-.").find(c) != std::string_view::npos; });
  return key;
}

}  // namespace lockstep::io
