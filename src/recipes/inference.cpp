// Applies a finished run to data: evaluate and predict.
#include <fmt/format.h>

#include <algorithm>

#include "core/call_site.hpp"
#include "core/fail.hpp"
#include "lockstep/files.hpp"
#include "recipes/output.hpp"
#include "recipes/predictions.hpp"
#include "recipes/run.hpp"
#include "recipes/sources.hpp"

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

data::Dataset open_images(const Model& model, const std::string& path, const DataOptions& source,
                          bool labelled) {
  data::ImageOptions features = image_options(source);
  features.labelled = labelled;
  fix_classes(features, heads_of(model));
  const data::Dataset images = data::images(path, features).dataset;
  return as_input_of(model, images.map(image::decode("image", model.image_format())), "image");
}

data::Dataset open_table(const Model& model, const std::string& path, const DataOptions& source,
                         bool labelled) {
  if (data::layout_of(path) != data::Layout::table) {
    fail(ErrorKind::bad_data, "the run takes no images, and {} is not a table of numbers.",
         Subject(path), Hint("Give a CSV file with the columns that it was trained on."));
  }
  data::TableOptions options = table_options(source);
  options.columns = model.columns();
  options.labelled = labelled;
  if (labelled) options.classes = model.classes();
  return as_input_of(model, data::table(path, options).dataset, "features");
}

/// The data, as the run's model wants it.
data::Dataset open_for(const Run& run, const std::string& path, const DataOptions& given,
                       bool labelled) {
  const DataOptions source = features_for(state_of(run), given, labelled);
  const auto open = takes_images(run.model()) ? open_images : open_table;
  data::Dataset examples = open(run.model(), path, source, labelled);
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

/// Each run prepares the examples in its own way.
Predictions predict_with(const std::vector<Run>& runs, const std::string& path,
                         const PredictOptions& options) {
  std::vector<Arrays> results;
  results.reserve(runs.size());
  for (const Run& run : runs) {
    results.push_back(
        run.model().predict(open_for(run, path, options.data, false).batch(options.batch),
                            {.keep = {"id"}, .probabilities = true, .flips = options.flips}));
  }
  return make_predictions(average_predictions(results), heads_of(runs[0].model()),
                          options.probabilities);
}

}  // namespace

Scores Run::evaluate(const std::string& data, const EvaluateOptions& options,
                     Location where) const {
  const CallSite site(where);
  require_count("batch", options.batch);
  const Scope scope = model().strategy().scope();
  const data::Dataset batches = open_for(*this, data, options.data, true).batch(options.batch);
  compile_classifier(model());
  Scores results = {{"examples", static_cast<double>(batches.examples())}};
  for (const auto& [name, value] : model().evaluate(batches)) results.set(name, value);
  return results;
}

Predictions Run::predict(const std::string& data, const PredictOptions& options,
                         Location where) const {
  const CallSite site(where);
  const Scope scope = model().strategy().scope();
  return predict_with(ensemble_of(*this, options), data, options);
}

void Run::write_predictions(const std::string& data, const std::filesystem::path& file,
                            const PredictOptions& options, Location where) const {
  const CallSite site(where);
  const Scope scope = model().strategy().scope();
  const std::vector<Run> runs = ensemble_of(*this, options);
  prepare_file("out", file, {data});
  const Predictions predictions = predict_with(runs, data, options);
  if (!is_chief()) return;
  write_csv(file, predictions.table);
  note(fmt::format("Wrote {} predictions to {}", predictions.ids.size(), file.string()));
}

}  // namespace lockstep::recipes
