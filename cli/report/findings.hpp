#pragma once

#include <functional>
#include <map>

#include "lockstep/lockstep.hpp"

namespace lockstep::cli {

/// How one head of a classifier does on a set of images.
struct Findings {
  struct Mistake {
    std::string id;
    int label;
    int guess;
    /// The probability that was given to the guess.
    float confidence;
    Array thumbnail;
  };

  std::string head;
  std::vector<std::string> classes;
  /// The number of images, by label and guess.
  std::map<std::pair<int, int>, std::int64_t> confusion{};
  /// The most confident first.
  std::vector<Mistake> worst{};
};

/// For each head. `images` are decoded and labelled. `pause` is called every few batches.
std::vector<Findings> examine(const Model& model, const data::Dataset& images, std::int64_t batch,
                              const std::function<void()>& pause);

/// A section of a page: scores for each class, the confusion matrix and the worst mistakes.
std::string to_html(const Findings& findings);

}  // namespace lockstep::cli
