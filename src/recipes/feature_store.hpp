#pragma once

#include <deque>
#include <mutex>

#include "recipes/job.hpp"

namespace lockstep::recipes {

/// Runs frozen backbones over images, once. What it has done lies in a folder until `remove`, so
/// that stopped work goes on from there. The trials of a scan share one, on any threads.
class FeatureStore {
 public:
  explicit FeatureStore(std::filesystem::path folder) : folder_(std::move(folder)) {}

  /// For a job's training and validation images. `backbone` is `digest_of_backbone` of its model.
  /// `should_suspend` is asked after each batch, on every rank; on true, Suspended is thrown.
  Job::Kept features_for(const Job& job, const std::string& backbone,
                         const std::function<bool()>& should_suspend);

  /// Those that it has written.
  [[nodiscard]] io::Paths own_files() const;
  /// Removes those, and the folder if nothing else is in it.
  void remove() const;

 private:
  std::filesystem::path folder_;
  std::mutex mutex_;
  /// The last few, by a key that takes no reading of the images.
  std::deque<std::pair<std::string, KeptFeatures>> recent_;
};

/// It differs between classifiers whose backbones have other weights, or scale pixels otherwise.
std::string digest_of_backbone(const Model& classifier);

}  // namespace lockstep::recipes
