#include "data/sources/targets.hpp"

#include <cmath>
#include <utility>

#include "core/fail.hpp"
#include "data/sources/names.hpp"
#include "io/numbers.hpp"
#include "io/text.hpp"

namespace lockstep::data {
namespace {

using Names = std::vector<std::string>;
using Columns = std::vector<std::size_t>;

/// A tag may hold spaces, so those separate only where nothing else does.
std::string separator_of(const Names& cells) {
  for (const char* separator : {"|", ";", ","}) {
    const auto has_it = [&](const std::string& cell) { return cell.find(separator) != cell.npos; };
    if (std::ranges::any_of(cells, has_it)) return separator;
  }
  return " ";
}

Array multi_hot(const std::vector<Names>& rows, const TextOfExample& describe, Names& units) {
  std::vector<std::pair<std::int64_t, const std::string*>> uses;
  for (std::int64_t row = 0; row < std::ssize(rows); ++row) {
    for (const std::string& tag : rows[row]) uses.emplace_back(row, &tag);
  }
  const Labels labels = number_labels(
      std::ssize(uses), [&](std::int64_t i) { return *uses[i].second; },
      [&](std::int64_t i) { return describe(uses[i].first); }, units);
  units = labels.classes;
  if (units.empty()) {
    fail(ErrorKind::bad_data, "no example has a tag, from {} on.", Subject(describe(0)),
         Hint("Name the tags' column with {}.", OptionName("label", "NAME")));
  }
  Array flags(f32, {std::ssize(rows), std::ssize(units)});
  const std::span<float> cells = flags.mutable_values();
  for (std::size_t i = 0; i < uses.size(); ++i) {
    cells[uses[i].first * units.size() + labels.numbers.values<std::int32_t>()[i]] = 1;
  }
  return flags;
}

bool is_list(std::string_view cell) {
  return (cell.starts_with('[') && cell.ends_with(']')) ||
         (cell.starts_with('(') && cell.ends_with(')'));
}

/// Where all cells are lists of 0 and 1 of one length, their places are the tags.
void number_flags(const Names& cells, std::vector<Names>& rows, Names& units) {
  const std::size_t width = units.empty() ? rows[0].size() : units.size();
  const auto is_flags = [&](const Names& row) {
    return row.size() == width && std::ranges::all_of(row, [](const std::string& each) {
             return is_one_of(each, {"0", "1", "0.0", "1.0", "0.", "1."});
           });
  };
  if (width < 2 || !std::ranges::all_of(cells, is_list) || !std::ranges::all_of(rows, is_flags))
    return;
  while (units.size() < width) units.push_back(std::to_string(units.size()));
  for (Names& row : rows) {
    const Names flags = std::exchange(row, {});
    for (std::size_t i = 0; i < width; ++i) {
      if (flags[i][0] == '1') row.push_back(units[i]);
    }
  }
}

Array tags_of(const Names& cells, const TextOfExample& describe, Schema& schema) {
  if (schema.tag_separator.empty()) schema.tag_separator = separator_of(cells);
  std::vector<Names> rows;
  rows.reserve(cells.size());
  for (const std::string& cell : cells) rows.push_back(tags_in(cell, schema.tag_separator));
  number_flags(cells, rows, schema.units);
  return multi_hot(rows, describe, schema.units);
}

bool is_flag(double value) { return value == 0 || value == 1; }

/// Nothing if a value is text that is no number.
std::optional<std::vector<double>> numbers_in(const std::vector<Array>& values) {
  std::vector<double> numbers;
  for (const Array& value : values) {
    for (std::int64_t i = 0; i < value.elements(); ++i) {
      const std::optional<double> number =
          value.dtype() == bytes ? io::parse_number(value.values<std::string>()[i], '.')
                                 : value.at(i);
      if (!number) return std::nullopt;
      numbers.push_back(*number);
    }
  }
  return numbers;
}

/// A list's elements are numbered, and for tags that is their whole name.
Names units_of(const std::vector<Array>& values, const Schema& schema) {
  Names units;
  for (std::size_t k = 0; k < values.size(); ++k) {
    const bool is_bare = schema.task == Task::multi_label && values.size() == 1;
    for (std::int64_t i = 0; i < values[k].elements(); ++i) {
      units.push_back(values[k].elements() == 1 ? schema.targets[k]
                      : is_bare                 ? std::to_string(i)
                                                : fmt::format("{}_{}", schema.targets[k], i));
    }
  }
  return units;
}

/// From a string of tags, or a list of their names or numbers.
Array listed_tags(const std::vector<std::vector<Array>>& records, const TextOfExample& describe,
                  Schema& schema) {
  Names cells;
  std::vector<Names> rows;
  for (const std::vector<Array>& values : records) {
    const Array& value = values[0];
    Names& tags = rows.emplace_back();
    for (std::int64_t i = 0; i < value.elements(); ++i) {
      tags.push_back(value.dtype() == bytes ? value.values<std::string>()[i]
                                            : fmt::format("{}", value.at(i)));
    }
    if (value.dtype() == bytes && tags.size() == 1) cells.push_back(tags[0]);
  }
  return cells.size() == rows.size() ? tags_of(cells, describe, schema)
                                     : multi_hot(rows, describe, schema.units);
}

}  // namespace

Names tags_in(std::string_view cell, const std::string& separator) {
  if (is_one_of(cell, {"NA", "N/A", "NaN", "nan"})) return {};
  const bool is_listed = is_list(cell);
  if (is_listed) cell = cell.substr(1, cell.size() - 2);
  // NumPy prints a list without commas.
  const std::string between = !is_listed                                 ? separator
                              : cell.find(',') != std::string_view::npos ? ","
                                                                         : " ";
  Names tags;
  for (cell = io::trim(cell); !cell.empty(); cell = io::trim(cell)) {
    const bool is_quoted = is_listed && (cell[0] == '\'' || cell[0] == '"');
    const std::size_t end =
        std::min(is_quoted ? cell.find(cell[0], 1) : cell.find_first_of(between), cell.size());
    const std::string_view tag =
        is_quoted ? cell.substr(1, end - 1) : io::trim(cell.substr(0, end));
    if (!tag.empty()) tags.emplace_back(tag);
    cell.remove_prefix(std::min(end + 1, cell.size()));
  }
  return tags;
}

Columns claim_targets(Sheet& sheet, const Schema& schema) {
  Columns columns;
  for (const std::string& name : schema.targets)
    columns.push_back(sheet.claim(sheet.file().column(name)));
  return columns;
}

Columns find_targets(Sheet& sheet, Task task) {
  const io::CsvFile& file = sheet.file();
  (void)sheet.claim_row_numbers();
  Columns named;
  Columns numbers;
  Columns texts;
  for (const std::size_t column : sheet.unclaimed()) {
    const std::string key = io::name_key(file.columns()[column]);
    if (is_one_of(key, {"label", "labels", "target", "targets", "tags"})) named.push_back(column);
    if (has_word(file.columns()[column], {"id", "uid"})) continue;
    (sheet.holds_text(column) ? texts : numbers).push_back(column);
  }
  const Columns flags = task == Task::multi_label ? sheet.flag_columns() : Columns();
  const bool are_flags = named.empty() && flags.size() > 1 && texts.empty();
  Columns found = are_flags                               ? flags
                  : !named.empty()                        ? named
                  : task == Task::regress                 ? numbers
                  : texts.size() == 1 && flags.size() < 2 ? texts
                                                          : sheet.unclaimed();
  if (found.size() == 1 || are_flags) {
    for (const std::size_t column : found) sheet.claim(column);
    return found;
  }
  Names names;
  for (const std::size_t column : found) names.push_back(file.columns()[column]);
  fail(found.empty() ? ErrorKind::missing_feature : ErrorKind::ambiguous,
       "{} has no one column of {} to learn: it could be {}.", Subject(file.name()),
       task == Task::regress ? "numbers" : "tags", quoted_list(names),
       Hint("Name one or several with {}.", OptionName("label", "A,B")));
}

SheetTargets::SheetTargets(Sheet& sheet, Columns columns, Schema& schema, Remarks& remarks)
    : sheet_(sheet), columns_(std::move(columns)), schema_(schema) {
  const io::CsvFile& file = sheet.file();
  Names names;
  for (const std::size_t column : columns_) names.push_back(file.columns()[column]);
  const bool is_first = schema.units.empty();
  if (is_first) schema.targets = names;
  const bool lists_tags =
      schema.task == Task::multi_label && names.size() == 1 &&
      (is_first ? !sheet.holds_flags(columns_[0]) : schema.units != schema.targets);
  if (lists_tags) return;
  if (is_first) schema.units = names;
  if (names.size() != schema.units.size()) {
    fail(ErrorKind::usage, "the model learnt {}, and not {}.", quoted_list(schema.units),
         quoted_list(names),
         Hint("Give {} a column for each, or leave it out.", OptionName("label")));
  }
  if (schema.task == Task::regress) {
    const std::size_t before = sheet.rows().size();
    sheet.leave_out([&](std::int64_t row) {
      return std::ranges::any_of(columns_,
                                 [&](std::size_t each) { return is_gap(file.cell(row, each)); });
    });
    if (sheet.rows().size() < before) {
      remarks.warn("Leaving out {} of the {} rows of {}, for a gap under {}.",
                   before - sheet.rows().size(), before, file.name(), quoted_list(names));
    }
  }
  numbers_.emplace(sheet, columns_, 0);
  sheet.check_rows([&](std::int64_t row) {
    for (const std::size_t column : columns_) {
      const double value = numbers_->read(file.cell(row, column), row, column);
      if (schema.task == Task::regress || is_flag(value)) continue;
      fail(ErrorKind::bad_data, "{} has {} under \"{}\", where a tag's column has 0 or 1.",
           Subject(file.describe(row)), value, file.columns()[column],
           Hint("Mend it, or for quantities use {}.", OptionName("task", "regress")));
    }
  });
}

Array SheetTargets::read() const {
  if (!numbers_) {
    const Array texts = sheet_.texts(columns_[0]);
    const std::span cells = texts.values<std::string>();
    return tags_of({cells.begin(), cells.end()}, sheet_.describer(), schema_);
  }
  std::vector<float> values;
  for (const std::int64_t row : sheet_.rows()) {
    for (const std::size_t column : columns_) {
      values.push_back(
          static_cast<float>(numbers_->read(sheet_.file().cell(row, column), row, column)));
    }
  }
  return {{std::ssize(sheet_.rows()), std::ssize(columns_)}, values};
}

Array record_targets(const std::vector<std::vector<Array>>& records, const TextOfExample& describe,
                     Schema& schema) {
  const Names units = schema.units.empty() ? units_of(records[0], schema) : schema.units;
  const bool are_tags = schema.task == Task::multi_label;
  std::vector<float> values;
  for (std::int64_t i = 0; i < std::ssize(records); ++i) {
    const auto numbers = numbers_in(records[i]);
    const auto fits = [&](double x) { return are_tags ? is_flag(x) : std::isfinite(x); };
    if (numbers && numbers->size() == units.size() && std::ranges::all_of(*numbers, fits)) {
      values.insert(values.end(), numbers->begin(), numbers->end());
    } else if (are_tags && schema.targets.size() == 1) {
      return listed_tags(records, describe, schema);
    } else {
      fail(ErrorKind::bad_data, "{} does not have {} {} in {}.", Subject(describe(i)), units.size(),
           are_tags ? "values of 0 or 1" : "finite numbers", quoted_list(schema.targets),
           Hint("Mend it, or choose other features with {}.", OptionName("label", "A,B")));
    }
  }
  schema.units = units;
  return {{std::ssize(records), std::ssize(units)}, values};
}

}  // namespace lockstep::data
