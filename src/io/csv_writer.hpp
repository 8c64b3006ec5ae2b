#pragma once

#include <functional>

#include "io/file.hpp"
#include "lockstep/files.hpp"

namespace lockstep::io {

using CsvRow = std::vector<std::string>;

/// The cell as the guard against formulas leaves it.
std::string guarded_cell(const std::string& cell);
/// The reverse.
inline std::string unguarded_cell(const std::string& cell) {
  return cell.starts_with('\'') && guarded_cell(cell.substr(1)) == cell ? cell.substr(1) : cell;
}

/// Writes a CSV file row by row. It appears at `commit`, or not at all.
class CsvWriter {
 public:
  explicit CsvWriter(const std::filesystem::path& path, CsvOptions options = {})
      : name_(path.string()), options_(options), file_(path) {}

  void write(const CsvRow& row) { write_line(line_of(row)); }
  /// The two halves of that, for rows that are made in another order than they are written.
  std::string line_of(const CsvRow& row);
  void write_line(std::string_view line);

  /// Warns if the guard has changed a cell. `can_be_unguarded` says that the caller has the option.
  void commit(bool can_be_unguarded = false);

 private:
  std::string name_;
  CsvOptions options_;
  OutputFile file_;
  std::string unwritten_;
  std::int64_t guarded_ = 0;
  std::string first_guarded_;
};

/// Reads a file that `write_csv` wrote, such as a run's history.csv: every row, with each cell as
/// it stands in the file. Unlike `read_csv`, it finds, trims and leaves out nothing.
std::vector<CsvRow> read_csv_exact(const std::filesystem::path& path);
/// The same, a row at a time.
void for_each_csv_row(const std::filesystem::path& path,
                      const std::function<void(CsvRow row)>& take);

}  // namespace lockstep::io
