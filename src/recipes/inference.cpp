// Applies a finished run to data: evaluate and predict.
#include <fmt/format.h>

#include <algorithm>
#include <ostream>

#include "core/call_site.hpp"
#include "core/fail.hpp"
#include "io/csv_writer.hpp"
#include "recipes/output.hpp"
#include "recipes/predictions.hpp"
#include "recipes/run.hpp"
#include "recipes/sources.hpp"
#include "strategy/ranks.hpp"
#include "train/feeding.hpp"
#include "train/model_state.hpp"

namespace lockstep::recipes {
namespace {

/// Features that `train` was told about stay chosen.
DataOptions features_for(const Run::State& run, const DataOptions& given, bool labelled) {
  DataOptions features = run.with_remembered_features(given);
  const Heads heads = heads_of(run.model);
  // Several heads are named after their labels, and an only head's is in the record.
  const auto is_head = [&](const std::string& name) { return heads.contains(name); };
  if (heads.size() > 1 ? !std::ranges::all_of(given.label, is_head) : given.label.size() > 1) {
    fail(ErrorKind::usage, "{} does not fit the run's heads: {}.", OptionName("label"),
         fmt::join(heads.names(), ", "), Hint("Leave it out."));
  }
  if (heads.size() > 1 || (!labelled && takes_images(run.model))) {
    features.label.clear();
  } else if (given.label.empty()) {
    features.label = run.record.options.data.label;
  }
  return features;
}

/// A model that a program saved may have its own name for its input.
data::Dataset as_input_of(const Model& model, const data::Dataset& examples,
                          const std::string& feature) {
  const std::string input = model.input_names()[0];
  if (input == feature) return examples;
  return examples.map([input, feature](Arrays example) {
    example.set(input, example[feature]);
    example.erase(feature);
    return example;
  });
}

data::Dataset open_table(const Model& model, const std::string& path, Probed& found,
                         const DataOptions& source, bool labelled) {
  if (!found.has_columns()) {
    fail(ErrorKind::bad_data, "the run takes no images, and {} is not a table of numbers.",
         Subject(path), Hint("Give a CSV file with the columns that it was trained on."));
  }
  data::TableOptions options = table_options(source);
  options.columns = model.columns();
  options.labelled = labelled;
  if (labelled) options.classes = model.classes();
  const data::TableSet set = found.table(options);
  if (options.columns.empty()) {
    found.remarks.warn(
        "The model has no names for its columns, and takes them by position: {}. "
        "To have them found by name, call set_columns before saving it.",
        quoted_list(set.columns));
  }
  return as_input_of(model, set.dataset, "features");
}

/// The data, as the run's model wants it.
data::Dataset open_for(const Run& run, const std::string& path, const DataOptions& given,
                       bool labelled, InputFiles& inputs) {
  const Model& model = run.model();
  const DataOptions source = features_for(state_of(run), given, labelled);
  data::ImageOptions features = image_options(source);
  features.labelled = labelled;
  fix_classes(features, heads_of(model));
  Probed found(path, source, labelled ? data::Purpose::scoring : data::Purpose::everything,
               features);
  data::Dataset examples =
      takes_images(model)
          ? as_input_of(
                model,
                found.images(features).dataset.map(image::decode("image", model.image_format())),
                "image")
          : open_table(model, path, found, source, labelled);
  report(found.remarks);
  inputs.add(found.inputs);
  if (source.skip_bad_records) {
    examples = checked(examples, false);
    report_skipped(examples);
  }
  return examples;
}

/// The run, and those that it is to be averaged with.
std::vector<Run> ensemble_of(const Run& first, const PredictOptions& options) {
  require_count("batch", options.batch);
  std::vector<Run> runs = {first};
  const Heads heads = heads_of(first.model());
  for (const std::filesystem::path& other : options.with) {
    if (std::ranges::is_permutation(heads_of(runs.emplace_back(other).model()), heads)) continue;
    fail("{} has other heads or classes than {}.", Subject(other), first.folder().string(),
         OptionName("with"), Hint("Average runs that were trained on the same labels."));
  }
  return runs;
}

/// The averaged predictions of some runs, batch by batch. Each prepares the examples in its own
/// way.
class Predictor {
 public:
  Predictor(const Run& first, const std::string& path, const PredictOptions& options)
      : table(heads_of(first.model()), options.probabilities) {
    for (const Run& run : ensemble_of(first, options)) {
      const data::Dataset examples = open_for(run, path, options.data, false, inputs);
      passes_.emplace_back(
          predict_step(run.model(), {.probabilities = true, .flips = options.flips}),
          as_batches(run.model(), examples, options.batch, Mode::inference),
          std::vector<std::string>{"id"});
      inputs.add(files_of(run));
      if (passes_.back().size() == passes_[0].size()) continue;
      fail("the runs find different examples in {}.", Subject(path),
           Hint("Leave out {}.", OptionName("skip_bad_records")));
    }
  }

  void for_each_batch(const std::function<void(const Arrays& results)>& take) const {
    for (std::int64_t batch = 0; batch < passes_[0].size(); ++batch) {
      std::vector<Arrays> results;
      results.reserve(passes_.size());
      for (const PaddedPass& pass : passes_) results.push_back(pass.run(batch));
      take(results.size() == 1 ? results[0] : average_predictions(results));
    }
  }

  /// The chief gets the header, once there are rows for it, and then each of those.
  void for_each_row(const Strategy& strategy,
                    const std::function<void(const io::CsvRow&)>& take) const {
    bool has_header = false;
    for_each_batch([&](const Arrays& results) {
      on_chief(strategy, "predictions", [&] {
        for (std::int64_t i = 0; i < results["id"].elements(); ++i) {
          const io::CsvRow row = table.row(results, i);
          if (!std::exchange(has_header, true)) take(table.header());
          take(row);
        }
      });
    });
  }

  PredictionTable table;
  InputFiles inputs;

 private:
  std::vector<PaddedPass> passes_;
};

}  // namespace

Scores Run::evaluate(const std::string& data, const EvaluateOptions& options,
                     Location where) const {
  const CallSite site(where);
  require_count("batch", options.batch);
  const Scope scope = model().strategy().scope();
  InputFiles inputs;
  const data::Dataset batches =
      open_for(*this, data, options.data, true, inputs).batch(options.batch);
  compile_classifier(model());
  Scores results = {{"examples", static_cast<double>(batches.examples())}};
  for (const auto& [name, value] : model().evaluate(batches)) results.set(name, value);
  return results;
}

Predictions Run::predict(const std::string& data, const PredictOptions& options,
                         Location where) const {
  const CallSite site(where);
  const Scope scope = model().strategy().scope();
  const Predictor predictor(*this, data, options);
  Predictions all{
      .ids = {}, .labels = {}, .probabilities = {}, .table = {predictor.table.header()}};
  std::vector<Arrays> batches;
  predictor.for_each_batch([&](const Arrays& results) {
    batches.push_back(results);
    for (std::int64_t i = 0; i < results["id"].elements(); ++i) {
      all.ids.push_back(all.table.emplace_back(predictor.table.row(results, i))[0]);
    }
  });
  for (const std::string& head : model().output_names()) {
    std::vector<std::string> labels;
    for (const auto& row : std::span(all.table).subspan(1))
      labels.push_back(row[1 + all.labels.size()]);
    all.labels.set(head, std::move(labels));
    std::vector<Array> parts;
    parts.reserve(batches.size());
    for (const Arrays& batch : batches) parts.push_back(batch[head]);
    all.probabilities.set(head, concatenate(parts));
  }
  return all;
}

void Run::write_predictions(const std::string& data, const std::filesystem::path& file,
                            const PredictOptions& options, Location where) const {
  const CallSite site(where);
  const Scope scope = model().strategy().scope();
  const Predictor predictor(*this, data, options);
  prepare_file("out", file, predictor.inputs);
  std::optional<io::CsvWriter> writer;
  std::int64_t rows = 0;
  predictor.for_each_row(scope.strategy(), [&](const io::CsvRow& row) {
    if (rows++ == 0) writer.emplace(file, CsvOptions{options.formula_guard});
    writer->write(row);
  });
  if (!writer) return;
  writer->commit(true);
  note(fmt::format("Wrote {} predictions to {}", rows - 1, file.string()));
}

void Run::print_predictions(const std::string& data, std::ostream& out,
                            const PredictOptions& options, Location where) const {
  const CallSite site(where);
  const Scope scope = model().strategy().scope();
  Predictor(*this, data, options).for_each_row(scope.strategy(), [&](const io::CsvRow& row) {
    for (const std::string& cell : row)
      out << printable(cell) << (&cell == &row.back() ? '\n' : '\t');
    if (!out) fail(ErrorKind::io, "cannot write the predictions to their stream.");
  });
}

}  // namespace lockstep::recipes
