#pragma once

#include <algorithm>
#include <filesystem>
#include <unordered_map>

#include "io/csv_rows.hpp"

namespace lockstep::io {

/// The table in a CSV file: named columns, and the rows below the header. Titles above the header,
/// repeats of it, and columns with neither a name nor a value are left out.
class CsvFile {
 public:
  explicit CsvFile(const std::filesystem::path& path);
  /// From text that stands for a file, and whose first line counts as the file's `first_line`.
  CsvFile(std::string name, std::string text, std::int64_t first_line = 1);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] char separator() const { return separator_; }
  /// As the header spells them, and perhaps empty; with no header, "1", "2" and so on.
  [[nodiscard]] const std::vector<std::string>& columns() const { return names_; }
  [[nodiscard]] std::int64_t rows() const { return std::ssize(rows_); }
  [[nodiscard]] std::string_view cell(std::int64_t row, std::size_t column) const {
    return cells_.cell(rows_[row], columns_[column]);
  }
  /// A row's cell for each column, which is quicker than one by one.
  void cells(std::int64_t row, std::vector<std::string_view>& into) const;
  /// Whether any of a row's cells holds one of these characters.
  [[nodiscard]] bool has_any(std::int64_t row, std::string_view characters) const {
    const std::string_view text = cells_.text_of(rows_[row]);
    return std::ranges::any_of(characters, [&](char c) { return text.find(c) != text.npos; });
  }
  [[nodiscard]] std::int64_t line(std::int64_t row) const { return cells_.line(rows_[row]); }
  /// "iris.csv: line 7".
  [[nodiscard]] std::string describe(std::int64_t row) const;

  /// Fails for a row with more or fewer cells than the header, as they may have slipped.
  void check_width(std::int64_t row) const;
  /// The column of a name, spelled so or else with the same `name_key`. It is an error if there is
  /// not exactly one.
  [[nodiscard]] std::size_t column(std::string_view name) const;
  [[nodiscard]] bool has_column(std::string_view name) const;

 private:
  void choose_columns(std::size_t top, bool has_header);

  std::string name_;
  char separator_;
  CsvRows cells_;
  std::vector<std::size_t> rows_;     ///< in `cells_`
  std::vector<std::size_t> columns_;  ///< likewise
  std::vector<std::string> names_;
  std::unordered_map<std::string, std::vector<std::size_t>> columns_by_key_;
};

/// A name `case_folded`, and without spaces, hyphens, underscores or dots: "Image ID" is "imageid".
std::string name_key(std::string_view name);

}  // namespace lockstep::io
