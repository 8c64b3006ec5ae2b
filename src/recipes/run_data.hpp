#pragma once

#include "recipes/input_files.hpp"
#include "recipes/predictions.hpp"

namespace lockstep::recipes {

/// DATA, opened for a finished run as its training data was.
struct RunData {
  /// What the run's model takes.
  data::Dataset examples;
  /// The same before decoding, and with any that are bad.
  data::Dataset stored;
  /// False where it is certain that the ids are more than the examples' numbers.
  bool may_be_numbered;
};

struct Wanted {
  bool labelled = false;
  /// If the data has this column, it holds the ids, unless an option names another.
  std::string id_column{};
};

RunData open_for(const Run& run, const Outputs& outputs, const std::string& path,
                 const DataOptions& given, const Wanted& wanted, InputFiles& inputs);

}  // namespace lockstep::recipes
