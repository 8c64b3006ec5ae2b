#pragma once

#include "recipes/training_data.hpp"

// What a scan of the recipe keeps in scan.json, and has to find there on a restart.
namespace lockstep::recipes {

/// The names of the settings: the fingerprints and digests of DATA and `val`, and the options that
/// were given.
inline const std::string data_setting = "data";
inline const std::string val_setting = "validation_data";
inline const std::string digest_setting = "digest";
inline const std::string val_digest_setting = "validation_digest";
inline const std::string option_prefix = "options/";

Named<std::string> scan_settings(const Options& given, const TrainingData& data);

/// Stored settings of either release, as they are compared and as a message shows them.
Named<std::string> shown_scan_settings(const Named<std::string>& stored);

}  // namespace lockstep::recipes
