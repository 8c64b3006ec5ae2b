#pragma once

#include <chrono>
#include <concepts>
#include <filesystem>
#include <functional>
#include <iosfwd>
#include <memory>
#include <string>
#include <vector>

#include "lockstep/callbacks.hpp"
#include "lockstep/model.hpp"
#include "lockstep/splits.hpp"

#pragma GCC visibility push(default)

/// Hyperparameter scans, and k-fold cross-validation.
namespace lockstep::tune {

/// A word or a number, held as the text that trials.csv shows.
struct Value {
  Value(std::string text) : text(std::move(text)) {}
  Value(const char* text) : text(text) {}
  Value(double number);
  Value(std::integral auto number) : text(std::to_string(number)) {}

  std::string text;
};

/// What one parameter may be: a list, such as `{"relu", "elu"}`, or one of the three below.
struct Range {
  enum class Kind : std::uint8_t { list, uniform, log_uniform };

  Range(std::initializer_list<Value> list) : list(list) {}
  Range(std::vector<Value> list) : list(std::move(list)) {}

  /// A list has `list`, and the other kinds have `low` and `high`.
  Kind kind = Kind::list;
  std::vector<Value> list;
  double low = 0;
  double high = 0;
};

/// `count` evenly spaced values from `first` up to, but not including, `end`, as in Talos:
/// `steps(20, 50, 5)` is 20, 26, 32, 38, 44. Between whole numbers that are at least `count` apart,
/// they are rounded down to whole numbers.
Range steps(double first, double end, int count, Location where = Location::current());
/// Any number from `low` to `high`.
Range uniform(double low, double high, Location where = Location::current());
/// The same, with each power of ten as likely as any other.
Range log_uniform(double low, double high, Location where = Location::current());

/// In the grid, the last parameter changes fastest.
using Space = Named<Range>;

/// One point of a space, as the trial function sees it. Asking for a parameter that the space
/// lacks, or as the wrong type, ends the scan with an error.
class Trial {
 public:
  /// From 1.
  [[nodiscard]] std::int64_t number() const;
  /// A parameter's value, as a word, a number or a whole number.
  [[nodiscard]] std::string text(const Name& parameter) const;
  [[nodiscard]] double real(const Name& parameter) const;
  [[nodiscard]] int integer(const Name& parameter) const;

  /// The epochs to train up to, where a whole training has `full`: fewer in halving's early rounds.
  [[nodiscard]] int epochs(int full) const;
  /// For `FitOptions::checkpoints`, so that a later round or a restart goes on where training
  /// stopped. The nth call gives the nth fit a folder of its own, so folds may each ask. Folders
  /// named "checkpoints" in the trial's own are removed once it has ended.
  [[nodiscard]] FitCheckpoints checkpoints() const;
  /// For files of your own. The best trial's is copied to the scan's folder, as "best".
  [[nodiscard]] std::filesystem::path folder() const;
  /// Saves a model in that folder, in the place of one from an earlier round.
  void save(const Model& model, Location where = Location::current()) const;

  /// Opaque.
  struct [[gnu::visibility("hidden")]] State;

 private:
  friend struct detail::Access;
  explicit Trial(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

/// Trains, and returns scores such as the last of `fit`'s. It should depend on the trial alone, and
/// with `parallel`, several threads call it at once. If it throws, or a score is not finite, the
/// trial has failed and the scan goes on; only Suspended ends the scan, and is passed on.
using TrialFunction = std::function<Scores(const Trial& trial)>;

/// For `scan`.
struct ScanOptions {
  /// What ranks the trials. Ties go to the lower "val_loss", and then to the earlier trial.
  Monitor metric{};
  /// With either of these, points are drawn at random and without repeats: so many, or this share
  /// of the grid, whichever is less. With neither, the whole grid is tried in order.
  std::int64_t trials = 0;
  double fraction = 0;
  std::uint64_t seed = 0;
  /// From 2 on, successive halving: after each round, one in so many trials goes on, to so many
  /// times the epochs. The trial function must then ask `Trial::epochs`.
  int halving = 0;
  /// No trial begins after this, but for the first. 0 is no limit.
  std::chrono::duration<double> time_limit{};
  /// How many trials run side by side, and the threads of each; 0 shares the cores out evenly. A
  /// strategy that is made in a trial gets that many, unless it names a number itself.
  int parallel = 1;
  int threads = 0;
  /// Whatever else decides the results. A restart with other settings is refused, by their name.
  Named<std::string> settings{};
  /// Start anew, in the place of a scan that is in the folder.
  bool overwrite = false;
  /// Print a line for each trial on standard error.
  bool verbose = true;
};

/// What became of a trial.
struct Outcome {
  /// Under halving, a trial is `paused` between rounds, and `stopped` if it was too weak to go on.
  enum class Status : std::uint8_t { done, paused, stopped, failed };

  std::int64_t number = 0;
  Named<std::string> parameters{};
  Status status = Status::done;
  /// The last round that it ran in, from 1, and its scores there unless it failed.
  int round = 1;
  Scores scores{};
  /// Why it failed.
  std::string error{};
  int threads = 0;
  double seconds = 0;
};

/// What `scan` gives.
struct Results {
  /// An error if no trial is done.
  [[nodiscard]] const Outcome& best(Location where = Location::current()) const;

  /// The best first, and the failed last.
  std::vector<Outcome> trials;
  /// False if the time limit came first. The same call goes on from there.
  bool finished = true;
};

/// Prints the trials as a table.
std::ostream& operator<<(std::ostream& out, const Results& results);

/// Runs a trial for points of a space, in one process. Each is recorded in `folder` as it ends,
/// with trials.csv, report.html and the best trial's files beside it, and the same call again runs
/// only those that are missing. Inside a scope, each trial gets a new strategy of that kind.
Results scan(const std::filesystem::path& folder, const Space& space, const TrialFunction& trial,
             const ScanOptions& options = {}, Location where = Location::current());

/// Makes a new model, and compiles and fits it. Folds count from 1.
using FoldFunction = std::function<Model(const data::Split& split, int fold)>;

/// For `cross_validate`.
struct CrossValidationOptions {
  int folds = 5;
  data::SplitOptions split{};
  /// A stage that the examples need before a model takes them, such as `image::decode`. It is
  /// applied for scoring and predicting; the function gets its split without it.
  data::Transform prepare{};
  PredictOptions predict{};
};

/// What `cross_validate` gives.
struct CrossValidation {
  /// Each fold's scores on its validation part, named "val_loss" and so on, and their means.
  std::vector<Scores> folds;
  Scores scores;
  /// For each example in the dataset's order, what the model that never saw it predicts, and under
  /// "fold" that model's number.
  Arrays predictions;
};

/// Trains a model on each of `data::folds`. The dataset must not be shuffled or batched yet.
CrossValidation cross_validate(const data::Dataset& dataset, const FoldFunction& train,
                               const CrossValidationOptions& options = {},
                               Location where = Location::current());

}  // namespace lockstep::tune

#pragma GCC visibility pop
