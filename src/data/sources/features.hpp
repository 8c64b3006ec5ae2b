#pragma once

#include <unordered_map>

#include "data/sources/remarks.hpp"
#include "data/sources/table_numbers.hpp"
#include "lockstep/table.hpp"

// How a sheet's columns become the numbers that a model takes. A feature's name says all about how
// it is made, so the names are all that a model has to keep.
namespace lockstep::data {

struct Feature {
  enum class Kind : std::uint8_t {
    number,    ///< "age", or with an offset "time - 1700000000"
    category,  ///< "zone = north"
    gap        ///< "age is missing"
  };

  static Feature named(const io::CsvFile& file, const std::string& name);
  [[nodiscard]] std::string name(const io::CsvFile& file) const;

  std::size_t column;
  Kind kind = Kind::number;
  double offset = 0;
  std::string category{};
};

/// What makes two cells one category: "North" is "north", but "A" may well differ from "a".
std::string category_key(std::string_view cell);

/// The features, with each column of text replaced by its categories or left out. With `gaps`,
/// each column of numbers that has any is followed by a feature for them.
std::vector<Feature> with_categories(const Sheet& sheet, const std::vector<Feature>& features,
                                     bool gaps, Remarks& remarks);

/// Gathers the features of a sheet's rows.
class FeatureReader {
 public:
  /// Of the options, this heeds `decimal_mark`, `center`, `categories` and `gaps`. The
  /// columns `others` hold numbers too, and help to show the decimal mark.
  FeatureReader(const Sheet& sheet, std::vector<Feature> features, const TableOptions& options,
                Remarks& remarks, const std::vector<std::size_t>& others = {});

  [[nodiscard]] const NumberReader& numbers() const { return numbers_; }

  /// Call it last in `Sheet::check_rows`. If it fails, the row is not counted.
  void read(std::int64_t row);
  /// `f32[rows, features]`.
  Array finish();
  /// After `finish`.
  [[nodiscard]] std::vector<std::string> names() const;

 private:
  /// A column that has features for its categories.
  struct Categories {
    std::size_t column;
    std::unordered_map<std::string, std::size_t> features{};
    std::int64_t unknown = 0;
    std::string first_unknown{};
  };

  void center();
  void warn_of_new_gaps() const;

  const Sheet& sheet_;
  const TableOptions& options_;
  Remarks& remarks_;
  std::vector<Feature> features_;
  NumberReader numbers_;
  std::vector<Categories> categories_;
  std::vector<std::int64_t> gaps_;
  Array values_;
  std::int64_t rows_ = 0;
  std::vector<std::string_view> cells_;
};

}  // namespace lockstep::data
