#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "lockstep/named.hpp"

// The commands, and their options as the user gave them. An empty option gets its default later,
// from the model and the data.
namespace lockstep::cli {

/// Wrong usage that only shows after parsing. It ends the program with status 2.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct RunningOptions {
  std::string strategy = "cpu";
  int threads = 0;
  std::string precision = "f32";
  bool profile = false;
};

struct DataOptions {
  std::string path;
  std::string image;
  /// Several make a head each.
  std::vector<std::string> labels;
  std::string id;
  std::string raw_shape;
  bool skip_bad_records = false;
};

struct TrainCommand {
  DataOptions data;
  RunningOptions running;
  std::string out;
  std::string val;
  std::optional<double> val_split;
  /// 0 is none.
  int folds = 0;
  std::vector<std::string> columns;
  std::string size;
  std::vector<std::string> augment;
  std::string model;
  std::string weights;
  std::string backbone;
  std::string pool;
  std::string head;
  std::vector<std::int64_t> hidden;
  std::string activation;
  std::string class_weight = "none";
  std::optional<std::int64_t> batch;
  std::optional<int> epochs;
  int freeze_epochs = 0;
  std::string optimizer = "adam";
  std::optional<double> lr;
  std::string loss;
  std::uint64_t seed = 0;
  bool overwrite = false;
  /// One of these two is 0.
  std::int64_t checkpoint_steps = 0;
  std::chrono::duration<double> checkpoint_time = std::chrono::minutes(5);
  /// 0 is none.
  std::chrono::duration<double> time_limit{};
};

/// `running.strategy` is the target.
struct CheckCommand {
  TrainCommand training;
  bool json = false;
};

struct ScanCommand {
  /// What the trials share. Its `out` is the scan's folder.
  TrainCommand training;
  /// The options of `training` that were given and that decide the results, as "--lr".
  Named<std::string> given;
  /// What each `--try` gave after its option's name.
  Named<std::string> tries;
  std::string metric;
  std::int64_t trials = 0;
  double fraction = 0;
  bool halving = false;
  int parallel = 1;
};

/// What `evaluate` and `predict` share.
struct InferenceOptions {
  std::string run;
  DataOptions data;
  RunningOptions running;
  std::int64_t batch = 32;
};

struct EvaluateCommand : InferenceOptions {
  bool json = false;
};

struct PredictCommand : InferenceOptions {
  std::string out;
  bool probabilities = false;
  std::string flips = "none";
  /// Further runs to average with.
  std::vector<std::string> with;
};

struct RetrieveCommand : InferenceOptions {
  /// These two take the place of `data.path`.
  std::string index;
  std::string queries;
  std::int64_t top = 100;
  bool rerank = false;
  std::int64_t shortlist = 100;
  std::string out;
  std::string save_index;
  std::string picture;
  bool json = false;
};

struct BenchCommand {
  RunningOptions running;
  std::string model = "resnet18";
  std::string size = "224";
  std::int64_t batch = 32;
  int steps = 5;
  bool json = false;
};

/// `data verify`, and what the other two `data` commands share with it.
struct VerifyCommand {
  DataOptions data;
  bool json = false;
};

struct InspectCommand : VerifyCommand {
  std::string preview;
  std::string size;
  std::vector<std::string> augment;
  std::uint64_t seed = 0;
};

struct PackCommand : VerifyCommand {
  std::string out;
  std::optional<std::int64_t> shards;
  std::string size;
  std::vector<std::string> keep;
  std::uint64_t seed = 0;
  bool overwrite = false;
};

struct ExportCommand {
  std::string run;
  std::string format;
  std::string out;
  std::int64_t batch = 1;
};

struct DevicesCommand {};

void run(const TrainCommand& command);
void run(const ScanCommand& command);
void run(const EvaluateCommand& command);
void run(const PredictCommand& command);
void run(const RetrieveCommand& command);
void run(const BenchCommand& command);
void run(const InspectCommand& command);
void run(const VerifyCommand& command);
void run(const PackCommand& command);
void run(const CheckCommand& command);
void run(const ExportCommand& command);
void run(const DevicesCommand& command);

/// Sets options of `train` by name, as the command line would, but with + between a list's items.
TrainCommand with_options(TrainCommand command, const Named<std::string>& options);

/// What `--model` takes.
std::vector<std::string> model_names();
/// What `--augment` takes.
std::vector<std::string> augmentation_names();

}  // namespace lockstep::cli
