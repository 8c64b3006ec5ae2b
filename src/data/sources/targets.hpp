#pragma once

#include "data/sources/remarks.hpp"
#include "data/sources/schema.hpp"
#include "data/sources/table_numbers.hpp"

// Labels that are quantities or tags.
namespace lockstep::data {

/// The columns that a schema names, which may be none.
std::vector<std::size_t> claim_targets(Sheet& sheet, const Schema& schema);
/// Those that are left and can only be meant. Finding none is an error that lists the candidates.
std::vector<std::size_t> find_targets(Sheet& sheet, Task task);

class SheetTargets {
 public:
  /// Checks the rows, and leaves out those without a quantity.
  SheetTargets(Sheet& sheet, std::vector<std::size_t> columns, Schema& schema, Remarks& remarks);

  /// With a row for each that the sheet still has.
  [[nodiscard]] Array read() const;

 private:
  const Sheet& sheet_;
  std::vector<std::size_t> columns_;
  Schema& schema_;
  /// None for a column whose cells list tags.
  std::optional<NumberReader> numbers_;
};

/// The same from records: for each, its values of the schema's targets.
Array record_targets(const std::vector<std::vector<Array>>& records, const TextOfExample& describe,
                     Schema& schema);

/// The tags in a cell, which may be written as a list in Python or JSON.
std::vector<std::string> tags_in(std::string_view cell, const std::string& separator);

}  // namespace lockstep::data
