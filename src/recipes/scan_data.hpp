#pragma once

#include <map>
#include <mutex>

#include "recipes/training_data.hpp"

namespace lockstep::recipes {

/// A scan's data. It is read once for all trials that read it alike, and they may ask on any
/// thread.
class ScanData {
 public:
  /// Reads it as the first trial would.
  ScanData(std::string path, const Options& first, bool is_legacy);

  /// Where there is no validation data, this sets the options' `val_split`.
  TrainingData open_for(Options& options);

 private:
  std::string path_;
  Options first_;
  bool is_legacy_;
  std::mutex mutex_;
  /// By the options that decide how it is read.
  std::map<std::string, TrainingData> read_;
};

}  // namespace lockstep::recipes
