#pragma once

#include "recipes/record.hpp"

// The form in which release 0.1 stored a run's options: an entry of text for each, named after its
// flag. Its runs and scans are read through this file alone.
namespace lockstep::recipes {

/// Any metadata will do. Entries that are not a run's are passed over.
Record from_flat_metadata(const Named<std::string>& metadata);
Record from_flat_settings(const Named<std::string>& checkpoint_settings);

/// The entries of metadata that programs written for 0.1 read. `summary` is the recipe's.
Named<std::string> to_flat_metadata(const Record& record, const Named<std::string>& summary);

/// One of a scan's settings, by the name and in the text that it has today.
Named<std::string>::Entry upgrade_scan_setting(const std::string& name, const std::string& value);

/// The scores of a run that recorded none: the last row of its history.csv or its folds.csv.
Scores scores_in_last_row(const std::filesystem::path& file);

}  // namespace lockstep::recipes
