#include "lockstep/table.hpp"

#include <fmt/format.h>

#include <cmath>
#include <limits>
#include <unordered_set>

#include "core/call_site.hpp"
#include "core/fail.hpp"
#include "data/sources/names.hpp"
#include "data/sources/sheet.hpp"
#include "io/numbers.hpp"
#include "io/text.hpp"

namespace lockstep::data {
namespace {

std::optional<bool> as_truth(std::string_view cell) {
  const std::string word = io::lower_case(cell);
  if (is_one_of(word, {"true", "yes"})) return true;
  if (is_one_of(word, {"false", "no"})) return false;
  return {};
}

/// Reads the numbers of some columns, each with the decimal mark that the file shows for it.
class NumberReader {
 public:
  NumberReader(const Sheet& sheet, const std::vector<std::size_t>& columns, char given_mark)
      : sheet_(sheet), marks_(sheet.file().columns().size(), given_mark) {
    if (given_mark == 0) find_marks(columns);
  }

  [[nodiscard]] float read(std::int64_t row, std::size_t column) const {
    const std::string_view cell = sheet_.filled_cell(row, column);
    if (const std::optional<double> value = io::parse_number(cell, marks_[column])) {
      if (std::abs(*value) <= std::numeric_limits<float>::max()) return static_cast<float>(*value);
      fail(ErrorKind::bad_data, "{}: {} is too large for an f32.", line(row), quoted(row, column),
           Hint("Scale the column down."));
    }
    if (const std::optional<bool> truth = as_truth(cell)) return *truth ? 1 : 0;
    if (io::is_number(cell)) {
      fail(ErrorKind::bad_data, "{}: {} does not have the decimal mark '{}' of the others.",
           line(row), quoted(row, column), marks_[column], Hint("Write all numbers one way."));
    }
    fail(ErrorKind::bad_data, "{}: {} is not a number.", line(row), quoted(row, column),
         Hint("Mend it, remove the line or the column, or pass {}.",
              OptionName("skip_bad_records")));
  }

 private:
  [[nodiscard]] Subject line(std::int64_t row) const {
    return Subject(sheet_.file().describe(row));
  }

  [[nodiscard]] std::string quoted(std::int64_t row, std::size_t column) const {
    const io::CsvFile& file = sheet_.file();
    return fmt::format("\"{}\" under \"{}\"", io::excerpt(file.cell(row, column)),
                       file.columns()[column]);
  }

  /// The first cell of a column that only one mark can read decides for it. A column with none,
  /// such as one of 1,234 and 5,678, goes with the other columns.
  void find_marks(const std::vector<std::size_t>& columns) {
    const io::CsvFile& file = sheet_.file();
    std::string shown;
    std::vector<std::pair<std::int64_t, std::size_t>> doubts;
    for (const std::size_t column : columns) {
      std::optional<std::int64_t> doubt;
      for (std::int64_t row = 0; row < file.rows() && marks_[column] == 0; ++row) {
        const std::string_view cell = file.cell(row, column);
        if (cell.find_first_of(".,") == std::string_view::npos) continue;
        const bool by_point = io::parse_number(cell, '.').has_value();
        const bool by_comma = io::parse_number(cell, ',').has_value();
        // Points group thousands only where commas are decimal, and there files use semicolons.
        const bool is_plain = file.separator() == ',' && cell.find('.') != std::string_view::npos;
        if (by_point != by_comma || (by_point && is_plain)) marks_[column] = by_point ? '.' : ',';
        if (by_point && by_comma && !doubt) doubt = row;
      }
      if (marks_[column] == 0 && doubt) doubts.emplace_back(*doubt, column);
      if (marks_[column] != 0 && shown.find(marks_[column]) == std::string::npos) {
        shown += marks_[column];
      }
    }
    if (!doubts.empty() && shown.size() != 1) {
      fail(ErrorKind::ambiguous,
           "{}: {} may have decimals or thousands, and no other number shows which.",
           line(doubts[0].first), quoted(doubts[0].first, doubts[0].second),
           OptionName("decimal_mark"),
           Hint("Save the numbers without grouping and with a decimal point, in a comma-separated "
                "file; or, in a program, give the table its decimal_mark."));
    }
    std::ranges::replace(marks_, '\0', shown.empty() ? '.' : shown[0]);
  }

  const Sheet& sheet_;
  std::vector<char> marks_;
};

struct Columns {
  Sheet::Column label;
  Sheet::Column id;
  std::vector<std::size_t> kept;
  std::vector<std::size_t> features;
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
  fail(ErrorKind::bad_data, "{} has text, and no number, under {}.", Subject(file.name()),
       quoted_list(texts),
       others.empty()
           ? Hint("Give each category a column of 0 and 1.")
           : Hint("Give each category a column of 0 and 1, or learn from the others alone: {}.",
                  only_others));
}

Columns choose_columns(Sheet& sheet, const TableOptions& options) {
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
  for (const std::string& name : options.columns) {
    columns.features.push_back(sheet.claim(sheet.file().column(name)));
  }
  if (!options.labelled) {
    // A label that is not wanted is no feature either.
    for (const std::size_t column : sheet.unclaimed()) {
      const std::string key = io::name_key(sheet.file().columns()[column]);
      if (!options.label.empty() && key == io::name_key(options.label)) sheet.claim(column);
    }
  }
  if (!columns.id) columns.id = sheet.claim_id();
  if (!columns.id) columns.id = claim_key(sheet);
  if (options.labelled && !columns.label) columns.label = sheet.claim_label(true);
  if (!options.labelled && options.label.empty()) sheet.claim_label(false);
  if (options.columns.empty()) columns.features = sheet.unclaimed();
  if (columns.features.empty()) {
    fail(ErrorKind::bad_data, "{} has no columns of numbers besides its label and id.",
         Subject(sheet.file().name()),
         Hint("Its columns are {}.", quoted_list(sheet.file().columns())));
  }
  return columns;
}

}  // namespace

TableSet table(const std::string& path, const TableOptions& options, Location where) {
  const CallSite site(where);
  if (options.decimal_mark != 0 && options.decimal_mark != '.' && options.decimal_mark != ',') {
    fail("a decimal mark is '.' or ',', but got '{}'.", options.decimal_mark);
  }
  Sheet sheet(path, options.skip_bad_records);
  const Columns columns = choose_columns(sheet, options);
  refuse_text(sheet.file(), columns.features);
  const bool has_targets = columns.label && options.regression;
  std::vector<std::size_t> numeric = columns.features;
  if (has_targets) numeric.push_back(*columns.label);

  const NumberReader numbers(sheet, numeric, options.decimal_mark);
  std::vector<float> values;
  std::vector<float> targets;
  std::vector<float> line(numeric.size());
  sheet.check_rows([&](std::int64_t row) {
    for (std::size_t i = 0; i < numeric.size(); ++i) line[i] = numbers.read(row, numeric[i]);
    if (columns.label) (void)sheet.filled_cell(row, *columns.label);
    values.insert(values.end(), line.begin(), line.begin() + std::ssize(columns.features));
    if (has_targets) targets.push_back(line.back());
  });

  const std::int64_t count = std::ssize(sheet.rows());
  Arrays features = {{"features", Array({count, std::ssize(columns.features)}, values)},
                     {"id", sheet.texts(columns.id)}};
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
  for (const std::size_t column : columns.features) set.columns.push_back(names[column]);
  return set;
}

}  // namespace lockstep::data
