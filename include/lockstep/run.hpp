#pragma once

#include <cstdint>
#include <filesystem>
#include <iosfwd>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "lockstep/model.hpp"
#include "lockstep/recipe_options.hpp"

#pragma GCC visibility push(default)

namespace lockstep::recipes {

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
  /// Those of the epoch whose weights it kept, or the means over its folds. A saved model has none.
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

}  // namespace lockstep::recipes

#pragma GCC visibility pop
