#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "lockstep/strategy.hpp"

#pragma GCC visibility push(default)

namespace lockstep::recipes {

/// How data is read.
struct DataOptions {
  /// The features or columns that hold these. Several labels give a model a head for each.
  std::optional<std::string> image{};
  std::vector<std::string> label{};
  std::optional<std::string> id{};
  /// `{height, width}` or `{height, width, channels}` of records that hold bare pixels.
  std::optional<Shape> raw_shape{};
  bool skip_bad_records = false;
  /// The folder that holds a list's images.
  std::optional<std::string> images{};
  /// Features or columns to pass over.
  std::vector<std::string> ignore{};
  /// Further paths, whose examples follow those of the call's own.
  std::vector<std::string> more{};
};

/// Where the work runs. What is unset comes from the strategy in scope, or else is the CPU's.
struct RunningOptions {
  std::optional<std::string> strategy{};
  std::optional<int> threads{};
  std::optional<std::string> precision{};
  bool exact = false;
  bool profile = false;
  /// These four are for GPUs, as in StrategyOptions.
  bool deterministic = false;
  std::vector<std::int64_t> visible_devices{};
  std::optional<double> memory_fraction{};
  std::optional<bool> preallocate{};

  bool operator==(const RunningOptions&) const = default;
};

/// For `train`. Each is the option of `lockstep train` with that name, and takes the same choices.
/// They come in the order of its help.
struct Options {
  /// The run's folder.
  std::optional<std::string> out{};
  /// "fast" or "best": values for the options that are unset.
  std::optional<std::string> preset{};

  /// "classify", "multi-label" or "regress".
  std::optional<std::string> task{};
  /// The first decides what is best.
  std::vector<std::string> metric{};
  /// One for each label.
  std::vector<double> head_weights{};
  std::optional<std::string> class_names{};

  DataOptions data{};
  std::optional<std::string> val{};
  std::optional<double> val_split{};
  std::optional<int> folds{};
  std::optional<std::string> group{};
  std::optional<std::string> fold_column{};
  std::optional<std::string> only_fold{};
  std::optional<bool> final_model{};
  /// More data, and the file of predictions that labels it.
  std::optional<std::string> unlabelled{};
  std::optional<std::string> pseudo_labels{};
  std::optional<double> min_confidence{};
  std::vector<std::string> columns{};
  std::optional<Extent> size{};
  std::optional<std::string> fit{};
  std::optional<std::string> alpha{};
  /// Such as "0:4095".
  std::optional<std::string> pixel_range{};
  std::vector<std::string> augment{};

  std::optional<std::string> model{};
  std::optional<std::string> weights{};
  /// A run whose weights to start from.
  std::optional<std::string> from{};
  std::optional<std::string> backbone{};
  std::optional<std::string> pool{};
  std::optional<std::string> head{};
  std::vector<std::int64_t> hidden{};
  std::optional<std::string> activation{};
  std::optional<double> dropout{};

  std::optional<std::int64_t> batch{};
  std::optional<int> epochs{};
  std::optional<int> freeze_epochs{};
  std::optional<std::string> optimizer{};
  std::optional<double> lr{};
  std::optional<std::string> schedule{};
  std::optional<double> weight_decay{};
  std::optional<double> layer_decay{};
  std::optional<double> ema{};
  std::optional<bool> keep_best{};
  std::optional<int> patience{};
  std::optional<std::string> loss{};
  std::optional<double> label_smoothing{};
  std::optional<std::string> class_weight{};
  std::optional<std::uint64_t> seed{};

  RunningOptions running{};
  /// A number of steps, or a time.
  std::optional<std::variant<std::int64_t, std::chrono::duration<double>>> checkpoint_every{};
  std::optional<std::chrono::duration<double>> time_limit{};
  bool overwrite = false;

  /// These three are for programs alone. This one sends progress to the log sink.
  bool verbose = true;
  /// Catch SIGTERM and Ctrl-C while training, as `SuspendOnSignal` does.
  bool suspend_on_signal = false;
  /// Asked after each step. On true, the run is saved and Suspended is thrown.
  std::function<bool()> should_suspend{};
};

/// What a front end needs in order to offer one of the Options.
struct OptionInfo {
  /// As text, a `size` is "224" or "137x236", a `shape` "32x32x3", a `duration` "2h50m", and an
  /// `interval` a number of steps or a duration.
  enum class Type : std::uint8_t { flag, integer, real, text, size, shape, duration, interval };

  /// As the member is called: "freeze_epochs".
  std::string name{};
  Type type = Type::text;
  bool is_list = false;
  /// Empty where any value of the type may be given.
  std::vector<std::string> choices{};
  /// For a page of help: a phrase, what happens if it is unset, a word that stands for its value,
  /// and the heading that it comes under.
  std::string help{};
  std::string when_unset{};
  std::string placeholder{};
  std::string group{};
  /// What Keras and other tools call it. These are for hints, and are not accepted.
  std::vector<std::string> foreign_names{};
};

/// Every option that has a name in the tool, in the order of its help.
std::vector<OptionInfo> list_options();

/// Sets an option from text: one value, or a list's items. A name may be in any letter case, with
/// `-` or `_`. An unknown name, or a value that the option does not take, is an error.
void set_option(Options& options, const std::string& name, const std::vector<std::string>& values,
                Location where = Location::current());

/// One line of a config file.
struct ConfigLine {
  /// Such as "train.conf:3".
  std::string place;
  /// In lower case, and with `_` between its words.
  std::string name;
  std::string value;
};

/// Reads lines of `NAME = VALUE`, and passes over blank lines and comments.
std::vector<ConfigLine> read_config(const std::filesystem::path& file,
                                    Location where = Location::current());

/// The options that `train` would use on this data. Each one that shapes the run and applies to its
/// model is set, and those that were set stay as they are.
Options settle(const std::string& data, const Options& options = {},
               Location where = Location::current());

/// Opens the strategy that the options name, or gives the one in scope if none of them is set.
Strategy make_strategy(const RunningOptions& options, Location where = Location::current());

}  // namespace lockstep::recipes

#pragma GCC visibility pop
