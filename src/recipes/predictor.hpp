#pragma once

#include "recipes/run_data.hpp"
#include "train/feeding.hpp"

namespace lockstep::recipes {

/// A head's labels go by its name, which is also that of its output. To be handed on beside the
/// predictions, they need a copy by another.
inline std::string actual_feature(const std::string& head) { return "true/" + head; }
data::Dataset with_actual_features(const data::Dataset& examples,
                                   const std::vector<std::string>& heads);

/// The averaged predictions of some runs, batch by batch. Each prepares the examples in its own
/// way.
class Predictor {
 public:
  /// Of the options, it heeds those that EvaluateOptions has too.
  Predictor(const Run& first, const std::string& path, const PredictOptions& options,
            const Wanted& wanted);

  /// The results have an "id", the predictions by the first run's names for its heads, and where
  /// labelled the actual features.
  void for_each_batch(const std::function<void(const Arrays& results)>& take) const;
  /// The number of "examples", and their scores.
  [[nodiscard]] Scores evaluate() const;

  [[nodiscard]] const Outputs& outputs() const { return outputs_; }
  [[nodiscard]] const RunData& data() const { return members_[0].data; }
  [[nodiscard]] InputFiles& inputs() { return inputs_; }

 private:
  struct Member {
    Model model;
    RunData data;
  };

  /// It has the first run's description, whether or not that is among the members.
  Model first_;
  Outputs outputs_;
  std::int64_t batch_;
  Flips flips_;
  bool labelled_;
  InputFiles inputs_;
  std::vector<Member> members_;
};

}  // namespace lockstep::recipes
