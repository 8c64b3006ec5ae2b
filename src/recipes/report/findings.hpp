#pragma once

#include <functional>
#include <map>

#include "lockstep/model.hpp"

namespace lockstep::recipes {

/// How one head of a classifier does on a set of examples.
struct Findings {
  struct Mistake {
    std::string id;
    int label;
    int guess;
    /// The probability that was given to the guess.
    float confidence;
    /// Among the examples.
    std::int64_t position;
    /// None for a table's row.
    std::optional<Array> thumbnail{};
  };

  std::string head;
  std::vector<std::string> classes;
  /// The number of examples, by label and guess.
  std::map<std::pair<int, int>, std::int64_t> confusion{};
  /// The most confident first.
  std::vector<Mistake> worst{};
};

/// For each head. `examples` are labelled, and what the model takes. `pictured` are the same ones,
/// with their decoded images if they have any. `pause` is called before each batch.
std::vector<Findings> examine(const Model& model, const data::Dataset& examples,
                              const data::Dataset& pictured, std::int64_t batch,
                              const std::function<void()>& pause);

/// The same from the file of out-of-fold predictions for `examples`, which need not be decoded.
std::vector<Findings> examine_out_of_fold(const std::filesystem::path& file, const Model& model,
                                          const data::Dataset& examples,
                                          const data::Dataset& pictured);

/// A section of a page: scores for each class, the confusion matrix and the worst mistakes.
/// `unit` is what the examples are called.
std::string to_html(const Findings& findings, const std::string& unit);

}  // namespace lockstep::recipes
