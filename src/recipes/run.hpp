#pragma once

#include "core/handles.hpp"
#include "io/own_files.hpp"
#include "recipes/record.hpp"

namespace lockstep::recipes {

struct Run::State {
  /// Features that are unset in `given` are those of the run's training. The label is left alone.
  [[nodiscard]] DataOptions with_remembered_features(const DataOptions& given) const;

  std::filesystem::path folder;
  Model model;
  Record record;
};

/// The run of a model that has been saved in a folder, or loaded from it.
Run make_run(const std::filesystem::path& folder, const Model& model);

/// Those in its folder that are its own.
io::Paths files_of(const Run& run);

/// Fails, naming the `work` that needs that, if the run is the average of its folds.
void require_one_network(const Run& run, const std::string& work);

/// Fails unless a number of examples or of matches is at least 1.
void require_count(const std::string& option, std::int64_t count);

}  // namespace lockstep::recipes
