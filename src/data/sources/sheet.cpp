#include "data/sources/sheet.hpp"

#include <numeric>
#include <unordered_map>
#include <unordered_set>

#include "core/fail.hpp"
#include "data/skipping.hpp"
#include "data/sources/names.hpp"
#include "io/numbers.hpp"
#include "io/text.hpp"

namespace lockstep::data {
namespace {

/// A column of floats spells the class 2 as "2.0".
std::string label_in(std::string_view cell) {
  for (const std::string_view zeros : {".0", ",0", ".00", ",00"}) {
    if (cell.ends_with(zeros) && io::is_number(cell)) cell.remove_suffix(zeros.size());
  }
  return std::string(cell);
}

/// A column's values if all are whole numbers from 0 on, and else none.
std::vector<double> counting_numbers(const io::CsvFile& file, std::size_t column) {
  std::vector<double> values;
  for (std::int64_t row = 0; row < file.rows(); ++row) {
    const std::string cell = label_in(file.cell(row, column));
    if (cell.empty() || cell.find_first_not_of("0123456789") != std::string::npos) return {};
    values.push_back(io::parse_number(cell, '.').value_or(0));
  }
  return values;
}

bool holds_row_numbers(const io::CsvFile& file, std::size_t column) {
  const std::string& name = file.columns()[column];
  const std::string key = io::name_key(name);
  const bool is_unnamed = key.empty() || key.starts_with("unnamed:");
  const bool is_of_pandas = is_one_of(name, {"index", "level_0", "__index_level_0__"});
  if (!is_unnamed && !is_of_pandas &&
      !is_one_of(key, {"index", "idx", "row", "rownum", "rownumber", "#", "no", "nr", "sno", "slno",
                       "serialno"})) {
    return false;
  }
  const std::vector<double> values = counting_numbers(file, column);
  const std::size_t distinct = std::unordered_set(values.begin(), values.end()).size();
  // Tables that were joined count from 0 several times.
  if (values.empty() || distinct * (is_unnamed ? 10 : 1) < values.size()) return false;
  // "NO" may be nitric oxide.
  return is_unnamed || is_of_pandas || std::ranges::is_sorted(values) ||
         std::ranges::max(values) <= 1.5 * static_cast<double>(values.size());
}

std::optional<bool> as_flag(std::string_view cell) {
  const std::string word = io::lower_case(label_in(cell));
  if (is_one_of(word, {"1", "true"})) return true;
  if (is_one_of(word, {"0", "false"})) return false;
  return {};
}

}  // namespace

Sheet::Sheet(SheetFile file, bool skip_bad_records)
    : file_(std::move(file)),
      log_(skip_log_if(skip_bad_records)),
      rows_(file_->rows()),
      claimed_(file_->columns().size()) {
  if (rows_.empty())
    fail(ErrorKind::bad_data, "{} has a header, but no rows.", Subject(file_->name()),
         Hint("Save the file again."));
  std::iota(rows_.begin(), rows_.end(), 0);
}

std::size_t Sheet::claim(std::size_t column) {
  claimed_[column] = true;
  return column;
}

Sheet::Column Sheet::claim_named(const std::string& name) {
  return name.empty() ? Column() : claim(file_->column(name));
}

void Sheet::claim_ignored(const std::vector<std::string>& names, bool must_exist) {
  for (const std::string& name : names) {
    if (must_exist || file_->has_column(name)) claim(file_->column(name));
  }
}

std::vector<std::size_t> Sheet::claim_row_numbers() {
  std::vector<std::size_t> found;
  for (const std::size_t column : unclaimed()) {
    if (holds_row_numbers(*file_, column)) found.push_back(claim(column));
  }
  return found;
}

Sheet::Column Sheet::claim_id() {
  for (const std::size_t column : unclaimed()) {
    const std::string key = io::name_key(file_->columns()[column]);
    if (is_one_of(key, {"id", "imageid", "exampleid", "sampleid", "rowid"})) return claim(column);
  }
  const bool has_row_names = is_one_of(io::name_key(file_->columns()[0]), {"", "unnamed:0", "#"});
  return has_row_names && !claimed_[0] ? claim(0) : Column();
}

Sheet::Column Sheet::claim_label(bool required) {
  const std::vector<std::size_t> all = unclaimed();
  std::vector<std::size_t> conventional;
  std::vector<std::size_t> texts;
  for (const std::size_t column : all) {
    const std::string key = io::name_key(file_->columns()[column]);
    if (is_one_of(key, {"label", "labels", "class", "target"})) conventional.push_back(column);
    if (holds_text(column)) texts.push_back(column);
  }
  const auto& best = !conventional.empty() ? conventional : !texts.empty() ? texts : all;
  if (best.size() == 1 && (required || &best != &all)) return claim(best.front());
  if (!required) return {};
  if (best.empty()) {
    fail(ErrorKind::missing_feature, "{} has no column for the label: it has only {}.",
         Subject(file_->name()), quoted_list(file_->columns()), OptionName("label"),
         Hint("Use labelled data."));
  }
  std::vector<std::string> names;
  names.reserve(best.size());
  for (const std::size_t column : best) names.push_back(file_->columns()[column]);
  fail(ErrorKind::ambiguous, "{} has several columns that could be the label: {}.",
       Subject(file_->name()), quoted_list(names),
       Hint("Choose one with {}.", OptionName("label", "NAME")));
}

std::vector<std::size_t> Sheet::unclaimed() const {
  std::vector<std::size_t> columns;
  for (std::size_t column = 0; column < claimed_.size(); ++column) {
    if (!claimed_[column]) columns.push_back(column);
  }
  return columns;
}

bool Sheet::holds_text(std::size_t column) const {
  int balance = 0;
  for (std::int64_t row = 0; row < std::min<std::int64_t>(file_->rows(), 25); ++row) {
    const std::string cell = io::lower_case(file_->cell(row, column));
    if (!cell.empty())
      balance += io::is_number(cell) || is_one_of(cell, {"true", "false"}) ? -1 : 1;
  }
  return balance > 0;
}

bool Sheet::holds_flags(std::size_t column) const {
  return std::ranges::all_of(
      rows_, [&](std::int64_t row) { return as_flag(file_->cell(row, column)).has_value(); });
}

std::vector<std::size_t> Sheet::flag_columns() const {
  std::vector<std::size_t> columns = unclaimed();
  std::erase_if(columns, [&](std::size_t column) { return !holds_flags(column); });
  return columns;
}

std::vector<std::size_t> Sheet::raised(std::int64_t row,
                                       const std::vector<std::size_t>& columns) const {
  std::vector<std::size_t> found;
  std::ranges::copy_if(columns, std::back_inserter(found), [&](std::size_t column) {
    return as_flag(file_->cell(row, column)) == true;
  });
  return found;
}

void Sheet::check_rows(const std::function<void(std::int64_t row)>& check) {
  Positions good;
  std::exception_ptr first_error;
  for (const std::int64_t row : rows_) {
    try {
      file_->check_width(row);
      check(row);
      good.push_back(row);
    } catch (const Error& error) {
      if (!log_ || !is_bad_example(error)) throw;
      if (!first_error) first_error = std::current_exception();
      log_->note(file_->describe(row), error);
    }
  }
  if (good.empty()) std::rethrow_exception(first_error);
  rows_ = std::move(good);
}

void Sheet::leave_out(const std::function<bool(std::int64_t row)>& is_useless) {
  check_rows([](std::int64_t /*row*/) {});
  std::erase_if(rows_, is_useless);
  if (rows_.empty()) {
    fail(ErrorKind::missing_feature, "no row of {} has a label.", Subject(file_->name()),
         OptionName("label"), Hint("Use labelled data."));
  }
}

std::string_view Sheet::filled_cell(std::int64_t row, std::size_t column) const {
  const std::string_view cell = file_->cell(row, column);
  if (cell.empty()) {
    fail(ErrorKind::bad_data, "{} has nothing under \"{}\".", Subject(file_->describe(row)),
         file_->columns()[column],
         Hint("Fill it in, remove the line, or pass {}.", OptionName("skip_bad_records")));
  }
  return cell;
}

std::string_view Sheet::label_cell(std::int64_t row, std::size_t column) const {
  const auto is_missing = [](std::string_view cell) {
    return is_one_of(cell, {"", "NA", "N/A", "NaN", "nan"});
  };
  const std::string_view cell = filled_cell(row, column);
  if (!is_missing(cell)) return cell;
  constexpr int enough_numbers = 100;
  int numbers = 0;
  for (auto other = rows_.begin(); other != rows_.end() && numbers < enough_numbers; ++other) {
    const std::string_view label = file_->cell(*other, column);
    if (is_missing(label)) continue;
    if (!io::is_number(label)) return cell;
    ++numbers;
  }
  if (numbers == 0) return cell;
  fail(ErrorKind::bad_data, "{} has {} under \"{}\", where the others have numbers.",
       Subject(file_->describe(row)), cell, file_->columns()[column],
       Hint("Fill it in, remove the line, or pass {}.", OptionName("skip_bad_records")));
}

Array Sheet::texts(Column column) const {
  Array cells(bytes, {std::ssize(rows_)});
  std::ranges::transform(rows_, cells.mutable_values<std::string>().begin(), [&](std::int64_t row) {
    return column ? std::string(file_->cell(row, *column)) : std::to_string(row);
  });
  return cells;
}

Labels Sheet::labels(std::size_t column, const std::vector<std::string>& classes) const {
  // By a label's plainest form, the first row that has it.
  std::unordered_map<std::string, std::int64_t> first_rows;
  const auto label_of = [&](std::int64_t i) {
    std::string label = label_in(file_->cell(rows_[i], column));
    // "a" and "A" may well be two classes, but "rose" and "Rose." were typed by hand.
    if (!classes.empty() || label.size() <= 2) return label;
    std::string key = io::case_folded(label);
    if (key.ends_with('.')) key.pop_back();
    const std::int64_t first = first_rows.try_emplace(std::move(key), rows_[i]).first->second;
    if (label != label_in(file_->cell(first, column))) {
      fail(ErrorKind::bad_data,
           "{} has the label \"{}\", but line {} has \"{}\": they differ only in case, a full stop "
           "or Unicode form.",
           Subject(file_->describe(rows_[i])), label, file_->line(first),
           file_->cell(first, column),
           Hint("Spell them alike; or, if they are two classes, give them different names."));
    }
    return label;
  };
  return number_labels(std::ssize(rows_), label_of, describer(), classes);
}

Labels Sheet::one_hot_labels(const std::vector<std::size_t>& columns,
                             const std::vector<std::string>& classes) const {
  const auto label_of = [&](std::int64_t i) {
    return file_->columns()[raised(rows_[i], columns).at(0)];
  };
  return number_labels(std::ssize(rows_), label_of, describer(), classes);
}

TextOfExample Sheet::describer() const {
  Positions lines;
  lines.reserve(rows_.size());
  for (const std::int64_t row : rows_) lines.push_back(file_->line(row));
  return [name = file_->name(), lines = std::move(lines)](std::int64_t i) {
    return fmt::format("{}: line {}", name, lines[i]);
  };
}

}  // namespace lockstep::data
