// Tells columns of numbers from those of categories and those of free text.
#include <map>
#include <set>

#include "core/fail.hpp"
#include "data/sources/features.hpp"
#include "io/numbers.hpp"

namespace lockstep::data {
namespace {

using Kind = Feature::Kind;

/// The commonest of a column. Each takes four bytes in each row.
constexpr std::size_t most_categories = 100;
constexpr std::int64_t few_values = 20;
/// Fewer words than this among numbers are slips, and so errors at their lines.
constexpr std::int64_t least_words = 5;

/// Marks the columns that may hold more than numbers. It is quick, since most tables have none.
std::vector<bool> unusual_columns(const Sheet& sheet) {
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  std::vector<bool> unusual(sheet.file().columns().size());
  std::vector<std::string_view> cells;
  for (const std::int64_t row : sheet.rows()) {
    sheet.file().cells(row, cells);
    for (std::size_t i = 0; i < cells.size(); ++i) {
      if (unusual[i] || (!cells[i].empty() && std::ranges::all_of(cells[i], is_digit))) continue;
      unusual[i] = !io::is_number(cells[i]);
    }
  }
  return unusual;
}

struct Census {
  Census(const Sheet& sheet, std::size_t column) {
    for (const std::int64_t row : sheet.rows()) {
      const std::string_view cell = sheet.file().cell(row, column);
      if (is_gap(cell)) {
        ++gaps;
        continue;
      }
      Value& value = values.try_emplace(category_key(cell), Value{cell}).first->second;
      const bool is_word = !io::is_number(cell) && !as_truth(cell);
      ++filled;
      words += is_word ? 1 : 0;
      distinct_words += is_word && value.count == 0 ? 1 : 0;
      ++value.count;
    }
  }

  /// Words beside numbers: grades such as "1", "2" and "3+", or codes of many kinds.
  [[nodiscard]] bool has_grades_or_codes() const {
    return words >= least_words && (std::ssize(values) <= few_values ||
                                    (distinct_words >= least_words && 10 * words >= filled));
  }

  [[nodiscard]] bool is_free_text() const {
    return std::ssize(values) == filled ||
           (std::ssize(values) > few_values && 2 * std::ssize(values) > filled);
  }

  struct Value {
    std::string_view spelling;
    std::int64_t count = 0;
  };

  [[nodiscard]] std::vector<Value> commonest() const {
    std::vector<Value> all;
    all.reserve(values.size());
    for (const auto& [key, value] : values) all.push_back(value);
    std::ranges::sort(all, {},
                      [](const Value& each) { return std::pair(-each.count, each.spelling); });
    all.resize(std::min(all.size(), most_categories));
    std::ranges::sort(all, {}, &Value::spelling);
    return all;
  }

  std::map<std::string, Value> values;
  std::int64_t gaps = 0;
  std::int64_t filled = 0;
  std::int64_t words = 0;
  std::int64_t distinct_words = 0;
};

}  // namespace

std::vector<Feature> with_categories(const Sheet& sheet, const std::vector<Feature>& features,
                                     bool gaps, Remarks& remarks) {
  const io::CsvFile& file = sheet.file();
  const std::vector<bool> unusual = unusual_columns(sheet);
  std::set<std::size_t> with_gap;
  for (const Feature& feature : features) {
    if (feature.kind == Kind::gap) with_gap.insert(feature.column);
  }
  std::vector<Feature> all;
  std::vector<std::string> left_out;
  for (const Feature& feature : features) {
    const std::size_t column = feature.column;
    if (feature.kind != Kind::number || !unusual[column]) {
      all.push_back(feature);
      continue;
    }
    const Census census(sheet, column);
    const std::string& name = file.columns()[column];
    // A reader that takes no gaps takes words among numbers for faults too.
    const bool is_text = census.words == census.filled || (gaps && census.has_grades_or_codes());
    if (!is_text) {
      all.push_back(feature);
    } else if (census.is_free_text()) {
      left_out.push_back(name);
      continue;
    } else {
      for (const Census::Value& value : census.commonest())
        all.push_back({column, Kind::category, 0, std::string(value.spelling)});
      if (census.words < census.filled)
        remarks.warn("\"{}\" has words among its numbers, so each value is taken for a category.",
                     name);
      if (census.values.size() > most_categories) {
        remarks.warn("Of the {} categories under \"{}\", only the {} commonest are told apart.",
                     census.values.size(), name, most_categories);
      }
    }
    if (census.gaps > 0 && (gaps || is_text) && with_gap.insert(column).second)
      all.push_back({column, Kind::gap});
  }
  if (all.empty()) {
    fail(ErrorKind::bad_data, "{} has nothing to learn from: {} holds free text or nothing.",
         Subject(file.name()), quoted_list(left_out),
         Hint("If it names images, give their folder with {}.", OptionName("images", "DIR")));
  }
  if (!left_out.empty()) {
    remarks.warn("Leaving out {} of {}, as free text or empty.", quoted_list(left_out),
                 file.name());
  }
  return all;
}

}  // namespace lockstep::data
