#include "recipes/sample.hpp"

#include <set>

#include "core/fail.hpp"
#include "io/csv_file.hpp"

namespace lockstep::recipes {

Sample::Sample(const std::filesystem::path& path) : name(path) {
  const io::CsvFile file(path);
  header = file.columns();
  if (header.size() < 2 || file.rows() == 0 || header[0] == "1") {
    fail(ErrorKind::bad_data,
         "{} is no sample submission, which has a header, and rows of an id and its answers.",
         Subject(name), OptionName("like"), Hint("Give the one that came with the data."));
  }
  std::vector<std::string_view> cells;
  for (std::int64_t row = 0; row < file.rows(); ++row) {
    file.check_width(row);
    file.cells(row, cells);
    rows.emplace_back(cells.begin(), cells.end());
    lines.push_back(file.line(row));
  }
}

std::vector<std::string> Sample::column(std::size_t number) const {
  std::vector<std::string> cells;
  cells.reserve(rows.size());
  for (const io::CsvRow& row : rows) cells.push_back(row[number]);
  return cells;
}

std::size_t Sample::id_column() const {
  for (std::size_t number = 0; number < header.size(); ++number) {
    const std::vector<std::string> cells = column(number);
    if (std::set(cells.begin(), cells.end()).size() == cells.size()) return number;
  }
  return 0;
}

void Sample::require_all(const IdMatch& match, const std::vector<std::string>& wanted,
                         const std::vector<std::string>& examples, const std::string& data) const {
  if (match.missing == 0) return;
  const auto row = std::ranges::find(match.positions, -1) - match.positions.begin();
  fail(ErrorKind::bad_data,
       "{}: there is no prediction for the id \"{}\", and {} of the {} rows lack one. The ids in "
       "{} are like \"{}\".",
       Subject(fmt::format("{}: line {}", name, lines[row])), wanted[row], match.missing,
       rows.size(), data, examples.at(0),
       Hint("Give the data that the sample is for, or name its ids with {}.",
            OptionName("id", "NAME")));
}

}  // namespace lockstep::recipes
