#include "lockstep/table.hpp"

#include <fmt/format.h>

#include <cmath>
#include <unordered_set>

#include "core/call_site.hpp"
#include "core/fail.hpp"
#include "data/sources/image_sets.hpp"
#include "data/sources/names.hpp"
#include "data/sources/table_numbers.hpp"
#include "io/numbers.hpp"
#include "io/text.hpp"

namespace lockstep::data {
namespace {

struct Columns {
  Sheet::Column label;
  Sheet::Column id;
  std::vector<std::size_t> kept;
  std::vector<std::size_t> features;
  /// What is taken off each feature.
  std::vector<double> offsets{};
};

/// "Customer ID", "order_id" or "PassengerId", but not "paid" or "GRID".
bool ends_in_id(const std::string& name) {
  if (name.size() < 3 || !io::lower_case(name).ends_with("id")) return false;
  const char before = name[name.size() - 3];
  const bool is_camel = before >= 'a' && before <= 'z' && name[name.size() - 2] == 'I';
  return is_camel || std::string_view(" _-.").find(before) != std::string_view::npos;
}

/// A column with such a name and no value twice. As a feature, it would give away a sorted label.
Sheet::Column claim_key(Sheet& sheet) {
  const io::CsvFile& file = sheet.file();
  for (const std::size_t column : sheet.unclaimed()) {
    if (!ends_in_id(file.columns()[column])) continue;
    std::unordered_set<std::string_view> values;
    for (std::int64_t row = 0; row < file.rows(); ++row) values.insert(file.cell(row, column));
    if (std::ssize(values) == file.rows()) return sheet.claim(column);
  }
  return {};
}

/// Names all such columns at once, as skipping rows would not help.
void refuse_text(const io::CsvFile& file, const std::vector<std::size_t>& features) {
  std::vector<std::string> texts;
  std::vector<std::string> others;
  for (const std::size_t column : features) {
    bool has_number = false;
    bool has_word = false;
    for (std::int64_t row = 0; row < file.rows() && !has_number; ++row) {
      const std::string_view cell = file.cell(row, column);
      has_number = io::is_number(cell) || as_truth(cell);
      has_word = has_word || !cell.empty();
    }
    (has_word && !has_number && file.rows() > 1 ? texts : others).push_back(file.columns()[column]);
  }
  if (texts.empty()) return;
  const OptionName only_others("columns", fmt::format("'{}'", fmt::join(others, ",")));
  const OptionName without_them("ignore", fmt::format("'{}'", fmt::join(texts, ",")));
  fail(ErrorKind::bad_data, "{} has text, and no number, under {}.", Subject(file.name()),
       quoted_list(texts),
       others.empty()
           ? Hint("Give each category a column of 0 and 1.")
           : Hint("Give each category a column of 0 and 1, or learn from the others alone: {}.",
                  others.size() <= 12 ? only_others : without_them));
}

std::string with_offset(const std::string& name, double offset) {
  if (offset == 0) return name;
  return fmt::format("{} {} {:.0f}", name, offset > 0 ? '-' : '+', std::abs(offset));
}

/// The reverse, for a name that is no column as it stands.
std::pair<std::string, double> without_offset(const io::CsvFile& file, const std::string& name) {
  const std::size_t space = name.rfind(' ');
  if (space == std::string::npos || space < 2 || file.has_column(name)) return {name, 0};
  const std::string_view sign = std::string_view(name).substr(space - 2, 2);
  const std::optional<double> offset = io::parse_number(name.substr(space + 1), '.');
  if (!offset || (sign != " -" && sign != " +")) return {name, 0};
  return {name.substr(0, space - 2), sign == " -" ? *offset : -*offset};
}

/// Gives an offset to each feature whose values are far from 0 and close together, if rounding has
/// changed any, and reads it again.
void center(const Sheet& sheet, const NumberReader& numbers, Columns& columns, Array& table) {
  // `f32` then has under 12 bits for the differences.
  constexpr float farthest = 4096;
  const std::size_t width = columns.features.size();
  const std::span<float> values = table.mutable_values();
  std::vector<float> lows(values.begin(), values.begin() + static_cast<std::ptrdiff_t>(width));
  std::vector<float> highs = lows;
  for (std::size_t row = 0; row < sheet.rows().size(); ++row) {
    for (std::size_t i = 0; i < width; ++i) {
      lows[i] = std::min(lows[i], values[row * width + i]);
      highs[i] = std::max(highs[i], values[row * width + i]);
    }
  }
  for (std::size_t i = 0; i < width; ++i) {
    if (columns.offsets[i] != 0 || std::abs(lows[i]) <= farthest * (highs[i] - lows[i])) continue;
    std::vector<double> exact;
    for (const std::int64_t row : sheet.rows()) {
      const std::size_t column = columns.features[i];
      exact.push_back(numbers.read(sheet.file().cell(row, column), row, column));
    }
    const auto [low, high] = std::ranges::minmax(exact);
    if (low == high ||
        std::ranges::all_of(exact, [](double x) { return static_cast<float>(x) == x; })) {
      continue;
    }
    columns.offsets[i] = std::trunc(low);
    for (std::size_t row = 0; row < exact.size(); ++row) {
      values[row * width + i] = static_cast<float>(exact[row] - columns.offsets[i]);
    }
  }
}

void warn_of_counting(const TableSet& set, const Columns& columns, const Array& table,
                      Remarks& remarks) {
  const std::int64_t rows = table.shape()[0];
  const std::int64_t width = table.shape()[1];
  const std::span<const float> values = table.values();
  for (std::int64_t i = 0; rows >= 10 && i < width; ++i) {
    std::int64_t row = 1;
    while (row < rows && values[row * width + i] == values[i] + static_cast<float>(row)) ++row;
    if (row < rows || columns.offsets[i] != 0 || (values[i] != 0 && values[i] != 1)) continue;
    remarks.warn(
        "\"{}\" counts the rows, which gives away a sorted label. To leave it out, pass {}.",
        set.columns[i], OptionName("ignore", set.columns[i]));
  }
}

Columns choose_columns(Sheet& sheet, const TableOptions& options, Remarks& remarks,
                       bool keeps_row_numbers) {
  Columns columns{options.labelled ? sheet.claim_named(options.label) : std::nullopt,
                  sheet.claim_named(options.id),
                  {},
                  {}};
  for (const std::string& name : options.keep) {
    if (is_one_of(name, {"features", "id", "label"})) {
      fail("cannot keep the column \"{}\": the set has a feature of that name itself.", name);
    }
    columns.kept.push_back(sheet.claim(sheet.file().column(name)));
  }
  for (const std::string& wanted : options.columns) {
    const auto [name, offset] = without_offset(sheet.file(), wanted);
    columns.features.push_back(sheet.claim(sheet.file().column(name)));
    columns.offsets.push_back(offset);
  }
  sheet.claim_ignored(options.ignore, options.labelled && options.classes.empty());
  if (!options.labelled) {
    // A label that is not wanted is no feature either.
    for (const std::size_t column : sheet.unclaimed()) {
      const std::string key = io::name_key(sheet.file().columns()[column]);
      if (!options.label.empty() && key == io::name_key(options.label)) sheet.claim(column);
    }
  }
  if (!columns.id) columns.id = sheet.claim_id();
  if (!columns.id) columns.id = claim_key(sheet);
  for (const std::size_t column : options.columns.empty() && !keeps_row_numbers
                                      ? sheet.claim_row_numbers()
                                      : std::vector<std::size_t>()) {
    const std::string& name = sheet.file().columns()[column];
    remarks.note("Leaving out column {}{} of {}, which holds row numbers", column + 1,
                 name.empty() ? "" : " (\"" + name + "\")", sheet.file().name());
  }
  if (options.labelled && !columns.label) columns.label = sheet.claim_label(true);
  if (!options.labelled && options.label.empty()) sheet.claim_label(false);
  if (options.columns.empty()) columns.features = sheet.unclaimed();
  columns.offsets.resize(columns.features.size());
  if (columns.features.empty()) {
    fail(ErrorKind::bad_data, "{} has no columns of numbers besides its label and id.",
         Subject(sheet.file().name()),
         Hint("Its columns are {}.", quoted_list(sheet.file().columns())));
  }
  return columns;
}

}  // namespace

TableSet read_table(SheetFile file, const TableOptions& options, Remarks& remarks,
                    bool keeps_row_numbers) {
  if (options.decimal_mark != 0 && options.decimal_mark != '.' && options.decimal_mark != ',') {
    fail("a decimal mark is '.' or ',', but got '{}'.", options.decimal_mark);
  }
  Sheet sheet(std::move(file), options.skip_bad_records);
  Columns columns = choose_columns(sheet, options, remarks, keeps_row_numbers);
  refuse_text(sheet.file(), columns.features);
  const bool has_targets = columns.label && options.regression;
  std::vector<std::size_t> numeric = columns.features;
  if (has_targets) numeric.push_back(*columns.label);

  const NumberReader numbers(sheet, numeric, options.decimal_mark);
  const std::int64_t width = std::ssize(columns.features);
  Array values(f32, {sheet.file().rows(), width});
  std::vector<float> targets;
  std::vector<std::string_view> cells;
  float* next = values.mutable_values().data();
  sheet.check_rows([&](std::int64_t row) {
    sheet.file().cells(row, cells);
    const auto read = [&](std::size_t column) { return numbers.read(cells[column], row, column); };
    for (std::int64_t i = 0; i < width; ++i) {
      next[i] = static_cast<float>(read(columns.features[i]) - columns.offsets[i]);
    }
    if (columns.label) (void)sheet.filled_cell(row, *columns.label);
    if (has_targets) targets.push_back(static_cast<float>(read(*columns.label)));
    next += width;
  });

  const std::int64_t count = std::ssize(sheet.rows());
  if (options.center) center(sheet, numbers, columns, values);
  values = values.rows(0, count);
  Arrays features = {{"features", values}, {"id", sheet.texts(columns.id)}};
  Labels labels;
  if (columns.label && !has_targets) labels = sheet.labels(*columns.label, options.classes);
  if (columns.label) features.set("label", has_targets ? Array({count}, targets) : labels.numbers);
  for (std::size_t i = 0; i < columns.kept.size(); ++i) {
    features.set(options.keep[i], sheet.texts(columns.kept[i]));
  }
  const std::vector<std::string>& names = sheet.file().columns();
  TableSet set{from_source(in_memory(std::move(features), sheet.describer()), sheet.log()),
               std::move(labels.classes),
               columns.label ? names[*columns.label] : "label",
               {}};
  for (std::int64_t i = 0; i < width; ++i) {
    set.columns.push_back(with_offset(names[columns.features[i]], columns.offsets[i]));
  }
  if (options.columns.empty() && options.labelled) warn_of_counting(set, columns, values, remarks);
  return set;
}

TableSet table(const std::string& path, const TableOptions& options, Location where) {
  const CallSite site(where);
  Remarks remarks;
  TableSet set = read_table(read_sheet(path), options, remarks);
  remarks.log();
  return set;
}

}  // namespace lockstep::data
