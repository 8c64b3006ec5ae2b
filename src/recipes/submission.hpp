#pragma once

#include <unordered_map>

#include "recipes/run_data.hpp"
#include "recipes/sample.hpp"

namespace lockstep::recipes {

/// What the option `form` takes.
std::vector<std::string> form_names();

/// Fills a sample submission with predictions. docs/competitions.md has the rules for its form.
class Submission {
 public:
  /// Finds what each cell is to hold, says so, and fails if `data` lacks one of the ids.
  Submission(Sample sample, const std::string& form, const Outputs& outputs, const RunData& data,
             const std::string& path);

  /// Some examples' "id" and predictions.
  void add(const Arrays& results);
  /// The header and the rows.
  [[nodiscard]] std::vector<io::CsvRow> finish() &&;

  /// What a cell holds of an example's predictions.
  struct Content {
    std::string head;
    /// A class, tag or target. Without one, it is the label or the tags.
    std::optional<std::size_t> unit{};
  };

 private:
  struct Cell {
    std::size_t row;
    std::size_t column;
    Content content;
  };

  Sample sample_;
  Outputs outputs_;
  /// How the sample spells the classes.
  Heads names_;
  /// Whether a unit's cell is 0 or 1 or a grade, and no probability or value.
  bool has_decisions_ = false;
  /// By an example's id, those that are still to be filled.
  std::unordered_map<std::string, std::vector<Cell>> waiting_;
};

}  // namespace lockstep::recipes
