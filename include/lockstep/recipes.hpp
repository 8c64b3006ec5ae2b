#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "lockstep/model.hpp"
#include "lockstep/tune.hpp"

#pragma GCC visibility push(default)

/// From a path of data to a finished run: all that the `lockstep` command does. A `data` argument
/// is a path that `data::images` or `data::table` opens. An option that is left empty is unset, and
/// gets its value from the data, the model and the other options. Options that are malformed or do
/// not fit together give an Error of the kind `usage`.
namespace lockstep::recipes {

// Options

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
  bool profile = false;
  bool deterministic = false;
  std::vector<std::int64_t> visible_devices{};
  std::optional<double> memory_fraction{};
  bool no_preallocate = false;
  bool exact = false;

  bool operator==(const RunningOptions&) const = default;
};

/// For `train`. Each is the option of `lockstep train` with that name, and takes the same choices.
struct Options {
  /// The run's folder.
  std::optional<std::string> out{};
  DataOptions data{};
  std::optional<std::string> val{};
  std::optional<double> val_split{};
  std::optional<int> folds{};
  std::vector<std::string> columns{};
  std::optional<Extent> size{};
  std::vector<std::string> augment{};

  std::optional<std::string> model{};
  std::optional<std::string> weights{};
  std::optional<std::string> backbone{};
  std::optional<std::string> pool{};
  std::optional<std::string> head{};
  std::vector<std::int64_t> hidden{};
  std::optional<std::string> activation{};

  std::optional<std::int64_t> batch{};
  std::optional<int> epochs{};
  std::optional<int> freeze_epochs{};
  std::optional<std::string> optimizer{};
  std::optional<double> lr{};
  std::optional<std::string> loss{};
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

  /// "fast" or "best": values for the options that are unset.
  std::optional<std::string> preset{};
  std::optional<double> label_smoothing{};
  std::optional<double> weight_decay{};
  std::optional<double> layer_decay{};
  std::optional<double> ema{};
  std::optional<bool> keep_best{};
  std::optional<std::string> fit{};
  std::optional<std::string> alpha{};
  /// Such as "0:4095".
  std::optional<std::string> pixel_range{};
  /// "classify", "multi-label" or "regress".
  std::optional<std::string> task{};
  /// The first decides what is best.
  std::vector<std::string> metric{};
  /// One for each label.
  std::vector<double> head_weights{};
  std::optional<std::string> class_names{};
  std::optional<std::string> group{};
  std::optional<std::string> fold_column{};
  std::optional<std::string> only_fold{};
  std::optional<bool> final_model{};
  std::optional<int> patience{};
  std::optional<double> dropout{};
  std::optional<std::string> schedule{};
  /// A run whose weights to start from.
  std::optional<std::string> from{};
  /// More data, and the file of predictions that labels it.
  std::optional<std::string> unlabelled{};
  std::optional<std::string> pseudo_labels{};
  std::optional<double> min_confidence{};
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

// Using a run

/// For `Run::evaluate`. Features that are unset are those that the run was trained with.
struct EvaluateOptions {
  DataOptions data{};
  std::int64_t batch = 32;
  /// These four are as in PredictOptions.
  Flips flips = Flips::none;
  std::vector<std::filesystem::path> with{};
  bool average_folds = false;
  std::string task{};
};

/// For `Run::predict`.
struct PredictOptions {
  /// These two are as in EvaluateOptions.
  DataOptions data{};
  std::int64_t batch = 32;
  Flips flips = Flips::none;
  /// Further runs of the same classes to average with.
  std::vector<std::filesystem::path> with{};
  /// Give the table a column for each class.
  bool probabilities = false;
  /// As in CsvOptions.
  bool formula_guard = true;
  /// Take the mean of a run's folds in the place of its final model.
  bool average_folds = false;
  /// As in Options, for a saved model that does not say what its outputs are.
  std::string task{};
  /// A sample submission. The table then has its header, its ids and their order.
  std::filesystem::path like{};
  /// "label", "probability", "tags", "columns" or "rows", where the sample leaves that open.
  std::string form{};
};

/// What `Run::predict` gives. Heads go by their labels' names, and an only head by its output's.
struct Predictions {
  std::vector<std::string> ids;
  /// For each head, each example's likeliest class, or its tags. A regression has none.
  Named<std::vector<std::string>> labels;
  /// For each head, `f32[examples, classes]`, in the order of `Model::classes`. For a regression
  /// these are the predicted values.
  Arrays probabilities;
  /// The same as text: the header and the rows that `write_predictions` writes.
  std::vector<std::vector<std::string>> table;
};

/// For `Run::retrieve`.
struct RetrieveOptions {
  /// These two are as in EvaluateOptions. Labels need not be among the run's classes.
  DataOptions data{};
  std::int64_t batch = 32;
  /// The matches for each query.
  std::int64_t top = 100;
  /// Verify each query's first `shortlist` matches by their local features.
  bool rerank = false;
  std::int64_t shortlist = 100;
  /// Files to write: the matches as CSV, the index's descriptors, and a picture of the first query
  /// beside its best match.
  std::filesystem::path out{};
  std::filesystem::path save_index{};
  std::filesystem::path picture{};
  /// As in CsvOptions.
  bool formula_guard = true;
  /// A sample submission, whose header, queries and way of spelling ids `out` then has.
  std::filesystem::path like{};
};

/// What `Run::retrieve` gives.
struct Matches {
  /// A header, and for each query its id and up to `most` ids with spaces between them.
  [[nodiscard]] std::vector<std::vector<std::string>> table(std::int64_t most) const;

  /// The queries' ids, and for each the ids of its matches, the best first.
  std::vector<std::string> queries;
  std::vector<std::vector<std::string>> found;
  /// The numbers of "index" images and "queries"; with labels "map", and after a rerank
  /// "global_map" too.
  Scores scores;
};

/// For `Run::embed` and `embed`.
struct EmbedOptions {
  /// These two are as in EvaluateOptions.
  DataOptions data{};
  std::int64_t batch = 32;
  /// A file to write, "NAME.npy". The ids go beside it, in "NAME.ids.csv".
  std::filesystem::path out{};
  /// For a backbone alone, as in Options.
  std::optional<Extent> size{};
  std::optional<std::string> weights{};
  /// As in CsvOptions.
  bool formula_guard = true;
};

/// What those two give.
struct Embeddings {
  std::vector<std::string> ids;
  /// `f32[examples, features]`.
  Array features;
};

/// For `Run::explain`.
struct ExplainOptions {
  /// These two are as in EvaluateOptions.
  DataOptions data{};
  std::int64_t batch = 32;
  /// A folder to write: each image beside its heat map as a PNG file, and "index.csv".
  std::filesystem::path out{};
  /// Which of several heads to explain, by its label's name; by default the first.
  std::string head{};
  /// As in CsvOptions.
  bool formula_guard = true;
};

/// What `Run::explain` gives.
struct Explanations {
  std::vector<std::string> ids;
  /// What each map speaks for: the likeliest class or tag, or a regression's first target.
  std::vector<std::string> labels;
  /// `f32[examples]`: the probability of that, or the predicted value.
  Array probabilities;
  /// `f32[examples, rows, columns]`, from 0 to 1, on a grid over the image as the model saw it.
  Array heat_maps;
};

/// A training example whose label looks wrong to the model of the fold that never saw it.
struct SuspectLabel {
  std::string id;
  std::string head;
  std::string label;
  /// The class that this model gives, and its probability.
  std::string suggestion;
  double probability = 0;
};

/// For `Run::export_to`.
struct ExportOptions {
  /// "onnx", "stablehlo" or "timm".
  std::string format{};
  /// The examples that a StableHLO program takes.
  std::int64_t batch = 1;
};

/// A finished run, which prepares data as its training did. A copy is the same run. Under MPI every
/// rank makes each call, and the chief writes.
class Run {
 public:
  /// Opens a folder from `train` or `Model::save`, on the strategy in scope.
  explicit Run(const std::filesystem::path& folder, Location where = Location::current());

  [[nodiscard]] const std::filesystem::path& folder() const;
  [[nodiscard]] const Model& model() const;
  /// The settled options that shaped it. A model that a program saved has none set.
  [[nodiscard]] const Options& options() const;
  /// The last epoch's scores, or with folds the means of theirs. A saved model has none.
  [[nodiscard]] Scores scores(Location where = Location::current()) const;
  /// The page about its training, as HTML.
  [[nodiscard]] std::string report(Location where = Location::current()) const;

  /// The number of "examples", and their scores by the run's loss and metrics.
  [[nodiscard]] Scores evaluate(const std::string& data, const EvaluateOptions& options = {},
                                Location where = Location::current()) const;
  [[nodiscard]] Predictions predict(const std::string& data, const PredictOptions& options = {},
                                    Location where = Location::current()) const;
  /// Predicts into a CSV file, whose place is checked before the work begins. Unlike `predict`,
  /// this and the next hold no more than a batch in memory.
  void write_predictions(const std::string& data, const std::filesystem::path& file,
                         const PredictOptions& options = {},
                         Location where = Location::current()) const;
  /// The same rows with tabs between their cells, each of which is made `printable`.
  void print_predictions(const std::string& data, std::ostream& out,
                         const PredictOptions& options = {},
                         Location where = Location::current()) const;
  /// Ranks an index's images for each query. The index may also be a file from `save_index`.
  [[nodiscard]] Matches retrieve(const std::string& index, const std::string& queries,
                                 const RetrieveOptions& options = {},
                                 Location where = Location::current()) const;
  /// The features that the run's heads read, for each example.
  Embeddings embed(const std::string& data, const EmbedOptions& options = {},
                   Location where = Location::current()) const;
  /// For each image, where the evidence for its prediction lies.
  Explanations explain(const std::string& data, const ExplainOptions& options = {},
                       Location where = Location::current()) const;
  /// For a run of classes that has folds. The most doubtful come first.
  [[nodiscard]] std::vector<SuspectLabel> suspect_labels(
      Location where = Location::current()) const;
  /// Writes the model for other programs.
  void export_to(const std::filesystem::path& file, const ExportOptions& options,
                 Location where = Location::current()) const;

  /// Opaque.
  struct [[gnu::visibility("hidden")]] State;

 private:
  friend struct detail::Access;
  explicit Run(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

/// The pooled features of a pretrained backbone, which is named as the option `model` names it.
Embeddings embed(const std::string& backbone, const std::string& data,
                 const EmbedOptions& options = {}, Location where = Location::current());

// Training

/// Trains into `options.out`. An unfinished run there is resumed, and a finished one is opened, if
/// it had the same data and options. A time limit or a request to suspend throws Suspended, after
/// which the same call goes on.
Run train(const std::string& data, const Options& options, Location where = Location::current());

/// Compiles the step that `train` would run on `target`, and does not run it.
Footprint check(const std::string& data, const Strategy& target, const Options& options = {},
                Location where = Location::current());

/// For `scan`.
struct ScanOptions {
  /// The score that ranks the trials, such as "val_auc": by default the one that `keep_best` goes
  /// by.
  std::optional<std::string> metric{};
  /// These four are as in tune::ScanOptions. Halving keeps one trial in three.
  std::int64_t trials = 0;
  double fraction = 0;
  bool halving = false;
  int parallel = 1;
};

/// Trains a run for points of a space, into `options.out`, and copies the best to "best" there. The
/// space's names are options, and a list's items have `+` between them: `{"hidden", {"64+32"}}`.
tune::Results scan(const std::string& data, const tune::Space& space, const Options& options,
                   const ScanOptions& scan_options = {}, Location where = Location::current());

/// The network that `train` builds for a choice of `model`, with random weights, for RGB images. It
/// is compiled with Adam, and with its usual loss and metrics.
Model make_classifier(const std::string& model, Extent size, std::int64_t classes,
                      Location where = Location::current());

// Looking at data. These also take data without labels, and records without images.

/// For `inspect`.
struct InspectOptions {
  DataOptions data{};
  /// A PNG or JPEG file for a sheet of images, as `train` prepares them with the other options.
  std::filesystem::path preview{};
  std::optional<Extent> size{};
  std::vector<std::string> augment{};
  std::uint64_t seed = 0;
  std::optional<std::string> fit{};
};

/// What `inspect` has found.
struct Inspection {
  /// The least and the greatest of some numbers, if there were any.
  using Bounds = std::optional<std::pair<std::int64_t, std::int64_t>>;

  /// One feature, over the `records` that have it.
  struct Feature {
    std::string name;
    /// Such as "i64", or "f32 or i64".
    std::string dtype;
    std::int64_t records = 0;
    /// None where the shapes differ.
    std::optional<Shape> shape{};
    /// Of its number of elements, of its integers, and of its strings' sizes.
    Bounds length{};
    Bounds values{};
    Bounds bytes{};
  };

  /// A sample of images from all over the set.
  struct Images {
    std::int64_t sampled = 0;
    std::int64_t undecodable = 0;
    /// What was wrong with the first of those.
    std::string error{};
    Bounds height{};
    Bounds width{};
    Bounds channels{};
  };

  data::Layout layout{};
  std::int64_t records = 0;
  std::vector<Feature> features{};
  /// A table's columns of numbers.
  std::vector<std::string> columns{};
  std::optional<Images> images{};
  /// The label's name, and each class with its number of records.
  std::string label{};
  std::vector<std::pair<std::string, std::int64_t>> classes{};
  /// Why there are no labels, or no images.
  std::string note{};
};

/// Reads every example, and decodes a sample of the images.
Inspection inspect(const std::string& data, const InspectOptions& options = {},
                   Location where = Location::current());

/// What `verify` or `pack` has read.
struct RecordCounts {
  /// The number of good records, and what is wrong with each of the others.
  std::int64_t records = 0;
  std::vector<std::string> faults{};
  /// The files that `pack` wrote.
  std::int64_t shards = 0;
};

/// Reads and decodes every example. A bad one is listed, and is no error.
RecordCounts verify(const std::string& data, const DataOptions& options = {},
                    Location where = Location::current());

/// For `pack`.
struct PackOptions {
  DataOptions data{};
  /// By default there is one for each 2,048 records.
  std::optional<std::int64_t> shards{};
  /// Without it, image files are stored as they are.
  std::optional<Extent> size{};
  /// Further features or columns to store.
  std::vector<std::string> keep{};
  /// Keys the order of labelled records.
  std::uint64_t seed = 0;
  /// Replace shards that are in the folder.
  bool overwrite = false;
};

/// Writes TFRecord shards into a folder, where they appear only once all are written.
RecordCounts pack(const std::string& data, const std::filesystem::path& out,
                  const PackOptions& options = {}, Location where = Location::current());

}  // namespace lockstep::recipes

#pragma GCC visibility pop
