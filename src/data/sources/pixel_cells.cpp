#include "data/sources/pixel_cells.hpp"

#include <cmath>

#include "core/fail.hpp"
#include "io/numbers.hpp"

namespace lockstep::data {
namespace {

std::vector<std::string_view> listed_in(std::string_view cell) {
  constexpr std::string_view between = " ,\n[]";
  std::vector<std::string_view> words;
  for (std::size_t end = 0; (end = cell.find_first_not_of(between)) != std::string_view::npos;) {
    cell.remove_prefix(end);
    cell.remove_prefix(words.emplace_back(cell.substr(0, cell.find_first_of(between))).size());
  }
  return words;
}

}  // namespace

std::optional<PixelCells> PixelCells::find(const Sheet& sheet, std::int64_t count) {
  const io::CsvFile& file = sheet.file();
  for (std::size_t column = 0; count > 1 && column < file.columns().size(); ++column) {
    const std::vector<std::string_view> words = listed_in(file.cell(0, column));
    if (std::ssize(words) == count && std::ranges::all_of(words, io::is_number))
      return PixelCells(sheet, column, count);
  }
  return std::nullopt;
}

void PixelCells::read(std::int64_t row) {
  const std::vector<std::string_view> words = listed_in(sheet_.file().cell(row, column_));
  const std::int64_t count = values_.shape()[1];
  const std::span<float> pixels = values_.mutable_values().subspan(rows_ * count, count);
  for (std::int64_t i = 0; i < count; ++i) {
    pixels[i] = std::ssize(words) == count
                    ? static_cast<float>(io::parse_number(words[i], '.').value_or(NAN))
                    : NAN;
    if (std::isfinite(pixels[i])) continue;
    fail(ErrorKind::bad_data, "{} does not have {} numbers under \"{}\".",
         Subject(sheet_.file().describe(row)), count, name(),
         Hint("Mend it, remove the line, or pass {}.", OptionName("skip_bad_records")));
  }
  ++rows_;
}

}  // namespace lockstep::data
