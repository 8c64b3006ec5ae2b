#pragma once

#include "data/sources/sheet.hpp"

namespace lockstep::data {

/// Gathers images whose pixels are all in one cell, as in "0 12 255 ...".
class PixelCells {
 public:
  /// Nothing unless the first row has a cell of `count` numbers.
  static std::optional<PixelCells> find(const Sheet& sheet, std::int64_t count);

  [[nodiscard]] const std::string& name() const { return sheet_.file().columns()[column_]; }
  /// These two are as in FeatureReader.
  void read(std::int64_t row);
  [[nodiscard]] Array finish() const { return values_.rows(0, rows_); }

 private:
  PixelCells(const Sheet& sheet, std::size_t column, std::int64_t count)
      : sheet_(sheet), column_(column), values_(f32, {std::ssize(sheet.rows()), count}) {}

  const Sheet& sheet_;
  std::size_t column_;
  Array values_;
  std::int64_t rows_ = 0;
};

}  // namespace lockstep::data
