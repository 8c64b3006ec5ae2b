#include "data/sources/features.hpp"

#include <fmt/format.h>

#include <cmath>
#include <set>

#include "core/fail.hpp"
#include "io/numbers.hpp"
#include "io/text.hpp"

namespace lockstep::data {
namespace {

using Columns = std::vector<std::size_t>;
using Kind = Feature::Kind;

constexpr std::string_view equals = " = ";
constexpr std::string_view is_missing = " is missing";

/// Names all such columns at once, as skipping rows would not help.
void refuse_text(const io::CsvFile& file, const Columns& features) {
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

Columns columns_of_numbers(const std::vector<Feature>& features, Columns columns = {}) {
  for (const Feature& feature : features) {
    if (feature.kind == Kind::number) columns.push_back(feature.column);
  }
  return columns;
}

}  // namespace

Feature Feature::named(const io::CsvFile& file, const std::string& name) {
  if (file.has_column(name)) return {file.column(name)};
  if (const std::size_t at = name.find(equals); at != std::string::npos) {
    // A column's own name may have the sign in it too.
    const std::size_t end = file.has_column(name.substr(0, at)) ? at : name.rfind(equals);
    return {file.column(name.substr(0, end)), Kind::category, 0, name.substr(end + equals.size())};
  }
  if (name.ends_with(is_missing))
    return {file.column(name.substr(0, name.size() - is_missing.size())), Kind::gap};
  const std::size_t space = name.rfind(' ');
  if (space == std::string::npos || space < 2) return {file.column(name)};
  const std::string_view sign = std::string_view(name).substr(space - 2, 2);
  const std::optional<double> offset = io::parse_number(name.substr(space + 1), '.');
  if (!offset || (sign != " -" && sign != " +")) return {file.column(name)};
  return {file.column(name.substr(0, space - 2)), Kind::number, sign == " -" ? *offset : -*offset};
}

std::string Feature::name(const io::CsvFile& file) const {
  const std::string& own = file.columns()[column];
  if (kind == Kind::category) return fmt::format("{}{}{}", own, equals, category);
  if (kind == Kind::gap) return fmt::format("{}{}", own, is_missing);
  return offset == 0 ? own
                     : fmt::format("{} {} {:.0f}", own, offset > 0 ? '-' : '+', std::abs(offset));
}

std::string category_key(std::string_view cell) {
  // A column with gaps is one of floats to pandas, which spells 2 as "2.0".
  if (cell.ends_with(".0") && io::is_number(cell)) cell.remove_suffix(2);
  return cell.size() <= 2 ? std::string(cell) : io::case_folded(cell);
}

FeatureReader::FeatureReader(const Sheet& sheet, std::vector<Feature> features,
                             const TableOptions& options, Remarks& remarks, const Columns& others)
    : sheet_(sheet),
      options_(options),
      remarks_(remarks),
      features_(options.categories ? with_categories(sheet, features, options.gaps, remarks)
                                   : std::move(features)),
      numbers_(sheet, columns_of_numbers(features_, others), options.decimal_mark),
      gaps_(features_.size()),
      values_(f32, {std::ssize(sheet.rows()), std::ssize(features_)}) {
  if (!options.gaps) refuse_text(sheet.file(), columns_of_numbers(features_));
  for (std::size_t i = 0; i < features_.size(); ++i) {
    const Feature& feature = features_[i];
    if (feature.kind != Kind::category) continue;
    auto known = std::ranges::find(categories_, feature.column, &Categories::column);
    if (known == categories_.end()) known = categories_.insert(known, {feature.column});
    known->features.emplace(category_key(feature.category), i);
  }
}

void FeatureReader::read(std::int64_t row) {
  sheet_.file().cells(row, cells_);
  const std::span<float> values = values_.mutable_values().subspan(rows_ * features_.size());
  for (std::size_t i = 0; i < features_.size(); ++i) {
    const Feature& feature = features_[i];
    const std::string_view cell = cells_[feature.column];
    if (feature.kind != Kind::number) {
      values[i] = feature.kind == Kind::gap && is_gap(cell) ? 1 : 0;
    } else if (options_.gaps && is_gap(cell)) {
      values[i] = NAN;
      ++gaps_[i];
    } else {
      values[i] = static_cast<float>(numbers_.read(cell, row, feature.column) - feature.offset);
    }
  }
  for (Categories& each : categories_) {
    const std::string_view cell = cells_[each.column];
    if (const auto found = each.features.find(category_key(cell)); found != each.features.end()) {
      values[found->second] = 1;
    } else if (!is_gap(cell) && each.unknown++ == 0) {
      each.first_unknown = cell;
    }
  }
  ++rows_;
}

Array FeatureReader::finish() {
  if (options_.center) center();
  if (options_.categories) return values_.rows(0, rows_);
  warn_of_new_gaps();
  for (const auto& [column, features, unknown, first_unknown] : categories_) {
    if (unknown == 0) continue;
    remarks_.warn("{} has new categories under \"{}\", such as \"{}\", in {} of its rows.",
                  sheet_.file().name(), sheet_.file().columns()[column], io::excerpt(first_unknown),
                  unknown);
  }
  return values_.rows(0, rows_);
}

std::vector<std::string> FeatureReader::names() const {
  std::vector<std::string> all;
  all.reserve(features_.size());
  for (const Feature& feature : features_) all.push_back(feature.name(sheet_.file()));
  return all;
}

void FeatureReader::warn_of_new_gaps() const {
  std::set<std::size_t> expected;
  for (const Feature& feature : features_) {
    if (feature.kind == Kind::gap) expected.insert(feature.column);
  }
  std::vector<std::string> columns;
  for (std::size_t i = 0; i < features_.size(); ++i) {
    const std::size_t column = features_[i].column;
    if (gaps_[i] > 0 && !expected.contains(column))
      columns.push_back(sheet_.file().columns()[column]);
  }
  if (columns.empty() || options_.columns.empty()) return;
  remarks_.warn("{} has gaps under {}, where the training data had none.", sheet_.file().name(),
                quoted_list(columns));
}

/// Gives an offset to each feature whose values are far from 0 and close together, if rounding has
/// changed any, and reads it again.
void FeatureReader::center() {
  // `f32` then has under 12 bits for the differences.
  constexpr float farthest = 4096;
  const std::size_t width = features_.size();
  const std::span<float> values = values_.mutable_values();
  std::vector<float> lows(width, INFINITY);
  std::vector<float> highs(width, -INFINITY);
  for (std::int64_t row = 0; row < rows_; ++row) {
    for (std::size_t i = 0; i < width; ++i) {
      // In this order, both pass over NaN.
      lows[i] = std::min(lows[i], values[row * width + i]);
      highs[i] = std::max(highs[i], values[row * width + i]);
    }
  }
  for (std::size_t i = 0; i < width; ++i) {
    Feature& feature = features_[i];
    if (feature.kind != Kind::number || feature.offset != 0 ||
        std::abs(lows[i]) <= farthest * (highs[i] - lows[i]))
      continue;
    std::vector<double> exact;
    std::vector<std::size_t> places;
    for (std::int64_t at = 0; at < rows_; ++at) {
      if (std::isnan(values[at * width + i])) continue;
      const std::int64_t row = sheet_.rows()[at];
      exact.push_back(numbers_.read(sheet_.file().cell(row, feature.column), row, feature.column));
      places.push_back(at * width + i);
    }
    if (std::ranges::all_of(exact, [](double x) { return static_cast<float>(x) == x; })) continue;
    const auto [low, high] = std::ranges::minmax(exact);
    if (low == high) continue;
    feature.offset = std::trunc(low);
    for (std::size_t k = 0; k < exact.size(); ++k)
      values[places[k]] = static_cast<float>(exact[k] - feature.offset);
  }
}

}  // namespace lockstep::data
