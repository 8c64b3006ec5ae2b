#include "lockstep/table.hpp"

#include <fmt/format.h>

#include <unordered_set>

#include "core/call_site.hpp"
#include "core/fail.hpp"
#include "data/sources/features.hpp"
#include "data/sources/image_sets.hpp"
#include "data/sources/names.hpp"
#include "data/sources/pixel_cells.hpp"
#include "data/sources/targets.hpp"
#include "io/text.hpp"

namespace lockstep::data {
namespace {

struct Columns {
  Sheet::Column label;
  Sheet::Column id;
  std::vector<std::size_t> kept;
  std::vector<Feature> features;
  /// In the place of `label`, for quantities or tags.
  std::vector<std::size_t> targets{};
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

void warn_of_counting(const TableSet& set, const Array& table, const io::CsvFile& file,
                      Remarks& remarks) {
  const std::int64_t rows = table.shape()[0];
  const std::int64_t width = table.shape()[1];
  const std::span<const float> values = table.values();
  for (std::int64_t i = 0; rows >= 10 && i < width; ++i) {
    std::int64_t row = 1;
    while (row < rows && values[row * width + i] == values[i] + static_cast<float>(row)) ++row;
    if (row < rows || !file.has_column(set.columns[i]) || (values[i] != 0 && values[i] != 1))
      continue;
    remarks.warn(
        "\"{}\" counts the rows, which gives away a sorted label. To leave it out, pass {}.",
        set.columns[i], OptionName("ignore", set.columns[i]));
  }
}

Columns choose_columns(Sheet& sheet, const TableOptions& options, const Schema& schema,
                       Remarks& remarks, bool keeps_row_numbers) {
  const bool has_classes = options.labelled && schema.task == Task::classify;
  Columns columns{has_classes ? sheet.claim_named(options.label) : std::nullopt,
                  sheet.claim_named(options.id),
                  {},
                  {}};
  if (options.labelled) columns.targets = claim_targets(sheet, schema);
  for (const std::string& name : options.keep) {
    if (is_one_of(name, {"features", "id", "label"})) {
      fail("cannot keep the column \"{}\": the set has a feature of that name itself.", name);
    }
    columns.kept.push_back(sheet.claim(sheet.file().column(name)));
  }
  for (const std::string& wanted : options.columns) {
    const std::size_t column =
        columns.features.emplace_back(Feature::named(sheet.file(), wanted)).column;
    sheet.claim(column);
  }
  sheet.claim_ignored(options.ignore,
                      options.labelled && options.classes.empty() && schema.units.empty());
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
  if (has_classes && !columns.label) columns.label = sheet.claim_label(true);
  if (options.labelled && !has_classes && columns.targets.empty())
    columns.targets = find_targets(sheet, schema.task);
  if (!options.labelled && options.label.empty()) sheet.claim_label(false);
  for (const std::size_t column :
       options.columns.empty() ? sheet.unclaimed() : std::vector<std::size_t>()) {
    columns.features.push_back({column});
  }
  if (columns.features.empty()) {
    fail(ErrorKind::bad_data, "{} has no columns of numbers besides its label and id.",
         Subject(sheet.file().name()),
         Hint("Its columns are {}.", quoted_list(sheet.file().columns())));
  }
  return columns;
}

}  // namespace

TableSet read_table(SheetFile file, TableOptions options, Schema& schema, Remarks& remarks,
                    bool keeps_row_numbers) {
  if (options.decimal_mark != 0 && options.decimal_mark != '.' && options.decimal_mark != ',') {
    fail("a decimal mark is '.' or ',', but got '{}'.", options.decimal_mark);
  }
  Sheet sheet(std::move(file), options.skip_bad_records);
  std::optional<PixelCells> pixels = PixelCells::find(sheet, schema.pixels);
  if (pixels) options.columns = {pixels->name()};
  const Columns columns = choose_columns(sheet, options, schema, remarks, keeps_row_numbers);
  schema.numbers_its_rows = !columns.id;
  std::optional<SheetTargets> targets;
  if (!columns.targets.empty()) targets.emplace(sheet, columns.targets, schema, remarks);
  const bool has_quantity = columns.label && options.regression;
  FeatureReader reader(sheet, pixels ? std::vector<Feature>() : columns.features, options, remarks,
                       has_quantity ? std::vector{*columns.label} : std::vector<std::size_t>());
  std::vector<float> quantities;
  sheet.check_rows([&](std::int64_t row) {
    const std::string_view label = columns.label ? sheet.label_cell(row, *columns.label) : "";
    const double quantity = has_quantity ? reader.numbers().read(label, row, *columns.label) : 0;
    pixels ? pixels->read(row) : reader.read(row);
    if (has_quantity) quantities.push_back(static_cast<float>(quantity));
  });
  const Array values = pixels ? pixels->finish() : reader.finish();

  Arrays features = {{"features", values}, {"id", sheet.texts(columns.id)}};
  Labels labels;
  if (columns.label && !has_quantity) labels = sheet.labels(*columns.label, options.classes);
  if (columns.label)
    features.set("label",
                 has_quantity ? Array({std::ssize(quantities)}, quantities) : labels.numbers);
  if (targets) features.set("label", targets->read());
  for (std::size_t i = 0; i < columns.kept.size(); ++i) {
    features.set(options.keep[i], sheet.texts(columns.kept[i]));
  }
  const std::vector<std::string>& names = sheet.file().columns();
  TableSet set{from_source(in_memory(std::move(features), sheet.describer()), sheet.log()),
               std::move(labels.classes), columns.label ? names[*columns.label] : "label",
               pixels ? options.columns : reader.names()};
  if (options.columns.empty() && options.labelled)
    warn_of_counting(set, values, sheet.file(), remarks);
  return set;
}

TableSet table(const std::string& path, const TableOptions& options, Location where) {
  const CallSite site(where);
  Remarks remarks;
  Schema schema;
  TableSet set = read_table(read_sheet(path), options, schema, remarks);
  remarks.log();
  return set;
}

}  // namespace lockstep::data
