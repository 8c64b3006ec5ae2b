#pragma once

#include "recipes/architectures.hpp"
#include "train/saved_facts.hpp"

namespace lockstep::recipes {

/// What a model's outputs stand for.
struct Outputs {
  static Outputs of(const Model& model);

  /// The heads' classes as the training data spelled them.
  [[nodiscard]] Heads labels() const;
  /// For `predict_step`: it then gives probabilities, or a regression's values.
  [[nodiscard]] lockstep::PredictOptions step(Flips flips = Flips::none) const {
    return {.probabilities = task != Task::regress, .flips = flips};
  }
  /// One example's part of the results of that step, which have an "id". NaN is an error.
  [[nodiscard]] std::span<const float> predicted(const Arrays& results, const std::string& head,
                                                 std::int64_t example) const;
  /// The likeliest class, or the tags that apply.
  [[nodiscard]] std::vector<std::size_t> chosen(std::span<const float> probabilities) const;
  /// Those by their names, as one cell.
  [[nodiscard]] std::string cell(std::span<const float> probabilities,
                                 const std::vector<std::string>& names) const;

  Task task;
  Heads heads;
  Scoring scoring{};
};

/// What to write between tags: `wanted`, unless that is empty or part of one of them.
std::string separator_for(const std::vector<std::string>& tags, const std::string& wanted);

/// Makes the rows of text for predictions: the id, each head's label, and perhaps a probability for
/// each class. A regression has its values in the place of both.
class PredictionTable {
 public:
  using Row = std::vector<std::string>;

  PredictionTable(Outputs outputs, bool with_probabilities)
      : outputs_(std::move(outputs)),
        with_values_(with_probabilities || outputs_.task == Task::regress) {}

  /// No two names are alike. `last` are further columns, which the caller fills.
  [[nodiscard]] Row header(const Row& last = {}) const;
  [[nodiscard]] Row row(const Arrays& results, std::int64_t example) const;

 private:
  Outputs outputs_;
  bool with_values_;
};

}  // namespace lockstep::recipes
