#pragma once

#include <string>
#include <vector>

#include "lockstep/data.hpp"

#pragma GCC visibility push(default)

namespace lockstep::data {

/// Columns are named without regard to letter case, spaces or punctuation.
struct TableOptions {
  /// The columns that hold these. Each is found by itself where that is unambiguous.
  std::string label{};
  std::string id{};
  /// The columns of numbers to read, in this order: by default all others. Give a validation set
  /// the training set's.
  std::vector<std::string> columns{};
  /// These four are as in ImageOptions. Kept columns are strings.
  bool labelled = true;
  std::vector<std::string> classes{};
  std::vector<std::string> keep{};
  bool skip_bad_records = false;
  /// The label is a quantity, as `f32`, and there are no classes.
  bool regression = false;
  /// '.' or ',', for a file whose numbers do not show which, such as 1,234 alone.
  char decimal_mark = 0;
  /// Columns to leave out.
  std::vector<std::string> ignore{};
  /// For a training set: take a whole number off each column whose values `f32` would blur, such as
  /// Unix times. The set then calls it "time - 1700000000", which `columns` reads in the same way.
  bool center = false;
  /// For a training set: give each category of a column of text a feature of 0 and 1, such as
  /// "zone = north", and leave out free text. `columns` reads those names in the same way.
  bool categories = false;
  /// Read an empty cell, "NA" and the like as NaN, where else it is an error. With `categories`,
  /// a column that has such gaps also gets a feature such as "age is missing".
  bool gaps = false;
};

/// What `table` has read.
struct TableSet {
  /// Features: "features", as `f32[columns]`; "id", a string; and where labelled "label".
  Dataset dataset;
  /// As in ImageSet.
  std::vector<std::string> classes;
  std::string label_name;
  /// What each element of "features" is, as the file spells it.
  std::vector<std::string> columns;
};

/// Reads a CSV file of numbers into memory, an example to a row.
TableSet table(const std::string& path, const TableOptions& options = {},
               Location where = Location::current());

}  // namespace lockstep::data

#pragma GCC visibility pop
