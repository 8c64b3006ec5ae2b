// The commands that apply a finished run to data: evaluate and predict.
#include <fmt/format.h>

#include <algorithm>

#include "classifier.hpp"
#include "output.hpp"
#include "predictions.hpp"
#include "sources.hpp"

namespace lockstep::cli {
namespace {

/// Features that `train` was told about stay chosen.
DataOptions source_for(const Model& model, DataOptions source, bool labelled) {
  source = remembered_features(model, source);
  const Heads heads = heads_of(model);
  // Several heads are named after their labels, and an only head's is in the metadata.
  const auto is_head = [&](const std::string& name) { return heads.contains(name); };
  if (heads.size() > 1 ? !std::ranges::all_of(source.labels, is_head) : source.labels.size() > 1) {
    throw UsageError(fmt::format("--label does not fit the run's heads: {}.\n  Leave it out.",
                                 fmt::join(heads.names(), ", ")));
  }
  source.labels = {
      (labelled || !takes_images(model)) && heads.size() == 1
          ? given_or_remembered(model, source.labels.empty() ? "" : source.labels[0], "label")
          : ""};
  return source;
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

data::Dataset open_images(const Model& model, const DataOptions& source, bool labelled) {
  data::ImageOptions features = image_options(source);
  features.labelled = labelled;
  fix_classes(features, heads_of(model));
  const data::Dataset images = data::images(source.path, features).dataset;
  return as_input_of(model, images.map(image::decode("image", model.image_format())), "image");
}

data::Dataset open_table(const Model& model, const DataOptions& source, bool labelled) {
  if (data::layout_of(source.path) != data::Layout::table) {
    throw Error(
        fmt::format("the run takes no images, and {} is not a table of numbers.\n"
                    "  Give a CSV file with the columns that it was trained on.",
                    source.path));
  }
  data::TableOptions options = table_options(source);
  options.columns = columns_of(model);
  options.labelled = labelled;
  if (labelled) options.classes = model.classes();
  return as_input_of(model, data::table(source.path, options).dataset, "features");
}

/// The data, as the model wants it.
data::Dataset open_for(const Model& model, const InferenceOptions& options, bool labelled) {
  const DataOptions source = source_for(model, options.data, labelled);
  data::Dataset examples = takes_images(model) ? open_images(model, source, labelled)
                                               : open_table(model, source, labelled);
  if (source.skip_bad_records) {
    examples = checked(examples, false);
    report_skipped(examples);
  }
  return examples.batch(options.batch);
}

/// A run's probabilities. Each run prepares the images in its own way.
Arrays predict_with(const Model& model, const PredictCommand& command) {
  const Named<Flips> flips = {
      {"none", Flips::none}, {"left-right", Flips::left_right}, {"all", Flips::all}};
  return model.predict(open_for(model, command, false),
                       {.keep = {"id"}, .probabilities = true, .flips = flips[command.flips]});
}

}  // namespace

void run(const EvaluateCommand& command) {
  const Scope scope = make_strategy(command.running).scope();
  const Model model = load(command.run);
  const data::Dataset batches = open_for(model, command, true);
  compile_classifier(model);
  Scores results = {{"examples", static_cast<double>(batches.examples())}};
  for (const auto& [name, value] : model.evaluate(batches)) results.set(name, value);
  print_results(results, command.json);
}

void run(const PredictCommand& command) {
  const Scope scope = make_strategy(command.running).scope();
  std::vector<Model> runs = {load(command.run)};
  const Heads heads = heads_of(runs[0]);
  for (const std::string& other : command.with) {
    const Heads theirs = heads_of(runs.emplace_back(load(other)));
    if (std::ranges::is_permutation(theirs, heads)) continue;
    throw Error(
        fmt::format("{} has other heads or classes than {}.\n  Average runs that were trained on "
                    "the same labels.",
                    other, command.run));
  }
  if (!command.out.empty()) prepare_file("--out", command.out, {command.data.path});
  std::vector<Arrays> predictions;
  predictions.reserve(runs.size());
  for (const Model& model : runs) predictions.push_back(predict_with(model, command));
  if (!scope.strategy().is_chief()) return;

  const auto rows = tabulate(average_predictions(predictions), heads, command.probabilities);
  if (command.out.empty()) {
    for (const auto& row : rows) fmt::print("{}\n", fmt::join(row, "\t"));
    return;
  }
  write_csv(command.out, rows);
  note(fmt::format("Wrote {} predictions to {}", rows.size() - 1, command.out));
}

}  // namespace lockstep::cli
