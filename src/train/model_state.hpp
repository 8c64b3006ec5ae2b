#pragma once

#include "core/handles.hpp"
#include "core/task.hpp"
#include "lockstep/model.hpp"
#include "nn/network.hpp"

namespace lockstep {

class Scoreboard;

/// What `compile` sets up. Steps capture the model as a Layer, which does not own this in turn.
struct Compiled {
  Optimizer optimizer;
  std::shared_ptr<Scoreboard> train_scores;
  std::shared_ptr<Scoreboard> test_scores;
  StepBody train_body;
  StepBody test_body;
  bool has_own_step;
  bool has_own_test_step;
  /// Made on first use, when the strategy is known.
  std::optional<Function> train_step{};
  std::optional<Function> test_step{};
  /// For a fit that others follow: the epochs of them all, which its progress then shows.
  int epochs_in_all = 0;
  /// For a loss or a metric that takes a mean over the batch by itself: score a short batch as it
  /// is.
  bool avoids_padding = false;
};

struct Model::State {
  std::optional<Strategy> strategy;
  image::Fit image_fit = image::Fit::crop;
  image::Decoding image_decoding;
  /// By output, for those that have been named.
  Named<std::vector<std::string>> classes;
  Named<std::string> metadata;
  /// As the recipe or its last built-in loss had it. A classifier's is not saved.
  std::optional<Task> task;
  std::optional<Compiled> compiled;
  /// By whether they give probabilities, and by their flips.
  std::map<std::pair<bool, Flips>, std::optional<Function>> predict_steps;
  /// For a front end's callbacks: hears of each batch of `evaluate`, validation and `predict`,
  /// before and after it.
  std::function<void(std::int64_t batch, std::int64_t batches, bool is_done)> on_batch;
};

inline Model::State& model_state_of(const Model& model) {
  return detail::Access::model_state(model);
}

/// The step in `slot`, which is first made from `body` unless it is on the model's strategy.
const Function& step_of(const Model& model, std::optional<Function>& slot, const StepBody& body);

/// Fails, saying that `call` needs it, unless the model has been compiled.
Compiled& compiled_state(const Model& model, std::string_view call);

/// `compile`, with other options for `evaluate` and validation than for training.
void compile_apart(const Model& model, const CompileOptions& training,
                   const CompileOptions& scoring);

/// `Model::image_format` of the first input, or nothing if that is no image.
std::optional<image::Format> first_image_format(const Model& model);

/// The step of `predict`, for `run_padded`.
const Function& predict_step(const Model& model, const PredictOptions& options);

Scores evaluate_batches(const Model& model, const data::Dataset& batches,
                        const std::function<void()>& before_each = {});

/// `output` if the model has it, or for an empty name the only one.
std::string resolve_output(const Model& model, const std::string& output);

}  // namespace lockstep
