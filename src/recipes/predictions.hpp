#pragma once

#include "recipes/architectures.hpp"

namespace lockstep::recipes {

/// Makes the rows of text for predictions: the id, each head's label, and perhaps a probability for
/// each class.
class PredictionTable {
 public:
  using Row = std::vector<std::string>;

  PredictionTable(Heads heads, bool with_probabilities)
      : heads_(std::move(heads)), with_probabilities_(with_probabilities) {}

  /// No two names are alike. `last` are further columns, which the caller fills.
  [[nodiscard]] Row header(const Row& last = {}) const;
  /// `results` has an "id" and each head's probabilities, for some examples.
  [[nodiscard]] Row row(const Arrays& results, std::int64_t example) const;

 private:
  Heads heads_;
  bool with_probabilities_;
};

}  // namespace lockstep::recipes
