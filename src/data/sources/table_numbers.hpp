#pragma once

#include "data/sources/sheet.hpp"

namespace lockstep::data {

/// For "true", "no" and the like.
std::optional<bool> as_truth(std::string_view cell);

/// Whether a cell is empty, or holds "NA" or the like.
bool is_gap(std::string_view cell);

/// Reads the numbers of some columns, each with the decimal mark that the file shows for it.
class NumberReader {
 public:
  NumberReader(const Sheet& sheet, const std::vector<std::size_t>& columns, char given_mark);

  /// `cell` is what stands at that row and column. The number is within the range of `f32`.
  [[nodiscard]] double read(std::string_view cell, std::int64_t row, std::size_t column) const;

 private:
  [[nodiscard]] std::string quoted(std::int64_t row, std::size_t column) const;
  void find_marks(const std::vector<std::size_t>& columns);

  const Sheet& sheet_;
  std::vector<char> marks_;
};

}  // namespace lockstep::data
