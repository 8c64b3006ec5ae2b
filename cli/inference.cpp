// The commands that apply a finished run to data: evaluate and predict.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "classifier.hpp"
#include "output.hpp"
#include "sources.hpp"

namespace lockstep::cli {
namespace {

/// The data, decoded as the model wants it. Features that `train` was told about stay chosen.
data::Dataset open_for(const Model& model, const InferenceOptions& options, bool labelled) {
  const auto feature = [&](const std::string& given, const char* option) {
    const std::string* stored = model.metadata().find(option);
    return given.empty() && stored != nullptr ? *stored : given;
  };
  DataOptions source = options.data;
  source.image = feature(source.image, "image");
  source.label = labelled ? feature(source.label, "label") : "";
  source.id = feature(source.id, "id");
  source.raw_shape = feature(source.raw_shape, "raw-shape");
  data::ImageOptions features = image_options(source);
  features.labelled = labelled;
  features.classes = model.classes();
  data::Dataset images = data::images(options.data.path, features)
                             .dataset.map(image::decode("image", model.image_format()));
  // A model that a program saved may have its own name for its input.
  if (const std::string input = model.input_names()[0]; input != "image") {
    images = images.map([input](Arrays example) {
      example.set(input, example["image"]);
      example.erase("image");
      return example;
    });
  }
  if (source.skip_bad_records) {
    images = checked(images, false);
    report_skipped(images);
  }
  return images.batch(options.batch);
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
  const Model model = load(command.run);
  const data::Dataset batches = open_for(model, command, false);
  if (std::error_code ignored;
      command.out.ends_with('/') || std::filesystem::is_directory(command.out, ignored)) {
    throw UsageError(fmt::format(
        "--out takes the name of a file, such as predictions.csv, but got \"{}\".", command.out));
  }
  const bool writes = scope.strategy().is_chief();
  if (writes) prepare_folder(std::filesystem::absolute(command.out).parent_path());
  const Arrays results = model.predict(batches, {.keep = {"id"}, .probabilities = true});
  if (!writes) return;

  const std::vector<std::string> classes = model.classes();
  std::vector<std::vector<std::string>> rows = {{"id", "label"}};
  if (command.probabilities) rows[0].insert(rows[0].end(), classes.begin(), classes.end());
  const Array& all_probabilities = results[model.output_names()[0]];
  for (const std::string& id : results["id"].values<std::string>()) {
    const Array own = all_probabilities.row(std::ssize(rows) - 1);
    const std::span<const float> probabilities = own.values();
    if (std::isnan(probabilities[0])) {
      throw Error(fmt::format(
          "the model gives NaN for \"{}\".\n  Its weights are damaged: train again.", id));
    }
    std::vector<std::string>& row = rows.emplace_back(1, id);
    row.push_back(classes[std::ranges::max_element(probabilities) - probabilities.begin()]);
    if (!command.probabilities) continue;
    for (const float probability : probabilities) row.push_back(fmt::format("{}", probability));
  }
  write_csv(command.out, rows);
  note(fmt::format("Wrote {} predictions to {}", rows.size() - 1, command.out));
}

}  // namespace lockstep::cli
