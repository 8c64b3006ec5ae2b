#pragma once

#include "recipes/job.hpp"
#include "recipes/run_folder.hpp"

// A trained job's predictions beside their labels, one example at a time.
namespace lockstep::recipes {

struct Case {
  std::size_t head;
  std::string id;
  /// In `Cases::pictured`.
  std::int64_t position;
  /// Probabilities, or a regression's values.
  std::span<const float> predicted;
  /// As many, or for classes the label's number alone.
  std::span<const float> actual;
  /// The fold whose model made an out-of-fold prediction, from 1; else 0.
  int fold = 0;
};

struct Cases {
  /// By the job's model, for a part of its data. `pause` is called before each batch.
  static Cases predicted(const Job& job, const data::Dataset& part,
                         const std::function<void()>& pause = {});
  /// From the run's file of out-of-fold predictions, which the chief alone has.
  static Cases out_of_fold(const Job& job, const RunFolder& folder);

  std::function<void(const std::function<void(const Case&)>& take)> for_each;
  /// The same examples, with their decoded images if they have any.
  data::Dataset pictured;
};

/// Whether the job is the whole of a run with folds, and not one of them.
inline bool is_judged_out_of_fold(const Job& job) {
  return !job.data.folds.empty() && !job.data.val;
}

}  // namespace lockstep::recipes
