#pragma once

#include <optional>

#include "data/orders.hpp"
#include "data/sources/labels.hpp"
#include "data/sources/sheet_file.hpp"

namespace lockstep::data {

/// A CSV file with an example in each row: what a table of numbers and a list of images share.
class Sheet {
 public:
  using Column = std::optional<std::size_t>;

  Sheet(SheetFile file, bool skip_bad_records);

  [[nodiscard]] const io::CsvFile& file() const { return *file_; }
  [[nodiscard]] const std::shared_ptr<SkipLog>& log() const { return log_; }
  /// The rows of the file that are examples: all, but for those that `check_rows` has skipped.
  [[nodiscard]] const Positions& rows() const { return rows_; }

  // Each of these gives a column a role, and later calls choose among those that are left.

  std::size_t claim(std::size_t column);
  /// The column of a name, or nothing for an empty one.
  Column claim_named(const std::string& name);
  /// If they `must_exist`, a name that no column has is an error.
  void claim_ignored(const std::vector<std::string>& names, bool must_exist);
  /// Those that pandas or R have added to number the rows.
  std::vector<std::size_t> claim_row_numbers();
  /// One that is called "id" or the like, or a first one with no name.
  Column claim_id();
  /// One that is called "label" or the like, or else the only one of text, or else the only one. If
  /// it is `required`, finding none is an error that lists the candidates.
  Column claim_label(bool required);
  [[nodiscard]] std::vector<std::size_t> unclaimed() const;

  /// Whether most of a column's first cells are words, so that one slip does not decide it.
  [[nodiscard]] bool holds_text(std::size_t column) const;
  [[nodiscard]] bool holds_flags(std::size_t column) const;
  /// The unclaimed ones that hold 0 and 1 alone.
  [[nodiscard]] std::vector<std::size_t> flag_columns() const;
  /// Those of some columns that have a 1 in a row.
  [[nodiscard]] std::vector<std::size_t> raised(std::int64_t row,
                                                const std::vector<std::size_t>& columns) const;

  /// Calls `check` for each row of the right width. One that fails is an error, or is skipped.
  void check_rows(const std::function<void(std::int64_t row)>& check);
  /// Drops rows that are sound, but of no use. It is an error if none is left.
  void leave_out(const std::function<bool(std::int64_t row)>& is_useless);
  /// Fails if the cell is empty.
  [[nodiscard]] std::string_view filled_cell(std::int64_t row, std::size_t column) const;
  /// The same, where among numbers "NA" is a gap too. Among words it is a class like any other.
  [[nodiscard]] std::string_view label_cell(std::int64_t row, std::size_t column) const;

  // These have an entry for each of `rows()`.

  /// A column as strings; for none, the rows' numbers.
  [[nodiscard]] Array texts(Column column) const;
  [[nodiscard]] Labels labels(std::size_t column, const std::vector<std::string>& classes) const;
  /// For a label that is spread over `columns`, of which each row has a 1 in one.
  [[nodiscard]] Labels one_hot_labels(const std::vector<std::size_t>& columns,
                                      const std::vector<std::string>& classes) const;
  /// Outlasts the sheet.
  [[nodiscard]] TextOfExample describer() const;

 private:
  SheetFile file_;
  std::shared_ptr<SkipLog> log_;
  Positions rows_;
  std::vector<bool> claimed_;
};

}  // namespace lockstep::data
