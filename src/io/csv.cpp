#include "core/call_site.hpp"
#include "core/fail.hpp"
#include "io/csv_file.hpp"
#include "io/csv_writer.hpp"
#include "lockstep/files.hpp"

namespace lockstep {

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
  write_csv(path, rows, CsvOptions{}, where);
}

void write_csv(const std::filesystem::path& path, const std::vector<std::vector<std::string>>& rows,
               CsvOptions options, Location where) {
  const CallSite site(where);
  io::CsvWriter writer(path, options);
  for (std::size_t number = 0; number < rows.size(); ++number) {
    const std::vector<std::string>& row = rows[number];
    if (row.size() != rows.front().size()) {
      fail("cannot write {}: row {} has {} cells, but the header has {}.", Subject(path.string()),
           number, row.size(), rows.front().size());
    }
    writer.write(row);
  }
  writer.commit();
}

}  // namespace lockstep
