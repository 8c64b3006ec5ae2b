#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lockstep/data.hpp"
#include "lockstep/losses.hpp"
#include "lockstep/metrics.hpp"
#include "lockstep/mixing.hpp"
#include "lockstep/optimizers.hpp"
#include "lockstep/strategy.hpp"

#pragma GCC visibility push(default)

// What `Model::compile`, `fit`, `evaluate` and `predict` take and give.
namespace lockstep {

/// "loss" and each metric. With several outputs: "loss", "NAME_loss", "NAME_accuracy" and so on.
using Scores = Named<double>;
/// Each epoch's scores; those on validation data begin with "val_".
using History = std::vector<Scores>;

/// A dataset, named arrays, or plain arrays for a model with one input and one output.
///
/// Inputs are found by name. An output's target is the feature of its name; for a model's only
/// output it may also be "label", or the one numeric feature that is not an input.
class Examples {
 public:
  /// None.
  Examples();
  Examples(data::Dataset dataset);
  Examples(Arrays features);
  Examples(Array x, Array y);

  /// Opaque.
  struct [[gnu::visibility("hidden")]] State;

 private:
  friend struct detail::Access;
  explicit Examples(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

/// How one output is trained and scored. What is left empty comes from CompileOptions.
struct OutputOptions {
  Loss loss{};
  /// Its factor in the total loss.
  double loss_weight = 1;
  std::vector<Metric> metrics{};
  std::vector<double> class_weights{};
  std::string sample_weights{};
};

/// For `Model::compile`.
struct CompileOptions {
  Optimizer optimizer = Adam();
  Loss loss{};
  /// Each output gets metrics of these kinds; these objects themselves are not updated.
  std::vector<Metric> metrics{};
  /// A factor for each class, on the loss of its examples. It holds in training alone.
  std::vector<double> class_weights{};
  /// A feature that weighs each example, in the loss and the metrics. Training data must have it;
  /// in other data that lacks it, each example weighs 1.
  std::string sample_weights{};
  /// By name, for outputs that differ from the above.
  Named<OutputOptions> outputs{};
  /// Your own step for `fit`, in the place of the usual one. It returns scalars, or a value for
  /// each row, whose means over the examples become the epoch's scores. Without a `test_step`,
  /// `evaluate` and validation still use `loss` and `metrics`. Capture the model by reference.
  StepBody train_step{};
  /// `MixUp()` or `CutMix()`, for the training batches of a model with one input. Their metrics
  /// count the label that has the greater weight.
  Mixer mix{};
  /// The same as `train_step`, for `evaluate` and validation.
  StepBody test_step{};
};

class Model;

/// Where `fit` has got to.
struct FitProgress {
  const Model& model;
  Optimizer optimizer;
  /// Counted from 0, and the one that training ends before.
  int epoch = 0;
  int epochs = 0;
  /// The steps done in this epoch, and how many it has.
  std::int64_t step = 0;
  std::int64_t steps = 0;

  /// At the end of an epoch: its scores, its last update's rate, how long it took with validation,
  /// and how much of that its training steps spent waiting for their batches.
  Scores scores{};
  double learning_rate = 0;
  double seconds = 0;
  double input_seconds = 0;

  /// The callback's own numbers, kept from call to call and in checkpoints. A fit that starts at
  /// epoch 0 starts with none.
  Arrays memory{};
  /// Set it to end training: the epoch is scored as far as it got. Under MPI, all ranks stop if
  /// any sets it.
  bool stop = false;
};

/// Functions that `fit` calls. Any may be left out. Under MPI they run on every rank, and see the
/// same scores. callbacks.hpp has the usual ones.
struct Callback {
  std::function<void(FitProgress&)> before_epoch{};
  std::function<void(FitProgress&)> after_step{};
  std::function<void(FitProgress&)> after_epoch{};
  std::function<void(FitProgress&)> after_training{};
  /// Asked after each step, and before each batch of validation. On true, `fit` saves a checkpoint
  /// and throws Suspended; if it keeps no checkpoints, it stops.
  std::function<bool()> should_suspend{};
  /// Where `FitProgress::memory` lies between calls.
  std::shared_ptr<Arrays> memory = std::make_shared<Arrays>();
};

/// Thrown by a `fit` that has saved all that it needs to go on. Make the same call again.
class Suspended : public Error {
 public:
  explicit Suspended(const std::string& message, Location where = Location::current())
      : Suspended(message, {}, where) {}
  Suspended(const std::string& problem, const ErrorDetails& details,
            Location where = Location::current())
      : Error(ErrorKind::suspended, problem, details, where) {}
};

/// With a folder, `fit` resumes from the latest checkpoint there, and ends with the bits of an
/// unbroken run. Fits that follow one another, by `initial_epoch`, may share one.
struct FitCheckpoints {
  std::filesystem::path folder{};
  /// With neither of these, one is saved after each epoch. The start and the end always are.
  std::int64_t every_steps = 0;
  std::chrono::duration<double> every{};
  /// How many of the latest stay on disk.
  int keep = 3;
  /// Whatever else decides the result. A checkpoint with other settings is refused, by their name.
  Named<std::string> settings{};
};

/// With a folder, `fit` logs for TensorBoard: scores, weights, a few inputs, and what steps log.
struct FitLogs {
  std::filesystem::path folder{};
  /// The steps from one that is logged to the next.
  std::int64_t every = 10;
};

/// For `Model::fit`.
struct FitOptions {
  int epochs = 1;
  /// The global batch for examples that are not batched yet; 0 is 32. Arrays are also shuffled.
  std::int64_t batch_size = 0;
  /// An endless dataset needs this. Each epoch takes that many batches from where the last one
  /// stopped, going on into the next pass if need be. With 0, an epoch is one pass.
  std::int64_t steps_per_epoch = 0;
  /// Scored after each epoch.
  Examples validation{};
  /// Called in this order.
  std::vector<Callback> callbacks{};
  /// The epoch to start from, to go on where an earlier `fit` ended: it keys shuffling and
  /// augmentation. Training still ends before epoch `epochs`.
  int initial_epoch = 0;
  /// Report to the log sink. By default that is a bar on a terminal, and plain lines elsewhere.
  bool verbose = true;
  FitCheckpoints checkpoints{};
  FitLogs logs{};
};

/// For `Model::evaluate`.
struct EvaluateOptions {
  /// As in FitOptions.
  std::int64_t batch_size = 0;
};

/// The mirror images to predict on as well: none, one, or with up and down too, three.
enum class Flips : std::uint8_t { none, left_right, all };

/// For `Model::predict`.
struct PredictOptions {
  /// As in FitOptions.
  std::int64_t batch_size = 0;
  /// Features to hand back beside the outputs, row for row, such as an id.
  std::vector<std::string> keep{};
  /// Give each output's softmax over its last axis, or for one unit its sigmoid. An output that is
  /// the result of either already stays so.
  bool probabilities = false;
  /// Average over mirrored copies of the image inputs. Outputs that are images are mirrored back.
  Flips flips = Flips::none;
};

/// The mean of what several models predicted for the same examples. Whatever is not `f32`, such as
/// an id, must be equal in all, and is handed on.
Arrays average_predictions(const std::vector<Arrays>& predictions,
                           Location where = Location::current());

}  // namespace lockstep

#pragma GCC visibility pop
